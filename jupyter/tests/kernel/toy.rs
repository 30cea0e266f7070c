//! A shell whose cells are one word and its argument, and a host that only takes notes.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use warpbook_jupyter::Host;
use warpbook_shell::{
    Candidate, Cell, Comm, Completeness, Completions, Failure, Frontend, Json, Outcome, Output, Shell, Stream,
};

#[derive(Default)]
pub struct Notes {
    pub log: Mutex<Vec<String>>,
    pub orphaned: AtomicBool,
    interrupted: AtomicBool,
}

impl Host for Notes {
    fn interrupt(&self) {
        self.interrupted.store(true, Ordering::SeqCst);
    }

    fn is_orphaned(&self) -> bool {
        self.orphaned.load(Ordering::SeqCst)
    }

    fn stopping(&self) {}

    fn log(&self, line: fmt::Arguments<'_>) {
        self.log.lock().push(line.to_string());
    }
}

pub struct Toy {
    pub notes: Arc<Notes>,
    pub count: u64,
}

impl Shell for Toy {
    fn next_count(&mut self) -> u64 {
        self.count + 1
    }

    fn execute(&mut self, cell: &Cell, frontend: Arc<dyn Frontend>) -> Outcome {
        self.count += u64::from(cell.store_history);
        let print = |text: &str| frontend.emit(Output::Text(Stream::Stdout, text));
        let (word, argument) = cell.code.split_once(' ').unwrap_or((&cell.code, ""));
        let result = match word {
            "print" => {
                argument.split_inclusive(' ').for_each(print);
                Ok(())
            }
            "flood" => {
                (0..argument.parse().unwrap()).for_each(|_| print(&"x".repeat(1 << 20)));
                Ok(())
            }
            "ask" => {
                let mut interrupted = || self.notes.interrupted.swap(false, Ordering::SeqCst);
                frontend
                    .input(argument, false, &mut interrupted)
                    .map(|line| print(&line))
                    .map_err(|why| why.to_string())
            }
            _ => Err("unknown word".to_owned()),
        };
        let failure = result.err().map(|summary| Failure { name: "Toy".into(), summary, traceback: Vec::new() });
        Outcome { count: self.count, failure, ..Outcome::default() }
    }

    fn complete(&mut self, code: &str, cursor: usize) -> Completions {
        let start = code[..cursor].rfind(' ').map_or(0, |space| space + 1);
        let text = code[start..cursor].to_uppercase();
        Completions { span: start..cursor, candidates: vec![Candidate { text, ..Candidate::default() }] }
    }

    fn inspect(&mut self, _: &str, _: usize, _: bool) -> Option<Json> {
        None
    }

    fn completeness(&mut self, _: &str) -> Completeness {
        Completeness::Complete
    }

    fn receive(&mut self, comm: Comm, frontend: Arc<dyn Frontend>) {
        frontend.emit(Output::Comm(comm));
    }
}

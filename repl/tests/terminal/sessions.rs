use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::process::Command;
use std::sync::Arc;

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use warpbook_repl::{OnFailure, Settings, run_batch, run_interactive};
use warpbook_shell::{
    Action, Candidate, Cell, Completeness, Completions, Failure, Frontend, Json, Outcome, Output, Shell, Stream,
};

/// Prints each cell back as a Rust string. `fail` fails, and `exit` exits with 9.
#[derive(Default)]
struct Toy {
    count: u64,
}

impl Shell for Toy {
    fn next_count(&mut self) -> u64 {
        self.count + 1
    }

    fn execute(&mut self, cell: &Cell, frontend: Arc<dyn Frontend>) -> Outcome {
        self.count += 1;
        frontend.emit(Output::Text(Stream::Stdout, &format!("ran {:?}\n", cell.code)));
        let failure = Failure { name: "Toy".into(), summary: String::new(), traceback: Vec::new() };
        Outcome {
            failure: (cell.code == "fail").then_some(failure),
            actions: Vec::from_iter((cell.code == "exit").then_some(Action::Exit { status: 9 })),
            ..Outcome::default()
        }
    }

    fn complete(&mut self, code: &str, cursor: usize) -> Completions {
        let span = code[..cursor].rfind(' ').map_or(0, |space| space + 1)..cursor;
        let text = code[span.clone()].to_uppercase();
        Completions { span, candidates: vec![Candidate { text, ..Candidate::default() }] }
    }

    fn inspect(&mut self, _: &str, _: usize, _: bool) -> Option<Json> {
        None
    }

    fn completeness(&mut self, code: &str) -> Completeness {
        let last = code.rsplit('\n').next().unwrap();
        let indent = last.len() - last.trim_start().len() + if last.ends_with(':') { 4 } else { 0 };
        if indent == 0 || last.trim().is_empty() { Completeness::Complete } else { Completeness::Incomplete { indent } }
    }
}

#[test]
fn a_batch_ends_as_its_cells_say() {
    let run = |cells: &[&str], on_failure| {
        let mut toy = Toy::default();
        (run_batch(&mut toy, cells.iter().map(|&code| (code.into(), on_failure))), toy.count)
    };
    assert_eq!(run(&["a", "b"], OnFailure::Stop), (0, 2));
    assert_eq!(run(&["fail", "b"], OnFailure::Stop), (1, 1));
    assert_eq!(run(&["fail", "b"], OnFailure::Continue), (1, 2));
    assert_eq!(run(&["fail", "b"], OnFailure::Ignore), (0, 2));
    assert_eq!(run(&["exit", "b"], OnFailure::Continue), (9, 1));
}

/// The editor needs a terminal for its standard input, so this test runs itself again on one.
#[test]
fn keys_make_cells() {
    const INNER: &str = "TOY_REPL";
    if std::env::var_os(INNER).is_some() {
        std::process::exit(run_interactive(Toy::default(), Settings::default()).unwrap().into());
    }
    let controller = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    grantpt(&controller).and_then(|()| unlockpt(&controller)).unwrap();
    let name = ptsname(&controller, Vec::new()).unwrap();
    let open = || File::options().read(true).write(true).open(std::ffi::OsStr::from_bytes(name.as_bytes())).unwrap();
    let mut child = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "sessions::keys_make_cells", "--nocapture"])
        .envs([(INNER, "1"), ("TERM", "xterm")])
        .stdin(open())
        .stdout(open())
        .spawn()
        .unwrap();
    let mut terminal = File::from(controller);
    let read_until = |terminal: &mut File, end: &str| {
        let mut seen = Vec::new();
        while !seen.ends_with(end.as_bytes()) {
            let mut byte = [0];
            terminal.read_exact(&mut byte).unwrap();
            seen.extend(byte);
        }
        String::from_utf8(seen).unwrap()
    };

    let cases = [
        ("é ab\t\r", "é AB"),
        ("if a:\rb\relse:\rc\r\r", "if a:\n    b\nelse:\n    c"),
        ("if a:\rif b:\rpass\relse:\rc\r\r", "if a:\n    if b:\n        pass\n    else:\n        c"),
        ("if a:\r  b\relse:\r  c\r\r", "if a:\n  b\nelse:\n  c"),
        ("if a:\rb\r\x7fc\r", "if a:\n    b\nc"),
        ("a\x0f\tb ab\t\x1b\r", "a\n    b AB"),
        ("\x1b[A\x1b[A!\x1b\r", "a!\n    b AB"),
        ("%%c\x0fk() {\ra;\r\rreturn;\r}\r\r", "%%c\nk() {\n    a;\n\n    return;\n}"),
        ("%%sh\x0fecho (\r\r\r", "%%sh\necho ("),
        ("x\x1b[200~a\r\n\r\n\tb\x07\rc\x1b[201~\r", "xa\n\n\tb\nc"),
    ];
    for (count, (keys, cell)) in (1..).zip(cases) {
        read_until(&mut terminal, &format!("In [{count}]: "));
        terminal.write_all(keys.as_bytes()).unwrap();
        read_until(&mut terminal, "ran ");
        assert_eq!(read_until(&mut terminal, "\r\n").trim_end(), format!("{cell:?}"));
    }
    terminal.write_all(b"exit\r").unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(9));
}

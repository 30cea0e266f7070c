//! rustyline's hooks: keys, completion, hints and colours.

use std::borrow::Cow;
use std::sync::Arc;

use parking_lot::Mutex;
use rustyline::completion::{Completer, Pair};
use rustyline::highlight::{CmdKind, Highlighter};
use rustyline::hint::Hinter;
use rustyline::history::SearchDirection;
use rustyline::line_buffer::LineBuffer;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{Changeset, Cmd, ConditionalEventHandler, Context, Event, EventContext, RepeatCount};
use warpbook_shell::{Completeness, Shell};

use crate::cells::magic_completeness;
use crate::keys::{Buffer, Keys, Response, code};
use crate::style;

/// How many of the latest cells a hint may come from.
const HINT_DEPTH: usize = 500;

#[derive(Clone)]
pub struct Helper {
    shell: Arc<Mutex<dyn Shell + Send>>,
    keys: Arc<Mutex<Keys>>,
    /// No command of rustyline's sets both text and cursor, but a completion may. So edits travel as completions.
    edit: Arc<Mutex<Option<Buffer>>>,
    /// A hint that is not dimmed would pass for typed text.
    hints: bool,
}

impl Helper {
    pub fn new(shell: Arc<Mutex<dyn Shell + Send>>, hints: bool) -> Self {
        Self { shell, keys: Arc::default(), edit: Arc::default(), hints }
    }

    pub fn start_cell(&self) {
        *self.keys.lock() = Keys::default();
    }

    fn completeness(&self, code: &str) -> Completeness {
        magic_completeness(code).unwrap_or_else(|| self.shell.lock().completeness(code))
    }
}

impl rustyline::Helper for Helper {}

impl ConditionalEventHandler for Helper {
    fn handle(&self, event: &Event, _: RepeatCount, _: bool, context: &EventContext<'_>) -> Option<Cmd> {
        *self.edit.lock() = None;
        let halves = context.line().split_at(context.pos());
        match self.keys.lock().press(*event.get(0)?, halves, |code| self.completeness(code)) {
            Response::Default => None,
            Response::Command(command) => Some(command),
            Response::Replace(buffer) => {
                *self.edit.lock() = Some(buffer);
                Some(Cmd::Complete)
            }
        }
    }
}

impl Completer for Helper {
    type Candidate = Pair;

    fn complete(&self, text: &str, cursor: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<Pair>)> {
        let pair = |text: &str, display: &str| Pair { display: display.into(), replacement: text.into() };
        if self.edit.lock().is_some() {
            return Ok((cursor, vec![pair("", "")]));
        }
        let lead = text.len() - code(text).len();
        let found = self.shell.lock().complete(code(text), cursor.saturating_sub(lead));
        let candidates = (found.candidates.iter())
            .filter(|candidate| !candidate.text.contains(char::is_control))
            .map(|candidate| pair(&candidate.text, candidate.text.trim_start_matches('.')));
        Ok((text.floor_char_boundary(found.span.start + lead).min(cursor), candidates.collect()))
    }

    fn update(&self, line: &mut LineBuffer, start: usize, elected: &str, changes: &mut Changeset) {
        match self.edit.lock().take() {
            Some(Buffer { before, after }) => line.update(&format!("{before}{after}"), before.len(), changes),
            None => line.replace(start..line.pos(), elected, changes),
        }
    }
}

impl Hinter for Helper {
    type Hint = String;

    /// The rest of the latest line that starts as this one does.
    fn hint(&self, text: &str, cursor: usize, context: &Context<'_>) -> Option<String> {
        let typed = text.rsplit('\n').next()?.trim_start();
        let history = context.history();
        if !self.hints || cursor < text.len() || typed.is_empty() || context.history_index() < history.len() {
            return None;
        }
        (0..history.len()).rev().take(HINT_DEPTH).find_map(|index| {
            let cell = history.get(index, SearchDirection::Reverse).ok()??.entry;
            let rest = cell.lines().rev().find_map(|line| line.trim_start().strip_prefix(typed))?;
            (!rest.is_empty()).then(|| rest.to_owned())
        })
    }
}

impl Highlighter for Helper {
    fn highlight<'l>(&self, text: &'l str, _: usize) -> Cow<'l, str> {
        style::highlight(text).into()
    }

    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        style::paint(style::DIM, hint).into()
    }

    fn highlight_char(&self, _: &str, _: usize, kind: CmdKind) -> bool {
        kind == CmdKind::Other
    }
}

/// It decides only on a dumb terminal, where rustyline reads whole lines and no key reaches us.
impl Validator for Helper {
    fn validate(&self, context: &mut ValidationContext<'_>) -> rustyline::Result<ValidationResult> {
        Ok(match self.completeness(code(context.input())) {
            Completeness::Incomplete { .. } => ValidationResult::Incomplete,
            Completeness::Complete | Completeness::Invalid => ValidationResult::Valid(None),
        })
    }
}

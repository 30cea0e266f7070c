//! The seam between the front ends and the language.
//!
//! A front end drives a [`Shell`] from one thread. With each request it lends a [`Frontend`], through which any
//! thread may send output, during the request or after it.
//!
//! This crate depends on no other part of the project, and knows nothing of sockets, terminals or interpreters.

mod execution;
mod output;
mod query;

use std::os::fd::BorrowedFd;
use std::sync::Arc;

pub use execution::{Action, Cell, Outcome};
pub use output::{Comm, CommKind, Display, Failure, Frontend, InputError, Output, Stream, TERMINAL_MIME_TYPE};
pub use query::{Candidate, Completeness, Completions, HistoryEntry, HistoryQuery, HistorySelection, OpenComm};

/// JSON that passes through untouched, so that key order, unknown fields and big numbers survive.
pub type Json = Box<serde_json::value::RawValue>;

/// A live session of some language. Positions in code are byte offsets.
pub trait Shell {
    /// The number that the next cell will get.
    fn next_count(&mut self) -> u64;

    fn execute(&mut self, cell: &Cell, frontend: Arc<dyn Frontend>) -> Outcome;

    fn complete(&mut self, code: &str, cursor: usize) -> Completions;

    /// A MIME bundle of help for the name at the cursor.
    fn inspect(&mut self, code: &str, cursor: usize, detailed: bool) -> Option<Json>;

    fn completeness(&mut self, code: &str) -> Completeness;

    fn history(&mut self, _query: &HistoryQuery) -> Vec<HistoryEntry> {
        Vec::new()
    }

    /// Delivers a message from a widget, or from another peer in the front end.
    fn receive(&mut self, _comm: Comm, _frontend: Arc<dyn Frontend>) {}

    fn open_comms(&mut self) -> Vec<OpenComm> {
        Vec::new()
    }

    /// Lets background work run until `wake` can be read. It may return sooner.
    fn idle(&mut self, _wake: BorrowedFd<'_>) {}
}

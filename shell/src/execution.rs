//! A request to run code, and how it ended.

use std::path::PathBuf;

use crate::{Failure, Json};

#[derive(Debug, Clone, Default)]
pub struct Cell {
    pub code: String,
    /// Shows no result.
    pub silent: bool,
    /// Takes a number and a place in the history.
    pub store_history: bool,
    /// The notebook's own name for the cell.
    pub id: Option<String>,
    /// An object of named expressions, to evaluate afterwards.
    pub expressions: Option<Json>,
}

impl Cell {
    /// A cell as a user enters it.
    pub fn new(code: impl Into<String>) -> Self {
        Self { code: code.into(), store_history: true, ..Self::default() }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Outcome {
    /// The number of the latest cell in the history.
    pub count: u64,
    /// The shell has already sent this as output.
    pub failure: Option<Failure>,
    /// The values of [`Cell::expressions`].
    pub expressions: Option<Json>,
    pub actions: Vec<Action>,
}

/// What a cell asks its front end to do once it has run.
#[derive(Debug, Clone)]
pub enum Action {
    /// Shows a MIME bundle in the pager.
    Page(Json),
    /// Offers text as the next cell, or in place of this one.
    SetNextInput {
        text: String,
        replace: bool,
    },
    /// Writes the cells so far, with their output, as a notebook.
    SaveNotebook(PathBuf),
    Exit {
        status: u8,
    },
    /// Closes a console, and leaves the shell running for other clients.
    Detach,
}

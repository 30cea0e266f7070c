//! The terminal over a [`Shell`](warpbook_shell::Shell): a prompt for people, and a batch mode for pipes and files.
//!
//! It knows enough of Python's spelling to colour code and to split it into cells. It knows nothing of GPUs or of
//! the interpreter.

mod cells;
mod editor;
mod helper;
mod keys;
mod lexer;
mod pager;
mod screen;
mod session;
mod style;
mod transcript;

pub use cells::Cells;
pub use session::{OnFailure, Settings, run_batch, run_interactive};

#[derive(Debug, thiserror::Error)]
#[error("cannot use the terminal: {0}")]
pub struct Error(#[from] rustyline::error::ReadlineError);

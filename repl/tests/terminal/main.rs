//! The terminal over a toy shell.

mod cells;
mod sessions;

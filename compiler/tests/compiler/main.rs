//! The compiler on its own, with a toy host in place of the interpreter.

mod generation;
mod host;
mod inference;
mod reference;

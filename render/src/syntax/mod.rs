//! Syntax highlighting.

pub(crate) mod assembly;
pub(crate) mod python;

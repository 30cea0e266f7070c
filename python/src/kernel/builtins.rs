//! The compiler's table of builtins, from which the package makes `cuda.*`.

use pyo3::prelude::*;
use warpbook_compiler::builtins::{self, Kind};

/// The dotted names of the builtins that a Python object stands for.
#[pyfunction]
pub fn builtin_names() -> Vec<&'static str> {
    let named = builtins::all().iter().filter(|builtin| matches!(builtin.kind, Kind::Function | Kind::Variable));
    named.map(|builtin| builtin.name).collect()
}

#[pyfunction]
pub fn builtin_doc(name: &str) -> Option<String> {
    let builtin = builtins::find(name)?;
    Some(format!("{}\n\n{}", builtin.doc, builtin.signatures().join("\n")).trim_end().to_owned())
}

/// As in a `def`. `None` for what is read, and not called.
#[pyfunction]
pub fn builtin_parameters(name: &str) -> Option<&'static str> {
    builtins::find(name).filter(|builtin| builtin.kind == Kind::Function).map(|builtin| builtin.parameters)
}

//! A document, as an object that IPython and the REPL can display.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};
use warpbook_render::{Document, Graphics, Terminal};

#[pyclass(frozen, subclass, module = "warpbook._native")]
pub struct View(pub Document);

#[pymethods]
impl View {
    #[pyo3(signature = (include=None, exclude=None))]
    fn _repr_mimebundle_<'py>(
        &self,
        py: Python<'py>,
        include: Option<Bound<'py, PyAny>>,
        exclude: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let lists = |kinds: &Option<Bound<PyAny>>, kind: &str| match kinds {
            Some(kinds) if kinds.is_truthy()? => kinds.contains(kind).map(Some),
            _ => Ok(None),
        };
        let mut wanted = Vec::new();
        for (kind, data) in py.detach(|| self.0.bundle()) {
            if lists(&include, kind)? != Some(false) && lists(&exclude, kind)? != Some(true) {
                wanted.push((kind, data));
            }
        }
        wanted.into_py_dict(py)
    }

    fn _repr_terminal_(&self, columns: usize, rows: usize, color: bool) -> String {
        self.0.terminal(&terminal(columns, rows, color))
    }

    fn __repr__(&self) -> String {
        self.0.text()
    }
}

fn terminal(columns: usize, rows: usize, colour: bool) -> Terminal {
    let graphics = if colour { Graphics::detect(|name| std::env::var(name).ok()) } else { Graphics::None };
    Terminal { columns, rows, graphics }
}

/// A PNG as text that draws it in this terminal.
#[pyfunction]
fn terminal_picture(png: &[u8], columns: usize, rows: usize) -> PyResult<String> {
    let picture = warpbook_render::terminal_picture(png, &terminal(columns, rows, true));
    picture.ok_or_else(|| PyValueError::new_err("it is not a PNG, or it is too large"))
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<View>()?;
    module.add_function(wrap_pyfunction!(terminal_picture, module)?)
}

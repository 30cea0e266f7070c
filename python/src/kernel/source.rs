//! Source text, and the functions in it.

use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use warpbook_compiler::{Definition, SourceFile};

/// A file or a cell.
#[pyclass(frozen, module = "warpbook._native")]
pub struct Source(Arc<SourceFile>);

/// One `def` or `lambda`.
#[pyclass(frozen, module = "warpbook._native")]
pub struct FunctionSource(pub Definition);

#[pymethods]
impl Source {
    #[new]
    fn new(name: &Bound<'_, PyString>, text: &Bound<'_, PyString>) -> PyResult<Self> {
        let file = SourceFile::new(name.to_string_lossy().into(), text.to_string_lossy().into());
        file.map(Self).map_err(|error| PyValueError::new_err(error.to_string()))
    }

    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[getter]
    fn text(&self) -> &str {
        self.0.text()
    }

    /// The functions with this `co_name` and `co_firstlineno`.
    fn functions(&self, name: &str, first_line: u32) -> Vec<FunctionSource> {
        self.0.definitions(name, first_line).into_iter().map(FunctionSource).collect()
    }
}

#[pymethods]
impl FunctionSource {
    #[getter]
    fn file(&self) -> Source {
        Source(self.0.span().file)
    }

    #[getter]
    fn text(&self) -> String {
        self.0.span().text().to_owned()
    }
}

/// An audit hook that passes on `compile` events only. A hook in Python would slow every other event of the process.
#[pyclass(frozen, module = "warpbook._native")]
pub struct CompileListener(Py<PyAny>);

#[pymethods]
impl CompileListener {
    #[new]
    fn new(listener: Py<PyAny>) -> Self {
        Self(listener)
    }

    fn __call__(&self, event: &str, details: &Bound<'_, PyTuple>) -> PyResult<()> {
        if event == "compile" {
            self.0.call1(details.py(), details)?;
        }
        Ok(())
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.0)
    }
}

//! One specialisation, for the package's `inspect_*` and `compile*` functions.

use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict, PyTuple};
use pyo3::{PyTraverseError, PyVisit};
use warpbook_compiler::{Entry as Convention, LlvmStage, Program, Request, Target};
use warpbook_dispatch::{Specialisation, annotated_source};

use super::dispatcher::Dispatcher;
use super::entry::Entry;
use super::errors::{exception, generated, typing_error};
use super::interpreter::Interpreter;
use super::options::{abi, options, target, target_of};
use super::types::{type_object, type_objects};
use crate::host::current_device;

type Any<'py> = Bound<'py, PyAny>;
/// A compute capability's two numbers, and its suffix.
type Architecture = (u32, u32, Option<char>);

#[pyclass(frozen, module = "warpbook._native")]
pub struct Compiled {
    entry: Arc<Entry>,
    /// It tells the garbage collector that the entry's objects are its own, so it must live as long.
    owner: Option<Py<Dispatcher>>,
}

/// Types a function for someone else to launch, or to link if `convention` names an ABI. Nothing is cached.
#[pyfunction]
pub fn compile_function<'py>(
    function: &Any<'py>,
    settings: &Any<'py>,
    signature: &Any<'py>,
    convention: Option<&str>,
    name: Option<String>,
) -> PyResult<Compiled> {
    let mut host = Interpreter::new(function.py());
    let signature = host.signature(signature)?;
    let function = Arc::new(host.function(function, function, Some(options(settings)?), Vec::new())?);
    host.entry = Some(function.clone());
    let (entry, returns) = match convention {
        Some(convention) => (Convention::Device { abi: abi(convention), name }, signature.returns),
        None => (Convention::Kernel, None),
    };
    let specialisation =
        Specialisation::new(Request { function, arguments: signature.arguments, returns, entry }, &mut host);
    host.check()?;
    let entry = Entry::new(Vec::new(), Vec::new(), specialisation, &mut host, None)?;
    entry.check(host.py)?;
    Ok(Compiled::new(Arc::new(entry), None))
}

impl Compiled {
    pub fn new(entry: Arc<Entry>, owner: Option<&Bound<'_, Dispatcher>>) -> Compiled {
        Compiled { entry, owner: owner.map(|owner| owner.clone().unbind()) }
    }

    /// By default, the current device's.
    fn target(&self, py: Python<'_>, architecture: Option<Architecture>) -> PyResult<Target> {
        let target = match architecture {
            Some((major, minor, suffix)) => target(py, (major, minor), suffix),
            None => target_of(py, &current_device(py)?),
        };
        Ok(Target { facts: self.entry.facts(), ..target })
    }

    fn program(&self, py: Python<'_>) -> PyResult<&Program> {
        self.entry.specialisation.program().map_err(|errors| typing_error(py, errors))
    }
}

#[pymethods]
impl Compiled {
    #[getter]
    fn argument_types<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        type_objects(py, self.entry.specialisation.arguments())
    }

    #[getter]
    fn return_type<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        type_object(py, &self.program(py)?.returns)
    }

    #[getter]
    fn symbol(&self, py: Python<'_>) -> PyResult<&str> {
        Ok(&self.program(py)?.name)
    }

    #[getter]
    fn cooperative(&self, py: Python<'_>) -> PyResult<bool> {
        Ok(self.program(py)?.cooperative)
    }

    /// The functions, modules and other objects that it uses.
    #[getter]
    fn objects(&self) -> &Vec<Py<PyAny>> {
        &self.entry.objects
    }

    /// Whether the two have one compilation between them.
    fn shares_code_with(&self, other: &Self) -> bool {
        self.entry.specialisation.shares_code_with(&other.entry.specialisation)
    }

    /// The functions that were typed for it, and not taken over from the compilation before.
    fn typed(&self) -> Vec<&str> {
        let functions = self.entry.specialisation.trace().functions.iter();
        functions.filter(|function| !function.recalled).map(|function| function.definition.name()).collect()
    }

    /// PTX that is `standalone` is for someone else to load, so it may not count on a loader to fill its arrays.
    #[pyo3(signature = (architecture=None, *, standalone=false))]
    fn ptx(&self, py: Python<'_>, architecture: Option<Architecture>, standalone: bool) -> PyResult<String> {
        let target = self.target(py, architecture)?;
        let ptx = generated(py, &self.entry.specialisation, move |code| code.ptx(code.flavour().checked, &target))?;
        match ptx.uploads.first().filter(|_| standalone) {
            Some((_, bytes)) => Err(PyValueError::new_err(format!(
                "a captured array of {} bytes is too large to be written into PTX. Pass it as an argument",
                bytes.len()
            ))),
            None => Ok(ptx.text.clone()),
        }
    }

    /// The IR as it is generated, before it is optimised.
    fn llvm(&self, py: Python<'_>) -> PyResult<String> {
        let (target, stage) = (self.target(py, None)?, LlvmStage::Generated);
        generated(py, &self.entry.specialisation, move |code| code.llvm(code.flavour().checked, &target, stage))
    }

    fn annotated_source(&self) -> String {
        annotated_source(self.entry.specialisation.trace())
    }

    /// What it takes of the current device.
    fn resources<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let used = self.entry.executable(py, &current_device(py)?, self.entry.facts())?.attributes();
        [
            ("registers", used.registers),
            ("shared", used.shared_bytes),
            ("constant", used.constant_bytes),
            ("local", used.local_bytes),
            ("threads", used.max_threads_per_block),
        ]
        .into_py_dict(py)
    }

    fn resident_blocks(&self, py: Python<'_>, threads: u32, shared_bytes: u32) -> PyResult<u32> {
        let executable = self.entry.executable(py, &current_device(py)?, self.entry.facts())?;
        executable.resident_blocks(threads, shared_bytes).map_err(|error| exception(py, error))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        visit.call(&self.owner)
    }
}

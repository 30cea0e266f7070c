//! Where a dependency's object was found, so that each launch can see cheaply that it is still there.

use pyo3::exceptions::{PyAttributeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyDict, PyString};
use pyo3::{PyTraverseError, PyVisit, intern};

pub enum Place {
    /// In a function's globals, or else in its builtins.
    Global([Py<PyDict>; 2], Py<PyString>),
    Cell(Py<PyAny>),
    Attribute(Py<PyAny>, Py<PyString>),
}

pub struct Watch {
    place: Place,
    pub seen: Option<Py<PyAny>>,
}

impl Place {
    /// Where `function` finds a name that it does not bind.
    pub fn of_name(function: &Bound<'_, PyAny>, name: &str) -> PyResult<Place> {
        let py = function.py();
        let closure = function.getattr(intern!(py, "__closure__"))?;
        if !closure.is_none() {
            let free: Vec<String> = function.getattr(intern!(py, "__code__"))?.getattr("co_freevars")?.extract()?;
            if let Some(index) = free.iter().position(|variable| variable == name) {
                return Ok(Place::Cell(closure.get_item(index)?.unbind()));
            }
        }
        let scope = |attribute| PyResult::Ok(function.getattr(attribute)?.cast_into::<PyDict>()?.unbind());
        let scopes = [scope(intern!(py, "__globals__"))?, scope(intern!(py, "__builtins__"))?];
        Ok(Place::Global(scopes, PyString::intern(py, name).unbind()))
    }

    pub fn watch(self, py: Python<'_>) -> PyResult<Watch> {
        Ok(Watch { seen: self.read(py)?.map(Bound::unbind), place: self })
    }

    fn read<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        match self {
            Place::Global([globals, builtins], name) => match globals.bind(py).get_item(name)? {
                None => builtins.bind(py).get_item(name),
                found => Ok(found),
            },
            Place::Cell(cell) => match cell.bind(py).getattr(intern!(py, "cell_contents")) {
                Err(empty) if empty.is_instance_of::<PyValueError>(py) => Ok(None),
                found => found.map(Some),
            },
            Place::Attribute(owner, name) => match owner.bind(py).getattr(name) {
                Err(missing) if missing.is_instance_of::<PyAttributeError>(py) => Ok(None),
                found => found.map(Some),
            },
        }
    }
}

impl Watch {
    /// `false` only means that the values must be compared.
    pub fn holds(&self, py: Python<'_>) -> bool {
        match (self.place.read(py), &self.seen) {
            (Ok(Some(now)), Some(seen)) => now.is(seen) || is_method(&now) && now.eq(seen).unwrap_or(false),
            (Ok(None), None) => true,
            _ => false,
        }
    }

    pub fn traverse(&self, visit: &PyVisit<'_>) -> Result<(), PyTraverseError> {
        match &self.place {
            Place::Global(scopes, _) => scopes.iter().try_for_each(|scope| visit.call(scope))?,
            Place::Cell(owner) | Place::Attribute(owner, _) => visit.call(owner)?,
        }
        visit.call(&self.seen)
    }
}

/// Each reading of a method makes a new object.
fn is_method(object: &Bound<'_, PyAny>) -> bool {
    let method = imported!(object.py(), "types", "MethodType");
    object.is_instance_of::<PyCFunction>() || method.is_ok_and(|method| object.is_exact_instance(method))
}

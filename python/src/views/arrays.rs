//! Views of NumPy arrays, read in place.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use warpbook_render::data::{self, Array, Element, Form, Resident, ShowError};

use super::view::View;

/// A NumPy array of numbers, in C order and this machine's byte order.
struct Numbers<'py> {
    /// Keeps the memory at `address` alive.
    _owner: Bound<'py, PyAny>,
    element: Element,
    shape: Vec<usize>,
    address: usize,
    size: usize,
}

impl<'py> Numbers<'py> {
    /// Copies only an array that is laid out otherwise.
    fn of(array: &Bound<'py, PyAny>) -> PyResult<Numbers<'py>> {
        let name: String = array.getattr("dtype")?.getattr("name")?.extract()?;
        let element = Element::named(&name).ok_or_else(|| PyTypeError::new_err(format!("{name} cannot be drawn")))?;
        let dense = array.py().import("numpy")?.call_method1("asarray", (array, name, "C"))?;
        Ok(Numbers {
            element,
            shape: dense.getattr("shape")?.extract()?,
            address: dense.getattr("ctypes")?.getattr("data")?.extract()?,
            size: dense.getattr("nbytes")?.extract()?,
            _owner: dense,
        })
    }

    fn array(&self) -> PyResult<Array<'_>> {
        let bytes = match self.size {
            0 => &[],
            // SAFETY: a contiguous ndarray has `nbytes` bytes at its address. `_owner` keeps them, and Python code
            // cannot run to change them, because the views hold the interpreter's lock while they read.
            size => unsafe { std::slice::from_raw_parts(self.address as *const u8, size) },
        };
        Array::new(self.element, &self.shape, bytes).ok_or_else(|| PyValueError::new_err("the array's size is wrong"))
    }
}

fn refusal(error: ShowError) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// `form` is the name of an option of `%show`.
#[pyfunction]
fn view_array(label: &str, place: &str, array: &Bound<'_, PyAny>, form: Option<&str>) -> PyResult<View> {
    let form = match form {
        None => Form::Auto,
        Some("hist") => Form::Histogram,
        Some("lines") => Form::Lines,
        Some("slices") => Form::Slices,
        Some(other) => return Err(PyValueError::new_err(format!("there is no form named {other:?}"))),
    };
    data::show(label, place, &Numbers::of(array)?.array()?, form).map(View).map_err(refusal)
}

type Labelled<'py> = (String, Bound<'py, PyAny>);

#[pyfunction]
fn view_difference(left: Labelled<'_>, right: Labelled<'_>) -> PyResult<View> {
    let (first, second) = (Numbers::of(&left.1)?, Numbers::of(&right.1)?);
    data::difference((&left.0, &first.array()?), (&right.0, &second.array()?)).map(View).map_err(refusal)
}

/// `numbers` is a copy of `array` on the host.
#[pyfunction]
#[pyo3(signature = (array, place, *, corners="", numbers=None, remark=None))]
fn view_device_array(
    array: &Bound<'_, PyAny>,
    place: &str,
    corners: &str,
    numbers: Option<&Bound<'_, PyAny>>,
    remark: Option<&str>,
) -> PyResult<View> {
    let (dtype, bytes) = (array.getattr("dtype")?.to_string(), array.getattr("nbytes")?.extract()?);
    let shape: Vec<usize> = array.getattr("shape")?.extract()?;
    let numbers = numbers.map(Numbers::of).transpose()?;
    let numbers = numbers.as_ref().map(Numbers::array).transpose()?;
    Ok(View(data::resident(&Resident { dtype: &dtype, shape: &shape, bytes, place, corners, numbers, remark })))
}

pub(super) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(view_array, module)?)?;
    module.add_function(wrap_pyfunction!(view_difference, module)?)?;
    module.add_function(wrap_pyfunction!(view_device_array, module)?)
}

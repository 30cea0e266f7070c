//! The bases of the stream and event classes.

use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use warpbook_device as device;

use super::context::Context;
use super::wait::wait;
use super::{blocking, current_device, device_error};

#[pyclass(frozen, subclass, module = "warpbook._native")]
pub struct Stream(device::Stream);

#[pyclass(frozen, subclass, module = "warpbook._native")]
pub struct Event(device::Event);

/// Takes 0 or `None` for the default stream, one of our streams, or another library's that has `__cuda_stream__`.
pub fn stream_argument(argument: &Bound<'_, PyAny>) -> PyResult<Option<device::Stream>> {
    let py = argument.py();
    if let Ok(stream) = argument.cast::<Stream>() {
        return Ok(Some(stream.get().0.clone()));
    }
    if argument.is_none() || argument.extract::<u64>().is_ok_and(|handle| handle == 0) {
        return Ok(None);
    }
    let Some(protocol) = argument.getattr_opt(intern!(py, "__cuda_stream__"))? else {
        return Err(PyTypeError::new_err(format!(
            "a stream must be 0 or come from cuda.stream() or cuda.external_stream(), not {}",
            argument.repr()?
        )));
    };
    let (_version, handle): (u32, u64) = protocol.call0()?.extract()?;
    Ok(Some(current_device(py)?.borrow_stream(handle)))
}

#[pymethods]
impl Stream {
    /// A new stream, or the existing one that has this handle.
    #[new]
    #[pyo3(signature = (context, handle=None))]
    fn new(py: Python<'_>, context: &Context, handle: Option<u64>) -> PyResult<Self> {
        match handle {
            Some(handle) => Ok(Self(context.0.borrow_stream(handle))),
            None => blocking(py, |_| context.0.create_stream()).map(Self),
        }
    }

    #[getter]
    fn _handle(&self) -> u64 {
        self.0.handle()
    }

    fn _synchronize(&self, py: Python<'_>) -> PyResult<()> {
        wait(py, self.0.device(), |interrupt| self.0.synchronize(interrupt))
    }

    /// Raises what a kernel left behind, without waiting.
    fn _settle(&self, py: Python<'_>) -> PyResult<()> {
        wait(py, self.0.device(), |_| Ok(()))
    }

    /// `callback` gets the stream's status code. What it raises is reported as unraisable.
    fn _add_callback(&self, py: Python<'_>, callback: Py<PyAny>) -> PyResult<()> {
        let run = move |status: u32| {
            Python::try_attach(|py| {
                let callback = callback.into_bound(py);
                if let Err(error) = callback.call1((status,)) {
                    error.write_unraisable(py, Some(&callback));
                }
            });
        };
        blocking(py, |_| self.0.add_callback(Box::new(run)))
    }
}

#[pymethods]
impl Event {
    #[new]
    fn new(py: Python<'_>, context: &Context, timing: bool) -> PyResult<Self> {
        blocking(py, |_| context.0.create_event(timing)).map(Self)
    }

    /// Marks the point that `stream` has reached.
    #[pyo3(signature = (stream=None))]
    fn record(&self, py: Python<'_>, stream: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        let stream = stream.map_or(Ok(None), stream_argument)?;
        blocking(py, |_| self.0.record(stream.as_ref()))
    }

    /// Makes later work in `stream` wait for this event. The host does not wait.
    #[pyo3(signature = (stream=None))]
    fn wait(&self, py: Python<'_>, stream: Option<&Bound<'_, PyAny>>) -> PyResult<()> {
        let stream = stream.map_or(Ok(None), stream_argument)?;
        blocking(py, |_| self.0.hold(stream.as_ref()))
    }

    /// Whether the work before this event is done.
    fn query(&self) -> PyResult<bool> {
        self.0.is_done().map_err(device_error)
    }

    /// Waits until the work before this event is done.
    fn synchronize(&self, py: Python<'_>) -> PyResult<()> {
        wait(py, self.0.device(), |interrupt| self.0.synchronize(interrupt))
    }

    /// The milliseconds from this event to `evtend`. It waits for both.
    fn elapsed_time(&self, py: Python<'_>, evtend: &Self) -> PyResult<f32> {
        self.synchronize(py)?;
        evtend.synchronize(py)?;
        self.0.elapsed_ms(&evtend.0).map_err(device_error)
    }
}

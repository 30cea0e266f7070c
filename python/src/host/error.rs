//! A device's errors, as the exceptions of `warpbook.host.error`.

use pyo3::exceptions::{PyKeyboardInterrupt, PyValueError};
use pyo3::prelude::*;
use warpbook_device::Error;

pub fn device_error(error: Error) -> PyErr {
    let message = error.to_string();
    // Each has the code that the driver gives in the same case, for programs that test `CudaAPIError.code`.
    let (class, code) = match error {
        Error::Interrupted => return PyKeyboardInterrupt::new_err(()),
        Error::Invalid(_) => return PyValueError::new_err(message),
        Error::Unavailable(_) => ("CudaSupportError", None),
        Error::Limit(_) => ("LimitError", Some(1)),
        Error::OutOfMemory { .. } | Error::OutOfHostMemory { .. } => ("OutOfMemoryError", Some(2)),
        Error::Jit { .. } => ("LinkerError", Some(218)),
        Error::DriverTooOld { .. } => ("LinkerError", Some(222)),
        Error::NotFound(_) => ("LinkerError", Some(500)),
        Error::Fault(_) | Error::Deadlock(_) => ("KernelError", Some(719)),
        Error::Lost { code, .. } => ("ContextError", Some(code)),
        Error::Stuck => ("ContextError", Some(600)),
        Error::Forked => ("ContextError", Some(3)),
        Error::Stale { .. } => ("ContextError", Some(709)),
        Error::Driver { code, .. } => ("CudaAPIError", Some(code)),
    };
    Python::attach(|py| {
        let class = py.import("warpbook.host.error").and_then(|module| module.getattr(class));
        let made = class.and_then(|class| match code {
            Some(code) => class.call1((code, message)),
            None => class.call1((message,)),
        });
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

//! Waits that release the GIL, end at Ctrl-C, and raise what a kernel left behind.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use warpbook_device::{Device, Error, Interrupt, Result};

use super::device_error;

/// How long cancelled kernels get to end. One with no checks never looks at the flag.
const CANCEL_TIME: Duration = Duration::from_secs(2);

pub struct Hooks {
    /// Asks the kernels that are running to end. It is called without the GIL.
    pub cancel: fn(&Device),
    /// Called after each wait. It raises the fault that a kernel recorded, if any, and clears the flags.
    pub settle: fn(Python<'_>, &Device) -> PyResult<()>,
}

static HOOKS: OnceLock<Hooks> = OnceLock::new();

pub fn install_hooks(hooks: Hooks) {
    HOOKS.get_or_init(|| hooks);
}

/// Runs `work` without the GIL. Its interrupt fires when a signal handler raises, and that exception is the result.
pub fn blocking<T: Send>(py: Python<'_>, work: impl FnOnce(Interrupt<'_>) -> Result<T> + Send) -> PyResult<T> {
    let (result, raised) = run(py, work);
    raised.map_or_else(|| result.map_err(device_error), Err)
}

fn run<T: Send>(py: Python<'_>, work: impl FnOnce(Interrupt<'_>) -> Result<T> + Send) -> (Result<T>, Option<PyErr>) {
    py.detach(|| {
        let mut raised = None;
        let result = work(&mut || {
            raised = raised.take().or_else(|| Python::try_attach(|py| py.check_signals().err()).flatten());
            raised.is_some()
        });
        (result, raised)
    })
}

pub fn synchronize(py: Python<'_>, device: &Device) -> PyResult<()> {
    wait(py, device, |interrupt| device.synchronize(interrupt))
}

/// A synchronisation point. Ctrl-C ends the kernels that `work` waits for, and not just the wait.
pub(super) fn wait(
    py: Python<'_>,
    device: &Device,
    work: impl FnOnce(Interrupt<'_>) -> Result<()> + Send,
) -> PyResult<()> {
    let (result, raised) = run(py, work);
    let settle = || HOOKS.get().map_or(Ok(()), |hooks| (hooks.settle)(py, device));
    let Some(raised) = raised else { return result.map_err(device_error).and_then(|()| settle()) };
    if let (Err(Error::Interrupted), Some(hooks)) = (result, HOOKS.get()) {
        let deadline = Instant::now() + CANCEL_TIME;
        let ended = py.detach(|| {
            (hooks.cancel)(device);
            device.synchronize(&mut || Instant::now() > deadline)
        });
        if ended.is_ok() {
            // Whatever the cancelled kernels recorded, the interrupt is what the user is waiting to see.
            let _ = settle();
        }
    }
    Err(raised)
}

//! Waits that release the GIL, end at Ctrl-C, and raise what a kernel left behind.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use warpbook_device::{Device, Error, Interrupt, Result};

use super::device_error;
use super::machine::open_devices;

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
/// Such a signal also ends the kernels that are running, and not just the wait for them.
pub fn blocking<T: Send>(py: Python<'_>, work: impl FnOnce(Interrupt<'_>) -> Result<T> + Send) -> PyResult<T> {
    let (result, raised) = py.detach(|| {
        let mut raised = None;
        let result = work(&mut || {
            raised = raised.take().or_else(|| Python::try_attach(|py| py.check_signals().err()).flatten());
            raised.is_some()
        });
        (result, raised)
    });
    let Some(raised) = raised else { return result.map_err(device_error) };
    stop_kernels(py);
    Err(raised)
}

pub fn synchronize(py: Python<'_>, device: &Device) -> PyResult<()> {
    wait(py, device, |interrupt| device.synchronize(interrupt))
}

/// A synchronisation point.
pub(super) fn wait(
    py: Python<'_>,
    device: &Device,
    work: impl FnOnce(Interrupt<'_>) -> Result<()> + Send,
) -> PyResult<()> {
    blocking(py, work)?;
    HOOKS.get().map_or(Ok(()), |hooks| (hooks.settle)(py, device))
}

/// Ends the kernels that are running or queued on every GPU, and says so if one goes on.
#[pyfunction]
pub(super) fn stop_kernels(py: Python<'_>) {
    let Some(hooks) = HOOKS.get() else { return };
    for device in open_devices().iter().filter(|device| !device.is_emulator() && !device.is_stuck()) {
        let deadline = Instant::now() + CANCEL_TIME;
        let ended = py.detach(|| {
            (hooks.cancel)(device);
            device.synchronize(&mut || Instant::now() > deadline)
        });
        let news = match ended {
            Ok(()) => {
                // Whatever the cancelled kernels recorded, the interrupt is what the user is waiting to see.
                let _ = (hooks.settle)(py, device);
                continue;
            }
            Err(Error::Interrupted) => {
                device.mark_stuck();
                Error::Stuck
            }
            Err(error) => error,
        };
        let stderr = py.import("sys").and_then(|sys| sys.getattr("stderr"));
        let _ = stderr.and_then(|stderr| stderr.call_method1("write", (format!("warpbook: {news}\n"),)));
    }
}

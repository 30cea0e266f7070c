//! A kernel's prints, in order with the host's.

use parking_lot::Mutex;
use pyo3::intern;
use pyo3::prelude::*;
use warpbook_device::emulator::limits::PRINTED_BYTES;

/// What the emulator's threads have printed, on its way to `sys.stdout`. They never take the GIL themselves.
#[derive(Default)]
pub struct Prints {
    pending: Mutex<Vec<u8>>,
    failure: Mutex<Option<PyErr>>,
}

impl Prints {
    pub fn push(&self, text: &[u8]) {
        self.pending.lock().extend_from_slice(text);
    }

    /// Called without the GIL while the kernel runs. `false` if the write raised, which a Ctrl-C can make it do.
    pub fn pass_on(&self) -> bool {
        let text = std::mem::take(&mut *self.pending.lock());
        if !text.is_empty()
            && let Some(Err(error)) = Python::try_attach(|py| write(py, "stdout", &String::from_utf8_lossy(&text)))
        {
            *self.failure.lock() = Some(error);
            return false;
        }
        true
    }

    pub fn finish(self) -> PyResult<()> {
        self.pass_on();
        self.failure.into_inner().map_or(Ok(()), Err)
    }
}

/// A GPU prints straight to the descriptor, so what Python has buffered must go first.
pub fn flush(py: Python<'_>) -> PyResult<()> {
    write(py, "stdout", "")
}

pub fn note_dropped(py: Python<'_>, calls: u64) -> PyResult<()> {
    let limit = PRINTED_BYTES >> 20;
    let note = format!(
        "warpbook: {calls} more prints are not shown, because a launch may print {limit} MiB. \
         Print from fewer threads, as under `if cuda.grid(1) == 0:`\n"
    );
    write(py, "stderr", &note)
}

fn write(py: Python<'_>, name: &str, text: &str) -> PyResult<()> {
    let stream = py.import(intern!(py, "sys"))?.getattr(name)?;
    if !stream.is_none() {
        stream.call_method1(intern!(py, "write"), (text,))?;
        stream.call_method0(intern!(py, "flush"))?;
    }
    Ok(())
}

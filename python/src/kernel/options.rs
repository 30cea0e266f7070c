//! Options and targets, from their Python forms.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use warpbook_compiler::host::Abi;
use warpbook_compiler::options::Inline;
use warpbook_compiler::{Facts, Options, Target};
use warpbook_device::Device;

/// Reads a `warpbook.kernel.options.Options`, which has been checked already.
pub fn options(from: &Bound<'_, PyAny>) -> PyResult<Options> {
    let flag = |name: &str| from.getattr(name)?.extract::<bool>();
    Ok(Options {
        fastmath: flag("fastmath")?,
        contract: flag("fma")?,
        debug: flag("debug")?,
        lineinfo: flag("lineinfo")?,
        optimise: flag("opt")?,
        weak_literals: flag("weak_literals")?,
        boundscheck: from.getattr("boundscheck")?.extract()?,
        inline: match from.getattr("inline")?.extract()? {
            None => Inline::Auto,
            Some(true) => Inline::Always,
            Some(false) => Inline::Never,
        },
        max_registers: from.getattr("max_registers")?.extract()?,
        launch_bounds: from.getattr("launch_bounds")?.extract()?,
    })
}

pub fn abi(name: &str) -> Abi {
    if name == "c" { Abi::C } else { Abi::Numba }
}

pub fn target(py: Python<'_>, capability: (u32, u32), suffix: Option<char>) -> Target {
    static LIBDEVICE: PyOnceLock<PathBuf> = PyOnceLock::new();
    // Its absence is reported when a kernel needs it.
    let libdevice = LIBDEVICE.get_or_try_init(py, || libdevice(py)).ok().cloned();
    Target { capability, suffix, lines: false, libdevice, facts: Facts::default() }
}

pub fn target_of(py: Python<'_>, device: &Device) -> Target {
    target(py, device.properties().compute_capability, None)
}

pub fn libdevice(py: Python<'_>) -> PyResult<PathBuf> {
    imported!(py, "warpbook.toolkit", "libdevice")?.call0()?.extract()
}

//! What can go wrong on a device, in words for the user.

use crate::emulator;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// No device could be opened.
    #[error("{0}")]
    Unavailable(String),

    #[error(
        "out of device memory: {} were asked for, and {} of {} are free. \
         Delete the device arrays that you no longer need, or use smaller ones",
        Bytes(*requested), Bytes(*free), Bytes(*total)
    )]
    OutOfMemory { requested: usize, free: usize, total: usize },

    #[error("the host cannot pin {} of memory. Use a smaller array, or an ordinary one", Bytes(*requested))]
    OutOfHostMemory { requested: usize },

    /// A launch that the device cannot run. The text names the limit.
    #[error("{0}")]
    Limit(String),

    /// A request that makes no sense, such as an address outside every allocation.
    #[error("{0}")]
    Invalid(String),

    #[error("the module has nothing named `{0}`")]
    NotFound(String),

    #[error("the device could not compile this PTX:\n{log}")]
    Jit { log: String },

    #[error(
        "the NVIDIA driver supports CUDA {}.{}, which is too old for {needed_by}. \
         Update the driver, or set WARPBOOK_DEVICE=emulator{}",
        version.0, version.1,
        log.as_ref().map(|log| format!(". Read as the driver's own version, the text gave:\n{log}")).unwrap_or_default()
    )]
    DriverTooOld { version: (u32, u32), needed_by: String, log: Option<String> },

    /// The emulator stopped a kernel. The device is as usable as before.
    #[error(transparent)]
    Fault(Box<emulator::Fault>),

    #[error(transparent)]
    Deadlock(Box<emulator::Deadlock>),

    /// A kernel broke the GPU's context. Each later use of the device gives [`Error::Stale`].
    #[error(
        "the GPU's context is lost: {description} ({name}). Its device arrays are gone; kernels and host variables \
         are kept. `%device reset` or `cuda.close()` gets a working device. To find the line at fault, launch with \
         bounds checks on, or on the emulator"
    )]
    Lost { code: u32, name: String, description: String },

    #[error("{}", if *lost {
        "the GPU has had no context since an earlier fault. Run `%device reset` or `cuda.close()`, then make the device \
         arrays again"
    } else {
        "the device has been closed or reset since this array, stream or event was made. Make it again"
    })]
    Stale { lost: bool },

    #[error(
        "a kernel is still running on the GPU: only the loops of kernels with bounds checks can be interrupted. \
         `cuda.synchronize()` waits for it. `%device reset` or `cuda.close()` gives it up, with all device arrays"
    )]
    Stuck,

    #[error(
        "a process that was forked after its parent used the GPU cannot use it. \
         Start it with `multiprocessing.get_context(\"spawn\")`"
    )]
    Forked,

    #[error("interrupted")]
    Interrupted,

    #[error("{call} failed: {description} ({name})")]
    Driver { call: &'static str, code: u32, name: String, description: String },
}

/// A size, shown in the largest binary unit that it fills.
struct Bytes(usize);

impl std::fmt::Display for Bytes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0.checked_ilog2().unwrap_or(0) as usize / 10 {
            0 => write!(f, "{} bytes", self.0),
            power => {
                let unit = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power - 1];
                write!(f, "{:.1} {unit}", self.0 as f64 / (1u64 << (10 * power)) as f64)
            }
        }
    }
}

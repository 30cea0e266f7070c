//! A GPU's primary context, which CuPy, PyTorch and the CUDA runtime share with us.

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::time::Duration;

use cudarc::driver::sys::{CUcontext, CUdevice};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::{Error, Result};

/// How long a reset may take. Nothing says that it returns while a kernel runs.
const RESET_TIME: Duration = Duration::from_secs(5);

/// Our uses of a primary context. A closed device is one for as long as host arrays point into its managed memory,
/// which a reset would unmap under them.
#[derive(Default)]
struct Uses {
    count: usize,
    condemned: bool,
}

fn uses(device: CUdevice) -> MappedMutexGuard<'static, Uses> {
    static ALL: Mutex<BTreeMap<CUdevice, Uses>> = Mutex::new(BTreeMap::new());
    MutexGuard::map(ALL.lock(), |all| all.entry(device).or_default())
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Context {
    device: CUdevice,
    handle: usize,
    /// The newest CUDA that the driver supports.
    pub version: (u32, u32),
}

/// Gives the thread back the context that another library had made current.
pub(super) struct Entered(Option<CUcontext>);

impl Context {
    pub fn retain(device: CUdevice, version: (u32, u32)) -> Result<Self> {
        let mut uses = uses(device);
        if uses.condemned {
            let why = if uses.count > 0 {
                "the GPU cannot be reset while managed arrays point into it. Delete them, then run `%device gpu`"
            } else {
                "the driver cannot end the kernel that is running on the GPU, which is busy until Python exits"
            };
            return Err(Error::Unavailable(why.into()));
        }
        let mut handle = std::ptr::null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { status!(cuDevicePrimaryCtxRetain(&mut handle, device)) }.check()?;
        uses.count += 1;
        Ok(Self { device, handle: handle.expose_provenance(), version })
    }

    /// Makes the context current on this thread. The driver is asked each time, because others change it too.
    #[inline]
    pub fn enter(&self) -> Result<Entered> {
        let mut current = std::ptr::null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { status!(cuCtxGetCurrent(&mut current)) }.check()?;
        if current.addr() == self.handle {
            return Ok(Entered(None));
        }
        // SAFETY: the context is retained.
        unsafe { status!(cuCtxSetCurrent(pointer(self.handle as u64))) }.check()?;
        Ok(Entered((!current.is_null()).then_some(current)))
    }

    pub fn condemn(&self) {
        uses(self.device).condemned = true;
    }

    pub fn is_condemned(&self) -> bool {
        uses(self.device).condemned
    }

    /// Nothing can be done about a failure here, and the next `retain` shows whether the device works.
    pub fn release(&self) {
        let device = self.device;
        // SAFETY: it takes no pointer, and gives up the one reference that `retain` took.
        let release = move || drop(unsafe { status!(cuDevicePrimaryCtxRelease_v2(device)) }.check());
        let mut ours = uses(device);
        ours.count -= 1;
        let resets = ours.condemned && ours.count == 0;
        drop(ours);
        if !resets {
            return release();
        }
        let (done, waiter) = mpsc::channel::<()>();
        let _ = std::thread::Builder::new().name("GPU reset".into()).spawn(move || {
            // SAFETY: it takes no pointer, and nothing of ours uses the context any more.
            let _ = unsafe { status!(cuDevicePrimaryCtxReset_v2(device)) };
            release();
            uses(device).condemned = false;
            drop(done);
        });
        let _ = waiter.recv_timeout(RESET_TIME);
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        if let Some(previous) = self.0 {
            // SAFETY: the driver gave this handle a moment ago.
            let _ = unsafe { status!(cuCtxSetCurrent(previous)) };
        }
    }
}

/// One of the driver's handles, which we keep as numbers so that threads can share them.
pub(super) fn pointer<T>(handle: u64) -> *mut T {
    std::ptr::with_exposed_provenance_mut(handle as usize)
}

pub(super) fn handle<T>(pointer: *mut T) -> u64 {
    pointer.expose_provenance() as u64
}

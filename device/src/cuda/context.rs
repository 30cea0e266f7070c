//! A GPU's primary context, which CuPy, PyTorch and the CUDA runtime share with us.

use cudarc::driver::sys::{CUcontext, CUdevice};

use crate::Result;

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
        let mut handle = std::ptr::null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { status!(cuDevicePrimaryCtxRetain(&mut handle, device)) }.check()?;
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

    /// Nothing can be done about a failure here, and the next `retain` shows whether the device works.
    pub fn release(&self, reset: bool) {
        // SAFETY: these take no pointer, and this gives up the one reference that `retain` took.
        unsafe {
            if reset {
                let _ = status!(cuDevicePrimaryCtxReset_v2(self.device));
            }
            let _ = status!(cuDevicePrimaryCtxRelease_v2(self.device));
        }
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

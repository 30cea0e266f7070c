//! The driver's status codes, as our errors.

use std::ffi::{CStr, c_char};

use cudarc::driver::sys::{self, CUresult};

use crate::{Error, Result};

/// The errors after which the context is of no more use: those that `cuda.h` says will recur, and a few that do.
const STICKY: [CUresult; 15] = [
    CUresult::CUDA_ERROR_ECC_UNCORRECTABLE,
    CUresult::CUDA_ERROR_CONTAINED,
    CUresult::CUDA_ERROR_ILLEGAL_ADDRESS,
    CUresult::CUDA_ERROR_LAUNCH_TIMEOUT,
    CUresult::CUDA_ERROR_CONTEXT_IS_DESTROYED,
    CUresult::CUDA_ERROR_ASSERT,
    CUresult::CUDA_ERROR_HARDWARE_STACK_ERROR,
    CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION,
    CUresult::CUDA_ERROR_MISALIGNED_ADDRESS,
    CUresult::CUDA_ERROR_INVALID_ADDRESS_SPACE,
    CUresult::CUDA_ERROR_INVALID_PC,
    CUresult::CUDA_ERROR_LAUNCH_FAILED,
    CUresult::CUDA_ERROR_TENSOR_MEMORY_LEAK,
    CUresult::CUDA_ERROR_MPS_CLIENT_TERMINATED,
    CUresult::CUDA_ERROR_EXTERNAL_DEVICE,
];

#[must_use]
#[derive(Debug, Clone, Copy)]
pub(super) struct Status {
    pub call: &'static str,
    pub code: u32,
}

impl Status {
    pub fn is(self, code: CUresult) -> bool {
        self.code == code as u32
    }

    pub fn is_sticky(self) -> bool {
        STICKY.into_iter().any(|sticky| self.is(sticky))
    }

    #[inline]
    pub fn check(self) -> Result<()> {
        if self.code == 0 { Ok(()) } else { Err(self.error()) }
    }

    /// `false` for the one failure that the caller expects.
    pub fn unless(self, expected: CUresult) -> Result<bool> {
        if self.is(expected) { Ok(false) } else { self.check().map(|()| true) }
    }

    #[cold]
    fn error(self) -> Error {
        let Self { call, code } = self;
        let name = self.text(c"cuGetErrorName").unwrap_or_else(|| format!("error {code}"));
        let description = self.text(c"cuGetErrorString").unwrap_or_else(|| "the driver gives no reason".into());
        if self.is(CUresult::CUDA_ERROR_NOT_INITIALIZED) && call != "cuInit" {
            // We always call `cuInit` first, and only a fork undoes it.
            Error::Forked
        } else if self.is_sticky() {
            Error::Lost { code, name, description }
        } else {
            Error::Driver { call, code, name, description }
        }
    }

    /// cudarc's bindings of these two take the enum, which not every code fits.
    fn text(self, function: &CStr) -> Option<String> {
        type Describe = unsafe extern "C" fn(u32, *mut *const c_char) -> u32;
        let mut text = std::ptr::null();
        // SAFETY: the library is loaded, both functions have this type, and they give a static string or null.
        unsafe {
            sys::culib().get::<Describe>(function.to_bytes_with_nul()).ok()?(self.code, &mut text);
            (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
        }
    }
}

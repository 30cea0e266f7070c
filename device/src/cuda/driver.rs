//! Finds the driver and its GPUs, without making a context.

use std::ffi::CStr;

use cudarc::driver::sys::{self, CUdevice, CUresult};

use super::gpu::Gpu;
use crate::{Properties, Result};

/// The oldest driver that has every function which we call without looking for it first. cudarc panics on a missing one.
const OLDEST: (u32, u32) = (11, 4);
/// Older GPUs do not schedule the lanes of a warp independently, which kernels count on.
const OLDEST_GPU: (u32, u32) = (7, 0);

/// An initialised driver with at least one GPU.
#[derive(Debug)]
pub struct Driver {
    /// The newest CUDA that it supports.
    pub version: (u32, u32),
    pub gpus: Vec<Properties>,
}

pub(crate) fn probe() -> std::result::Result<Driver, String> {
    // SAFETY: this runs the initialisers of a library named libcuda, which is what the user installed it for.
    if !unsafe { sys::is_culib_present() } {
        return Err("no NVIDIA driver (libcuda.so.1) was found".into());
    }
    if !["cuInit", "cuDriverGetVersion"].into_iter().all(has_function) {
        return Err("the libcuda.so on the library path is not an NVIDIA driver".into());
    }
    // SAFETY: the function exists, and its flags must be 0.
    let started = unsafe { status!(cuInit(0)) };
    if started.is(CUresult::CUDA_ERROR_STUB_LIBRARY) {
        return Err(
            "the libcuda.so on the library path is a toolkit's stub (take its folder off LD_LIBRARY_PATH)".into()
        );
    }
    let no_gpu = || match std::env::var("CUDA_VISIBLE_DEVICES") {
        Ok(visible) => format!("the NVIDIA driver finds no GPU (CUDA_VISIBLE_DEVICES is {visible:?})"),
        Err(_) => "the NVIDIA driver finds no GPU".into(),
    };
    if started.is(CUresult::CUDA_ERROR_NO_DEVICE) {
        return Err(no_gpu());
    }
    let failed = |error| format!("the NVIDIA driver does not start: {error}");
    started.check().map_err(failed)?;
    let version = version().map_err(failed)?;
    if version < OLDEST {
        return Err(format!(
            "the NVIDIA driver supports CUDA {}.{}, and {}.{} or later is needed (update the driver)",
            version.0, version.1, OLDEST.0, OLDEST.1
        ));
    }
    let gpus = gpus(version).map_err(failed)?;
    let newest = gpus.iter().max_by_key(|gpu| gpu.compute_capability).ok_or_else(no_gpu)?;
    if newest.compute_capability < OLDEST_GPU {
        let (name, (major, minor)) = (&newest.name, newest.compute_capability);
        return Err(format!(
            "the {name} has compute capability {major}.{minor}, and {}.{} or later is needed",
            OLDEST_GPU.0, OLDEST_GPU.1
        ));
    }
    Ok(Driver { version, gpus })
}

impl Driver {
    pub(crate) fn open(&self, index: usize) -> Result<(Gpu, Result<()>)> {
        Gpu::open(device(index)?, self.version)
    }
}

pub(super) fn has_function(name: &str) -> bool {
    // SAFETY: the library is present, and the symbol is not used.
    unsafe { sys::culib().get::<unsafe extern "C" fn()>(name.as_bytes()) }.is_ok()
}

fn version() -> Result<(u32, u32)> {
    let mut version = 0;
    // SAFETY: the pointer is to a local.
    unsafe { status!(cuDriverGetVersion(&mut version)) }.check()?;
    Ok((version as u32 / 1000, version as u32 % 1000 / 10))
}

fn device(index: usize) -> Result<CUdevice> {
    let mut device = 0;
    // SAFETY: the pointer is to a local.
    unsafe { status!(cuDeviceGet(&mut device, index as i32)) }.check()?;
    Ok(device)
}

fn gpus(version: (u32, u32)) -> Result<Vec<Properties>> {
    let mut count = 0;
    // SAFETY: the pointer is to a local.
    unsafe { status!(cuDeviceGetCount(&mut count)) }.check()?;
    (0..count as usize).map(|index| properties(device(index)?, version)).collect()
}

fn properties(device: CUdevice, version: (u32, u32)) -> Result<Properties> {
    let (mut name, mut uuid, mut total_bytes) = ([0u8; 256], sys::CUuuid { bytes: [0; 16] }, 0);
    // SAFETY: each pointer is to a local of the size that the call writes.
    unsafe {
        status!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32 - 1, device)).check()?;
        status!(cuDeviceGetUuid_v2(&mut uuid, device)).check()?;
        status!(cuDeviceTotalMem_v2(&mut total_bytes, device)).check()?;
    }
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
    let uuid = uuid.bytes.map(|byte| byte.to_ne_bytes()[0]);
    Ok(Properties::new(name, uuid, newest_ptx(version), total_bytes, |attribute, _| {
        let mut value = 0;
        // SAFETY: the pointer is to a local. An older driver refuses an attribute that it does not know.
        unsafe { status!(cuDeviceGetAttribute(&mut value, attribute, device)) }.check().ok().map(|()| value)
    }))
}

/// From the PTX ISA's release history: it keeps step with CUDA, except that 12.6 brought no new version.
pub(super) fn newest_ptx((major, minor): (u32, u32)) -> (u32, u32) {
    (major - 4, if major == 12 && minor >= 6 { minor - 1 } else { minor })
}

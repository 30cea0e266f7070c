//! Launches on a GPU.

use std::ffi::c_void;
use std::ops::Range;
use std::ptr::{null_mut, without_provenance_mut};
use std::sync::atomic::{AtomicU32, Ordering};

use cudarc::driver::sys::{self, CUfunction_attribute::*, CUresult};
use parking_lot::Mutex;

use super::context::{Context, pointer};
use super::driver::has_function;
use crate::backend::{Function, RawStream};
use crate::launch::check_parameters;
use crate::{Error, Interrupt, KernelAttributes, Launch, Report, Result};

pub(super) struct GpuFunction {
    context: Context,
    handle: u64,
    attributes: KernelAttributes,
    /// Where each parameter lies. Drivers before CUDA 12.4 do not say.
    parameters: Option<Vec<Range<usize>>>,
    /// The dynamic shared memory that the driver allows this kernel so far.
    allowed_shared: AtomicU32,
    raising: Mutex<()>,
}

impl GpuFunction {
    pub fn new(context: Context, handle: u64) -> Result<Self> {
        let _entered = context.enter()?;
        let get = |attribute| {
            let mut value = 0;
            // SAFETY: the function's module is loaded, and the pointer is to a local.
            unsafe { status!(cuFuncGetAttribute(&mut value, attribute, pointer(handle))) }
                .check()
                .map(|()| value as u32)
        };
        Ok(Self {
            context,
            handle,
            attributes: KernelAttributes {
                registers: get(CU_FUNC_ATTRIBUTE_NUM_REGS)?,
                shared_bytes: get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
                constant_bytes: get(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES)?,
                local_bytes: get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?,
                max_threads_per_block: get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            },
            parameters: if context.version >= (12, 4) { parameters(handle) } else { None },
            allowed_shared: get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)?.into(),
            raising: Mutex::new(()),
        })
    }

    /// A kernel gets more than 48 KiB of shared memory only when it asks.
    fn allow_shared(&self, bytes: u32) -> Result<()> {
        if bytes <= self.allowed_shared.load(Ordering::Acquire) {
            return Ok(());
        }
        let _raising = self.raising.lock();
        let bytes = bytes.max(self.allowed_shared.load(Ordering::Acquire));
        let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function's module is loaded.
        unsafe { status!(cuFuncSetAttribute(pointer(self.handle), attribute, bytes as i32)) }.check()?;
        self.allowed_shared.store(bytes, Ordering::Release);
        Ok(())
    }
}

impl Function for GpuFunction {
    fn attributes(&self) -> KernelAttributes {
        self.attributes
    }

    fn blocks_per_multiprocessor(&self, threads: u32, shared_bytes: u32) -> Result<u32> {
        let _entered = self.context.enter()?;
        self.allow_shared(shared_bytes)?;
        let (mut blocks, function, shared) = (0, pointer(self.handle), shared_bytes as usize);
        // SAFETY: the function's module is loaded, and the pointer is to a local.
        unsafe { status!(cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, function, threads as i32, shared)) }
            .check()?;
        Ok(blocks as u32)
    }

    fn launch(&self, launch: &Launch<'_>, stream: RawStream, _: Interrupt<'_>) -> Result<Report> {
        let &Launch { grid: [gx, gy, gz], block: [bx, by, bz], shared_bytes: shared, parameters, .. } = launch;
        if let Some(places) = &self.parameters {
            check_parameters(parameters, places.last().map_or(0, |last| last.end))?;
        }
        let _entered = self.context.enter()?;
        self.allow_shared(shared)?;
        let (f, stream) = (pointer(self.handle), pointer(stream));
        let mut size = parameters.len();
        let mut extra: [*mut c_void; 5] = [
            without_provenance_mut(sys::CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT as usize),
            parameters.as_ptr().cast_mut().cast(),
            without_provenance_mut(sys::CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT as usize),
            (&raw mut size).cast(),
            without_provenance_mut(sys::CU_LAUNCH_PARAM_END_AS_INT as usize),
        ];
        let extra = if parameters.is_empty() { null_mut() } else { extra.as_mut_ptr() };
        let status = if !launch.cooperative {
            // SAFETY: the list is as `cuda.h` lays it out, and the driver copies the buffer during the call.
            unsafe { status!(cuLaunchKernel(f, gx, gy, gz, bx, by, bz, shared, stream, null_mut(), extra)) }
        } else if let Some(places) = &self.parameters {
            // This call takes no packed buffer, only a pointer to each parameter.
            let pointers = places.iter().map(|place| parameters[place.clone()].as_ptr().cast_mut().cast());
            let mut each: Vec<_> = pointers.collect();
            let each = if each.is_empty() { null_mut() } else { each.as_mut_ptr() };
            // SAFETY: there is a pointer for each parameter, to as many bytes as it has. They are read during the call.
            unsafe { status!(cuLaunchCooperativeKernel(f, gx, gy, gz, bx, by, bz, shared, stream, each)) }
        } else if self.context.version >= (12, 0) {
            let mut attribute = cooperative();
            let config = sys::CUlaunchConfig {
                gridDimX: gx,
                gridDimY: gy,
                gridDimZ: gz,
                blockDimX: bx,
                blockDimY: by,
                blockDimZ: bz,
                sharedMemBytes: shared,
                hStream: stream,
                attrs: &mut attribute,
                numAttrs: 1,
            };
            // SAFETY: as for a plain launch, and the configuration has the one attribute that it counts.
            unsafe { status!(cuLaunchKernelEx(&config, f, null_mut(), extra)) }
        } else {
            let needed_by = "grid-wide sync (CUDA 12.0)".into();
            return Err(Error::DriverTooOld { version: self.context.version, needed_by, log: None });
        };
        if !status.unless(CUresult::CUDA_ERROR_OUT_OF_MEMORY)? {
            return Err(Error::Limit(format!(
                "the GPU has too little free memory to give {} bytes of local memory to every thread that it can hold. \
                 Use smaller local arrays, or delete device arrays",
                self.attributes.local_bytes
            )));
        }
        Ok(Report::default())
    }
}

fn cooperative() -> sys::CUlaunchAttribute {
    let mut value = sys::CUlaunchAttributeValue { pad: [0; 64] };
    value.cooperative = 1;
    sys::CUlaunchAttribute { id: sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_COOPERATIVE, pad: [0; 4], value }
}

fn parameters(function: u64) -> Option<Vec<Range<usize>>> {
    if !has_function("cuFuncGetParamInfo") {
        return None;
    }
    let mut places = Vec::new();
    loop {
        let (mut offset, mut size) = (0, 0);
        // SAFETY: the function's module is loaded, and the pointers are to locals.
        let status = unsafe { status!(cuFuncGetParamInfo(pointer(function), places.len(), &mut offset, &mut size)) };
        // There is no call for the count: an index past the last is an invalid value.
        if !status.unless(CUresult::CUDA_ERROR_INVALID_VALUE).ok()? {
            return Some(places);
        }
        places.push(offset..offset + size);
    }
}

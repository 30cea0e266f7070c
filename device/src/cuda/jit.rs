//! PTX to a module, by the driver's compiler and linker, with their log when they fail.

use std::ffi::{CStr, CString, c_void};
use std::ptr::{null_mut, without_provenance_mut};

use cudarc::driver::sys::{CUjit_option, CUjitInputType, CUlinkState, CUmodule, CUresult};

use super::context::{Context, handle};
use super::driver::newest_ptx;
use super::status::Status;
use crate::{Error, LoadOptions, Result, ptx};

const LOG_BYTES: usize = 64 << 10;

/// The driver writes to these arrays, and a linker keeps pointers to them for as long as it lives.
struct Options {
    keys: Vec<CUjit_option>,
    values: Vec<*mut c_void>,
}

impl Options {
    /// A number is passed in the place of a pointer.
    fn new(options: &LoadOptions, lines: bool, log: Option<&mut [u8]>) -> Self {
        let mut pairs = Vec::new();
        if let Some(log) = log {
            pairs.push((CUjit_option::CU_JIT_ERROR_LOG_BUFFER, log.as_mut_ptr().cast()));
            pairs.push((CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, without_provenance_mut(log.len() - 1)));
        }
        if let Some(registers) = options.max_registers {
            pairs.push((CUjit_option::CU_JIT_MAX_REGISTERS, without_provenance_mut(registers as usize)));
        }
        // Without it the driver drops the text's lines, and profilers show no source.
        if lines {
            pairs.push((CUjit_option::CU_JIT_GENERATE_LINE_INFO, without_provenance_mut(1)));
        }
        let (keys, values) = pairs.into_iter().unzip();
        Self { keys, values }
    }

    fn parts(&mut self) -> (u32, *mut CUjit_option, *mut *mut c_void) {
        if self.keys.is_empty() {
            return (0, null_mut(), null_mut());
        }
        (self.keys.len() as u32, self.keys.as_mut_ptr(), self.values.as_mut_ptr())
    }
}

struct Linker(CUlinkState);

impl Drop for Linker {
    fn drop(&mut self) {
        // SAFETY: the state was made by `cuLinkCreate`, and nothing that it owns is used after this.
        let _ = unsafe { status!(cuLinkDestroy(self.0)) };
    }
}

pub(super) fn load(context: &Context, given: &[&str], options: &LoadOptions) -> Result<u64> {
    let known = newest_ptx(context.version);
    let texts = given.iter().map(|text| CString::new(backdated(text, known)));
    let texts = texts.collect::<std::result::Result<Vec<_>, _>>();
    let texts = texts.map_err(|_| Error::Jit { log: "the text holds a NUL character".into() })?;
    let _entered = context.enter()?;
    let (mut log, mut module) = (vec![0; LOG_BYTES], null_mut());
    let mut logged = Options::new(options, given.iter().any(|text| ptx::has_lines(text)), Some(&mut log));
    let outcome = match &texts[..] {
        [text] => load_image(&mut module, text.as_ptr().cast(), &mut logged),
        _ => link(&mut module, &texts, &mut logged, options),
    };
    let Err(status) = outcome else { return Ok(handle(module)) };
    let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
    let log = Some(log.trim().to_owned()).filter(|log| !log.is_empty() && !status.is_sticky());
    let (major, minor) = given.iter().filter_map(|text| Some(ptx::version(text)?.0)).max().unwrap_or_default();
    // These are the compiler's failures. The linker's, such as a missing function, have nothing to do with a version.
    if status.is(CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
        || status.is(CUresult::CUDA_ERROR_INVALID_PTX) && (major, minor) > known
    {
        let needed_by = format!("PTX ISA {major}.{minor}");
        return Err(Error::DriverTooOld { version: context.version, needed_by, log });
    }
    log.map_or_else(|| status.check().map(|()| 0), |log| Err(Error::Jit { log }))
}

/// NVRTC writes its own version whatever the code uses, and most drivers are older than its newest wheel. The driver
/// checks each instruction against the declared version, so an older one is refused only where that matters.
fn backdated(text: &str, known: (u32, u32)) -> String {
    match ptx::version(text) {
        Some((version, spelled)) if version > known => {
            let start = spelled.as_ptr().addr() - text.as_ptr().addr();
            format!("{}.version {}.{}{}", &text[..start], known.0, known.1, &text[start + spelled.len()..])
        }
        _ => text.into(),
    }
}

type Outcome = std::result::Result<(), Status>;

fn outcome(status: Status) -> Outcome {
    if status.is(CUresult::CUDA_SUCCESS) { Ok(()) } else { Err(status) }
}

fn load_image(module: &mut CUmodule, image: *const c_void, options: &mut Options) -> Outcome {
    let (count, keys, values) = options.parts();
    // SAFETY: the image is NUL-terminated PTX or the linker's cubin, and both arrays hold `count` options.
    outcome(unsafe { status!(cuModuleLoadDataEx(module, image, count, keys, values)) })
}

fn link(module: &mut CUmodule, texts: &[CString], logged: &mut Options, options: &LoadOptions) -> Outcome {
    let (count, keys, values) = logged.parts();
    let mut state = null_mut();
    // SAFETY: both arrays hold `count` options, and they and the log outlive the linker.
    outcome(unsafe { status!(cuLinkCreate_v2(count, keys, values, &mut state)) })?;
    let linker = Linker(state);
    for (index, text) in texts.iter().enumerate() {
        let name = format!("input{index}.ptx\0");
        let (data, size) = (text.as_ptr().cast_mut().cast(), text.as_bytes_with_nul().len());
        let mut own = Options::new(options, text.to_str().is_ok_and(ptx::has_lines), None);
        let (count, keys, values) = own.parts();
        let kind = CUjitInputType::CU_JIT_INPUT_PTX;
        // SAFETY: the text and the name end in NUL, and the driver reads them only during the call.
        outcome(unsafe {
            status!(cuLinkAddData_v2(linker.0, kind, data, size, name.as_ptr().cast(), count, keys, values))
        })?;
    }
    let (mut cubin, mut size) = (null_mut(), 0);
    // SAFETY: the pointers are to locals. The cubin is the linker's, and is loaded before that is dropped.
    outcome(unsafe { status!(cuLinkComplete(linker.0, &mut cubin, &mut size)) })?;
    load_image(module, cubin, &mut Options::new(&LoadOptions::default(), false, None))
}

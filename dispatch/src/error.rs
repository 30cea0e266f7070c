//! What can stop a kernel between its source and its result.

use std::panic::{AssertUnwindSafe, catch_unwind};

use warpbook_compiler::fault::Fault;
use warpbook_compiler::{CodegenError, Diagnostic};

pub type Result<T> = std::result::Result<T, Error>;

pub(crate) const REPORT_IT: &str = "this is a bug in warpbook: please report it, with the kernel's source";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the kernel does not compile")]
    Typing(Vec<Diagnostic>),
    #[error(transparent)]
    Codegen(#[from] CodegenError),
    #[error(transparent)]
    Device(#[from] warpbook_device::Error),
    /// A check, an `assert` or a `raise` ended a thread.
    #[error("{}", .0.diagnostic.message)]
    Fault(Box<Fault>),
    /// The emulator stopped a kernel, at this place in its source.
    #[error("{0}")]
    Stopped(warpbook_device::Error, Box<Diagnostic>),
    #[error("a kernel raised an exception, but so many others were launched after it that it can no longer be named")]
    ForgottenFault,
    /// A launch's arguments do not fit the kernel.
    #[error("{0}")]
    Argument(String),
    #[error("the compiler's thread cannot be started: {0}")]
    Thread(std::io::Error),
    #[error("internal error: {0}\n{REPORT_IT}")]
    Panic(String),
}

/// Runs the compiler or a kernel, so that a bug in either costs one exception and not the session.
pub(crate) fn contain<T>(work: impl FnOnce() -> T) -> std::result::Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        text.unwrap_or("a panic").to_owned()
    })
}

//! The two steps of a compilation: inference, which needs the host, and code generation, which does not.

use std::sync::Arc;

use crate::diagnostic::Diagnostic;
use crate::fault::{Fault, Record};
use crate::host::{Dependency, External, Host};
use crate::options::{Request, Target};
use crate::trace::Trace;
use crate::types::Type;

/// The outcome of typing. The trace and the dependencies are there whether or not it succeeded.
#[derive(Debug)]
pub struct Inference {
    pub program: Result<Program, Vec<Diagnostic>>,
    pub trace: Trace,
    pub dependencies: Vec<Dependency>,
}

/// Types a function and all that it calls.
pub fn infer(request: &Request, host: &mut dyn Host) -> Inference {
    let program = Err(vec![Diagnostic::new(request.function.definition.span(), "the compiler has not landed yet")]);
    Inference { program, trace: Trace::default(), dependencies: Vec::new() }
}

/// A typed program. It prints as its IR.
#[derive(Debug)]
pub struct Program {
    /// The entry's symbol in the PTX.
    pub name: String,
    pub returns: Type,
    /// The declared functions that it calls, which must be linked with it.
    pub externals: Vec<Arc<External>>,
    /// It synchronises the grid, so it needs a cooperative launch.
    pub cooperative: bool,
    /// It recurses, so a GPU needs a stack for [`crate::fault::MAX_RECURSION`] frames.
    pub recursive: bool,
    /// It can write a fault record.
    pub can_fault: bool,
    pub prints: bool,
}

#[derive(Clone, Debug)]
pub struct Ptx {
    pub text: String,
    /// Module globals that the loader must fill before the first launch: captured arrays too large for PTX text.
    pub uploads: Vec<(String, Arc<[u8]>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LlvmStage {
    Generated,
    Optimised,
}

#[derive(Debug, thiserror::Error)]
pub enum CodegenError {
    /// A compute capability that is too old, or unknown.
    #[error("{0}")]
    Target(String),
    /// libdevice is needed, and was not given or could not be read.
    #[error("{0}")]
    Libdevice(String),
    /// A fault of ours.
    #[error("internal compiler error: {0}")]
    Internal(String),
}

impl Program {
    pub fn ptx(&self, target: &Target) -> Result<Ptx, CodegenError> {
        Err(CodegenError::Internal("not landed".into()))
    }

    /// The LLVM IR that [`Program::ptx`] passes through.
    pub fn llvm(&self, target: &Target, stage: LlvmStage) -> Result<String, CodegenError> {
        Err(CodegenError::Internal("not landed".into()))
    }

    /// `None` if the record is not of this program.
    pub fn explain(&self, record: &Record) -> Option<Fault> {
        None
    }
}

impl std::fmt::Display for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Ok(())
    }
}

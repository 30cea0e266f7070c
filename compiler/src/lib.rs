//! Python source to typed IR to PTX.
//!
//! This crate knows nothing of the interpreter or of devices. It learns about globals through [`Host`], and gives back
//! text and plain data. The pipeline reads in this order: [`source`] finds a function's syntax; `front` types it and
//! builds `ir`, drawing on the table of [`builtins`]; `back` turns that into LLVM IR and PTX.

mod back;
pub mod diagnostic;
mod facts;
pub mod fault;
mod front;
pub mod host;
mod ir;
pub mod options;
mod scope;
pub mod source;
pub mod trace;
pub mod types;

pub mod builtins;
mod program;

pub use diagnostic::{Diagnostic, ErrorClass};
pub use facts::Facts;
pub use front::Memo;
pub use host::{Constant, Dependency, Function, Host, ObjectId, Query};
pub use options::{Entry, Options, Request, Target};
pub use program::{CodegenError, Inference, LlvmStage, Program, Ptx, infer, infer_again};
pub use source::{Definition, SourceFile, Span};
pub use trace::Trace;
pub use types::{Number, Signature, Type};

//! The IR to LLVM IR, and that to PTX.

mod arithmetic;
mod build;
mod calls;
mod checks;
mod function;
mod grid;
mod hints;
mod libdevice;
mod lines;
mod machine;
mod memory;
mod module;
mod record;
mod symbol;
mod target;

use std::sync::Arc;

use inkwell::builder::BuilderError;
use inkwell::module::Module;

use crate::facts::Facts;
use crate::ir;
use crate::options::{Entry, Target};
use crate::program::{CodegenError, LlvmStage, Ptx};
use machine::Session;
pub(crate) use symbol::symbol;

type Result<T> = std::result::Result<T, CodegenError>;
type Uploads = Vec<(String, Arc<[u8]>)>;

/// The only branches that this moves are exits, and it copies none, so no barrier is ever split between two paths.
const OPTIMISE: &str = "function(sroa,infer-address-spaces,simplifycfg,\
    loop-mssa(loop-rotate,licm,simple-loop-unswitch<no-nontrivial;trivial>),loop(loop-unroll-full),sroa,\
    early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,infer-alignment)";

pub(crate) fn ptx(program: &ir::Module, target: &Target) -> Result<Ptx> {
    compile(program, target, LlvmStage::Optimised, |session, module, uploads| {
        Ok(Ptx { text: session.emit(module)?, uploads })
    })
}

pub(crate) fn llvm(program: &ir::Module, target: &Target, stage: LlvmStage) -> Result<String> {
    compile(program, target, stage, |_, module, _| Ok(module.to_string()))
}

fn compile<T>(
    program: &ir::Module,
    target: &Target,
    stage: LlvmStage,
    finish: impl for<'c> FnOnce(&Session<'c>, &Module<'c>, Uploads) -> Result<T>,
) -> Result<T> {
    let processor = target::Processor::of(program, target)?;
    let optimised =
        program.functions[0].options.optimise.then(|| ir::passes::optimise(program, facts(program, target)));
    optimised.iter().try_for_each(ir::verify).map_err(internal)?;
    let program = optimised.as_ref().unwrap_or(program);
    machine::with_session(&processor, |session| {
        let (module, uploads) = module::generate(session, program, target)?;
        if stage == LlvmStage::Optimised {
            optimise(session, program, target, &module)?;
        }
        finish(session, &module, uploads)
    })
}

fn facts(program: &ir::Module, target: &Target) -> Facts {
    if matches!(program.entry, Entry::Launch { .. }) { target.facts } else { Facts::default() }
}

fn optimise<'c>(session: &Session<'c>, program: &ir::Module, target: &Target, module: &Module<'c>) -> Result<()> {
    let options = &program.functions[0].options;
    let linked = libdevice::link(session, module, program, target)?;
    let passes = [linked.then_some("always-inline"), options.optimise.then_some(OPTIMISE)];
    let passes: Vec<&str> = passes.into_iter().flatten().collect();
    if passes.is_empty() { Ok(()) } else { session.run(module, &passes.join(",")) }
}

fn internal(problem: impl ToString) -> CodegenError {
    CodegenError::Internal(problem.to_string())
}

impl From<BuilderError> for CodegenError {
    fn from(error: BuilderError) -> CodegenError {
        internal(error)
    }
}

//! A device function as a kernel once called it. It is typed on its own only when someone wants to look at it.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use warpbook_compiler::host::Abi;
use warpbook_compiler::{Constant, Entry, Function, Request, Type};

use crate::Specialisation;

#[derive(Clone)]
pub struct Call {
    pub function: Arc<Function>,
    pub arguments: Vec<Type>,
    /// Its record answers all that the function asks.
    caller: Arc<Specialisation>,
}

impl Call {
    /// The calls of decorated functions that typing `caller` came upon. None if it took over another's code.
    pub fn all_in(caller: &Arc<Specialisation>) -> Vec<Call> {
        let Some(trace) = caller.fresh_trace() else { return Vec::new() };
        #[expect(clippy::mutable_key_type, reason = "a definition hashes by its place, which never changes")]
        let mut decorated = FxHashMap::default();
        caller.visit_constants(&mut |constant| match constant {
            Constant::Function(function) if function.options.is_some() => {
                decorated.insert(function.definition.clone(), function.clone());
            }
            _ => {}
        });
        let calls = trace.functions.iter().skip(1).filter_map(|callee| {
            let arguments = callee.parameters.iter().map(|(_, ty)| ty.clone()).collect_vec();
            let function = decorated.get(&callee.definition).filter(|_| arguments.iter().all(stands_alone))?;
            Some(Call { function: function.clone(), arguments, caller: caller.clone() })
        });
        calls.collect()
    }

    /// As it was when its caller was typed.
    pub fn specialise(&self) -> Option<Arc<Specialisation>> {
        let (function, arguments) = (self.function.clone(), self.arguments.clone());
        let declared = function.signatures.iter().find(|signature| signature.arguments == arguments);
        let returns = declared.and_then(|signature| signature.returns.clone());
        let request = Request { function, arguments, returns, entry: Entry::Device { abi: Abi::Numba, name: None } };
        Some(self.caller.replay(request)).filter(|typed| typed.is_typed())
    }
}

/// Whether a type means the same outside its kernel, and after the objects of that kernel are gone.
fn stands_alone(ty: &Type) -> bool {
    match ty {
        Type::Tuple(tuple) => tuple.items.iter().all(stands_alone),
        Type::Optional(ty) => stands_alone(ty),
        _ => !matches!(ty, Type::Static(_) | Type::Internal(_) | Type::Enum(_)),
    }
}

//! Variables, and what becomes of them where paths part and meet. This is where SSA form is built.

use std::rc::Rc;
use std::sync::Arc;

use itertools::Itertools;
use ruff_text_size::TextRange;

use super::{Error, Fallible, Frame, Value, error};
use crate::ir::{self, BlockId, Exit};
use crate::trace::Step;
use crate::types::Type;

/// What each variable holds, if it is bound.
pub(super) type Env = Vec<Option<Rc<Binding>>>;

#[derive(Debug)]
pub(super) enum Binding {
    Held(Value),
    /// It has types that share none on different paths. That is an error only if it is read.
    Clash([(Type, TextRange); 2]),
    /// What happened at this place means that it no longer holds what Python would have it hold.
    Spent(TextRange, &'static str),
}

/// A block that still needs its exit, and the variables there.
#[derive(Debug)]
pub(super) struct Path {
    pub block: BlockId,
    pub env: Env,
}

/// Where a condition leads. A constant one leaves a side empty.
#[derive(Default)]
pub(super) struct Fork {
    pub yes: Vec<Path>,
    pub no: Vec<Path>,
}

impl Binding {
    pub fn value(&self) -> Option<&Value> {
        match self {
            Binding::Held(value) => Some(value),
            Binding::Clash(_) | Binding::Spent(..) => None,
        }
    }

    /// A binding with the type that covers both. Only its type and origin mean anything. It is `a` if that will do.
    pub fn cover(a: Option<Rc<Binding>>, b: &Option<Rc<Binding>>) -> Option<Rc<Binding>> {
        let (Some(first), Some(second)) = (&a, b) else { return a.or_else(|| b.clone()) };
        let Some(x) = first.value() else { return a };
        let Some(y) = second.value() else { return b.clone() };
        match x.ty.unify(&y.ty) {
            Some(ty) if ty == x.ty => a,
            Some(ty) => Some(Rc::new(Binding::Held(y.with(ty, &[])))),
            None => Some(Rc::new(Binding::Clash([x, y].map(|value| (value.ty.clone(), value.origin))))),
        }
    }

    pub fn is_same(a: &Option<Rc<Binding>>, b: &Option<Rc<Binding>>) -> bool {
        a.as_ref().map(Rc::as_ptr) == b.as_ref().map(Rc::as_ptr)
    }

    /// `what` names the variable or expression.
    pub fn read(&self, what: impl FnOnce() -> String) -> Fallible {
        match self {
            Binding::Held(value) if value.ty.is_unknown() => Err(Error::FOLLOWS),
            Binding::Held(value) => Ok(value.clone()),
            Binding::Spent(at, why) => Err(error(format!("{} cannot be used again", what()))
                .related(*at, (*why).into())
                .help("make it anew where it is needed")),
            Binding::Clash(sides) => {
                let [(a, _), (b, _)] = sides;
                let clash = error(format!("{} is {a} on one path and {b} on another", what()));
                let is_fixed = a.constant().is_some() || b.constant().is_some();
                let clash = if is_fixed {
                    clash.help("such values are fixed at compile time: use each inside its own branch")
                } else {
                    clash.help("give both paths the same kind of value, or use a separate variable for each")
                };
                Err(sides.iter().fold(clash, |clash, (ty, at)| clash.related(*at, format!("{ty} here"))))
            }
        }
    }
}

impl Frame<'_> {
    pub(super) fn slot(&self, name: &str) -> Option<usize> {
        self.variables.binary_search_by(|variable| (**variable).cmp(name)).ok()
    }

    pub(super) fn binding(&self, name: &str) -> Option<Rc<Binding>> {
        self.env[self.slot(name)?].clone()
    }

    pub(super) fn set(&mut self, name: &str, value: Value) {
        if let Some(slot) = self.slot(name) {
            self.env[slot] = Some(Rc::new(Binding::Held(value)));
        }
    }

    pub(super) fn spend(&mut self, slot: usize, at: TextRange, why: &'static str) {
        self.env[slot] = Some(Rc::new(Binding::Spent(at, why)));
    }

    /// The places of the variables whose types pass a test.
    pub(super) fn slots_holding(&self, test: impl Fn(&Type) -> bool) -> Vec<usize> {
        self.env
            .iter()
            .positions(|binding| binding.as_ref().and_then(|it| it.value()).is_some_and(|it| test(&it.ty)))
            .collect()
    }

    /// Ends the current path, if there is one, to be resumed at a join.
    pub(super) fn leave(&mut self) -> Option<Path> {
        std::mem::take(&mut self.reachable).then(|| Path { block: self.ir.block, env: self.env.clone() })
    }

    pub(super) fn fork(&mut self, condition: ir::Value) -> Fork {
        match self.ir.known(condition) {
            Some(0) => Fork { yes: Vec::new(), no: self.leave().into_iter().collect() },
            Some(_) => Fork { yes: self.leave().into_iter().collect(), no: Vec::new() },
            None => self.branch(condition),
        }
    }

    /// As [`Frame::fork`], but it prunes neither side.
    pub(super) fn branch(&mut self, condition: ir::Value) -> Fork {
        self.reachable = false;
        let [yes, no] = self.ir.branch(condition).map(|block| vec![Path { block, env: self.env.clone() }]);
        Fork { yes, no }
    }

    /// Goes on from where these paths meet. Says whether there is any.
    pub(super) fn join(&mut self, paths: Vec<Path>) -> bool {
        self.reachable = !paths.is_empty();
        match <[Path; 1]>::try_from(paths) {
            Ok([only]) => (self.ir.block, self.env) = (only.block, only.env),
            Err(paths) if paths.is_empty() => {}
            Err(paths) => self.merge(&paths),
        }
        self.reachable
    }

    /// As [`Frame::join`], with a value from each path. `what` names it in an error.
    pub(super) fn join_values(&mut self, arms: Vec<(Path, Value)>, what: &str) -> Fallible {
        let carry = |(mut path, value): (Path, Value)| {
            path.env.push(Some(Rc::new(Binding::Held(value))));
            path
        };
        if !self.join(arms.into_iter().map(carry).collect()) {
            return Err(Error::FOLLOWS);
        }
        self.env.pop().flatten().ok_or(Error::FOLLOWS)?.read(|| what.into())
    }

    fn merge(&mut self, paths: &[Path]) {
        let target = self.ir.new_block();
        let mut arguments = vec![Vec::new(); paths.len()];
        self.env = paths[0].env.clone();
        for slot in 0..self.env.len() {
            let bindings = || paths.iter().map(|path| &path.env[slot]);
            if bindings().all(|binding| Binding::is_same(binding, &self.env[slot])) {
                continue;
            }
            self.env[slot] = bindings().fold(None, Binding::cover);
            let Some(joined) = self.env[slot].as_ref().and_then(|binding| binding.value()).cloned() else { continue };
            let mut incoming = Vec::with_capacity(paths.len());
            for path in paths {
                self.ir.block = path.block;
                incoming.push(self.carry(&path.env[slot], &joined.ty));
            }
            let mut parts = incoming[0].clone();
            for (index, part) in parts.iter_mut().enumerate() {
                if incoming.iter().any(|other| other[index] != *part) {
                    *part = self.ir.parameter(target, self.ir.ty(*part));
                    arguments.iter_mut().zip(&incoming).for_each(|(list, from)| list.push(from[index]));
                }
            }
            self.trace_join(slot, &joined, bindings().flatten().filter_map(|binding| binding.value()));
            self.env[slot] = Some(Rc::new(Binding::Held(joined.with(joined.ty.clone(), &parts))));
        }
        for (path, arguments) in paths.iter().zip(arguments) {
            self.ir.block = path.block;
            self.ir.exit(Exit::Jump(target, arguments));
        }
        self.ir.block = target;
    }

    fn trace_join<'v>(&mut self, slot: usize, joined: &Value, values: impl Iterator<Item = &'v Value>) {
        let from: Vec<Type> = values.map(|value| &value.ty).filter(|ty| !ty.is_unknown()).dedup().cloned().collect();
        if from.len() > 1 {
            let variable: Option<Arc<str>> = self.variables.get(slot).cloned();
            let at = if variable.is_some() { joined.origin } else { self.here };
            self.trace(at, &joined.ty, Step::Join { variable, from: from.into_iter().unique().collect() });
        }
    }

    /// A variable's scalars as a type that covers its own. As in Numba, one that is unbound on this path reads as zero.
    pub(super) fn carry(&mut self, binding: &Option<Rc<Binding>>, ty: &Type) -> ir::Values {
        if let Some(value) = binding.as_ref().and_then(|binding| binding.value()).filter(|value| !value.ty.is_unknown())
        {
            match self.convert(value, ty) {
                Ok(converted) => return converted.parts,
                Err(problem) => self.record(problem),
            }
        }
        self.zero(ty).parts
    }
}

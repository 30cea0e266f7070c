//! What names mean inside a function.

use rustc_hash::FxHashMap;

use super::{Decoder, Problem, Result};
use crate::ir::{self, BlockId, Reg, Width};
use crate::limits;
use crate::link::Symbol;
use crate::syntax::{Statement, Storage, Type, Variable};

#[derive(Clone, Copy)]
pub enum Binding {
    Register(Reg, Type),
    /// A `.param` variable that passes to or from a function. It lives in 32-bit registers, from `first` on.
    Words {
        first: Reg,
        bytes: u32,
    },
    KernelParameter {
        offset: u32,
        bytes: u32,
    },
    Local {
        offset: u64,
    },
    Symbol(Symbol),
}

#[derive(Default)]
struct Scope<'a> {
    number: usize,
    names: FxHashMap<&'a str, Binding>,
    families: FxHashMap<&'a str, (u32, Type)>,
    targets: FxHashMap<&'a str, Vec<BlockId>>,
}

#[derive(Default)]
pub struct Scopes<'a> {
    open: Vec<Scope<'a>>,
    opened: usize,
    /// By the number of their scope.
    labels: FxHashMap<(usize, &'a str), BlockId>,
    /// The copies in local memory of parameters whose addresses are taken.
    pub homes: FxHashMap<Reg, u64>,
}

impl<'a> Scopes<'a> {
    pub fn open(&mut self) {
        self.open.push(Scope { number: self.opened, ..Scope::default() });
        self.opened += 1;
    }

    pub fn close(&mut self) {
        self.open.pop();
    }

    fn innermost(&mut self) -> &mut Scope<'a> {
        self.open.last_mut().expect("the parameters' scope is never closed")
    }

    pub fn bind(&mut self, name: &'a str, binding: Binding) -> Result {
        self.innermost()
            .names
            .insert(name, binding)
            .map_or(Ok(()), |_| Err(format!("`{name}` is declared twice").into()))
    }

    pub fn label(&self, name: &'a str) -> Result<BlockId> {
        let found = self.open.iter().rev().find_map(|scope| self.labels.get(&(scope.number, name)));
        found.copied().ok_or_else(|| format!("there is no label `{name}`").into())
    }

    pub fn declare_targets(&mut self, name: &'a str, labels: &[&'a str]) -> Result {
        let blocks = labels.iter().map(|label| self.label(label)).collect::<Result<_>>()?;
        self.innermost().targets.insert(name, blocks);
        Ok(())
    }

    pub fn targets(&self, name: &str) -> Result<Vec<BlockId>> {
        let found = self.open.iter().rev().find_map(|scope| scope.targets.get(name));
        found.cloned().ok_or_else(|| format!("there is no list of targets `{name}`").into())
    }
}

impl<'a> Decoder<'a> {
    /// Labels can be used before they appear. Scope 0 holds the parameters.
    pub(super) fn declare_labels(&mut self, body: &[Statement<'a>], at: &mut u32) -> Result {
        let (mut open, mut opened) = (vec![0], 0);
        for statement in body {
            match *statement {
                Statement::Open => {
                    opened += 1;
                    open.push(opened);
                }
                Statement::Close => _ = open.pop(),
                Statement::Label { name, line } => {
                    let block = self.new_block();
                    if self.scopes.labels.insert((open[open.len() - 1], name), block).is_some() {
                        *at = line;
                        return Err(format!("the label `{name}` appears twice").into());
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn declare(&mut self, variable: &Variable<'a>) -> Result {
        let &Variable { name, ty, bytes, .. } = variable;
        let binding = match (variable.storage, variable.family) {
            (Storage::Register, Some(count)) => {
                self.scopes.innermost().families.insert(name, (count, ty));
                return Ok(());
            }
            (Storage::Register, None) => Binding::Register(self.register(Width::of(ty.bits)), ty),
            (Storage::Parameter, _) if bytes > limits::PARAMETER_BYTES.into() => {
                return Err(format!("a parameter may take at most {} bytes", limits::PARAMETER_BYTES).into());
            }
            (Storage::Parameter, _) => {
                let first = Reg(self.function.widths.len() as u32);
                self.function.widths.resize(first.index() + bytes.div_ceil(4) as usize, Width::Narrow);
                Binding::Words { first, bytes: bytes as u32 }
            }
            (Storage::Local, _) => Binding::Local { offset: self.add_local(name, bytes, variable.align) },
            (Storage::Shared | Storage::Global | Storage::Constant, _) => {
                Binding::Symbol(self.symbols.inner[&std::ptr::from_ref(variable).addr()])
            }
        };
        self.scopes.bind(name, binding)
    }

    pub(super) fn add_local(&mut self, name: &str, bytes: u64, align: u64) -> u64 {
        let offset = ir::place(&mut self.function.frame_bytes, bytes, align);
        self.function.locals.push(ir::Variable { name: name.into(), bytes, align, offset, dynamic: false });
        offset
    }

    pub(super) fn look_up(&mut self, name: &'a str) -> Result<Binding> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        for depth in (0..self.scopes.open.len()).rev() {
            let scope = &self.scopes.open[depth];
            if let Some(&binding) = scope.names.get(name) {
                return Ok(binding);
            }
            let member = |split: usize| {
                let (&(count, ty), number) = (scope.families.get(&name[..split])?, &name[split..]);
                (number.parse::<u32>().ok()? < count && (number == "0" || !number.starts_with('0'))).then_some(ty)
            };
            if let Some(ty) = (stem.len().max(name.len().saturating_sub(10))..name.len()).find_map(member) {
                let binding = Binding::Register(self.register(Width::of(ty.bits)), ty);
                self.scopes.open[depth].names.insert(name, binding);
                return Ok(binding);
            }
        }
        match self.symbols.names.get(name) {
            Some(Symbol::Unresolved) => Err(Problem::Unresolved(name.into())),
            Some(&symbol) => Ok(Binding::Symbol(symbol)),
            None => Err(format!("`{name}` is not declared").into()),
        }
    }
}

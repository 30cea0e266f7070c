//! Calls. Arguments and results travel as 32-bit words, which one side sends and the other receives.

use super::operands::Fit;
use super::scope::Binding;
use super::{Decoder, Result};
use crate::error::Space;
use crate::ir::{Callee, Effect, End, Operation, Reg, Width};
use crate::link::{Symbol, lay_out_parameters, words};
use crate::syntax::{Operand, Type};

fn registers(first: Reg, bytes: u32) -> Vec<Reg> {
    (first.0..first.0 + bytes.div_ceil(4)).map(Reg).collect()
}

impl<'a> Decoder<'a> {
    /// Binds the parameters, in the entry block.
    pub(super) fn enter(&mut self) -> Result {
        let source = self.source;
        self.scopes.open();
        if source.is_kernel {
            return source.parameters.iter().zip(lay_out_parameters(source).0).try_for_each(|(variable, parameter)| {
                self.scopes
                    .bind(variable.name, Binding::KernelParameter { offset: parameter.offset, bytes: parameter.bytes })
            });
        }
        source.results.iter().chain(&source.parameters).try_for_each(|variable| self.declare(variable))?;
        let parameters: Vec<_> = source.parameters.iter().map(|variable| Operand::Name(variable.name)).collect();
        self.receive(&parameters, None).map(drop)
    }

    pub(super) fn leave(&mut self) -> Result {
        let results: Vec<_> = self.source.results.iter().map(|variable| Operand::Name(variable.name)).collect();
        let words = self.gather(&results, None)?;
        self.send(&words);
        let end = if self.source.is_kernel { End::Exit } else { End::Return };
        self.continue_with(|_| end);
        Ok(())
    }

    /// Where in the frame a parameter is copied to, on entry, so that it can have an address.
    pub(super) fn home(&mut self, first: Reg, bytes: u32) -> u64 {
        if let Some(&offset) = self.scopes.homes.get(&first) {
            return offset;
        }
        let offset = self.add_local("a parameter", bytes.next_multiple_of(4).into(), 16);
        self.scopes.homes.insert(first, offset);
        let current = std::mem::replace(&mut self.current, 0);
        let home = self.apply((Operation::LocalAddress(offset), Width::Wide), &[]);
        (0..)
            .zip(registers(first, bytes))
            .for_each(|(index, word)| self.store_element(Space::Local, home, 4 * index, 4, word));
        (self.current, self.unused) = (current, None);
        offset
    }

    pub(super) fn split(&mut self, value: Reg) -> Vec<Reg> {
        match self.width(value) {
            Width::Narrow => vec![value],
            Width::Wide => vec![self.bits_from(value, 0), self.bits_from(value, 32)],
        }
    }

    /// The words of some values. `types` says what a number among them is.
    fn gather(&mut self, values: &[Operand<'a>], types: Option<&[(Type, usize)]>) -> Result<Vec<Reg>> {
        let mut words = Vec::new();
        for (index, operand) in values.iter().enumerate() {
            let binding = if let Operand::Name(name) = operand { Some(self.look_up(name)?) } else { None };
            match (binding, types.and_then(|types| types.get(index))) {
                (Some(Binding::Words { first, bytes }), _) => words.extend(registers(first, bytes)),
                (Some(Binding::Register(register, _)), _) => words.extend(self.split(register)),
                (_, Some(&(ty, _))) => {
                    let value = self.read(operand, ty, Fit::Exact)?;
                    words.extend(self.split(value));
                }
                _ => return Err("expected a parameter or a register".into()),
            }
        }
        Ok(words)
    }

    fn send(&mut self, words: &[Reg]) {
        (0..).zip(words).for_each(|(index, &word)| self.emit(Operation::Send(index), None, &[word]));
    }

    /// Fills parameters and registers with the words that were sent, or with `given`. Says how many that took.
    fn receive(&mut self, destinations: &[Operand<'a>], given: Option<[Reg; 2]>) -> Result<usize> {
        let mut count = 0;
        let mut next = |decoder: &mut Self| {
            count += 1;
            given
                .map(|words| words[(count as usize - 1) % 2])
                .unwrap_or_else(|| decoder.apply((Operation::Receive(count - 1), Width::Narrow), &[]))
        };
        for operand in destinations {
            let binding = if let Operand::Name(name) = operand { Some(self.look_up(name)?) } else { None };
            let registers = match binding {
                Some(Binding::Words { first, bytes }) => registers(first, bytes),
                Some(Binding::Register(register, _)) => vec![register],
                _ => return Err("expected a parameter or a register".into()),
            };
            for register in registers {
                let mut value = next(self);
                if self.width(register) == Width::Wide {
                    let high = next(self);
                    value = self.join([value, high], 32);
                }
                self.assign(register, value);
            }
        }
        Ok(count as usize)
    }

    pub(super) fn call(&mut self) -> Result {
        self.flag("uni");
        let (results, rest) = match self.operands {
            [Operand::List(results), rest @ ..] => (&results[..], rest),
            rest => (&[][..], rest),
        };
        let (name, arguments) = match rest {
            [Operand::Name(name)] | [Operand::Name(name), Operand::Name(_)] => (*name, &[][..]),
            [Operand::Name(name), Operand::List(arguments)]
            | [Operand::Name(name), Operand::List(arguments), Operand::Name(_)] => (*name, &arguments[..]),
            _ => return Err("expected a function and its arguments".into()),
        };
        let (callee, signature) = match self.look_up(name)? {
            Binding::Symbol(Symbol::Function(id)) => (Callee::Direct(id), Some(&self.symbols.signatures[id as usize])),
            Binding::Register(register, ty) if ty.bits == 64 => (Callee::Indirect(register), None),
            Binding::Symbol(Symbol::Service(effect)) => return self.service(effect, arguments, results),
            _ => return Err(format!("`{name}` is not a function").into()),
        };
        let sent = self.gather(arguments, signature.map(|signature| &signature.parameters[..]))?;
        self.send(&sent);
        self.continue_with(|next| End::Call { callee, next });
        let received = self.receive(results, None)?;
        match signature {
            Some(signature) if [sent.len(), received] != [words(&signature.parameters), words(&signature.results)] => {
                Err(format!("the arguments or results do not match those of `{name}`").into())
            }
            _ => Ok(()),
        }
    }

    /// A call of a function that the driver provides.
    fn service(&mut self, effect: Effect, arguments: &[Operand<'a>], results: &[Operand<'a>]) -> Result {
        let words = self.gather(arguments, None)?;
        let mut pointer = |low: usize| self.join([words[low], words[low + 1]], 32);
        let sources = match (effect, words.len()) {
            (Effect::Print, 4) => vec![pointer(0), pointer(2)],
            (Effect::Allocate | Effect::Free, 2) => vec![pointer(0)],
            (Effect::FailAssertion, 9) => vec![pointer(0), pointer(2), words[4], pointer(5)],
            _ => return Err("the arguments do not match the function's".into()),
        };
        let result = self.apply((Operation::Effect(effect), Width::Wide), &sources);
        let words = self.split(result);
        self.unused = None;
        self.receive(results, Some([words[0], words[1]])).map(drop)
    }
}

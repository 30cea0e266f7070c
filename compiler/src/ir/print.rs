//! The IR as text.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use super::{Exit, Function, Module, Op, Space, Ty, Value};

impl Display for Ty {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&lower(self))
    }
}

fn lower(name: impl fmt::Debug) -> String {
    format!("{name:?}").to_lowercase()
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, function) in self.functions.iter().enumerate() {
            let gap = if index == 0 { "" } else { "\n" };
            writeln!(f, "{gap}function {}.{index} -> ({})", function.name, function.results.iter().format(", "))?;
            self.write_blocks(f, function)?;
        }
        Ok(())
    }
}

impl Module {
    fn write_blocks(&self, f: &mut Formatter<'_>, function: &Function) -> fmt::Result {
        let declared = |values: &[Value]| values.iter().map(|&v| format!("v{}: {}", v.0, function[v].ty)).join(", ");
        let used = |values: &[Value]| values.iter().map(|&value| operand(function, value)).join(", ");
        for id in function.reverse_postorder() {
            let block = &function[id];
            writeln!(f, "  b{}({}):", id.0, declared(&block.parameters))?;
            for instruction in &block.instructions {
                let equals = if instruction.results.is_empty() { "" } else { " = " };
                let (results, arguments) = (declared(&instruction.results), used(&instruction.arguments));
                writeln!(f, "    {results}{equals}{}({arguments})", self.mnemonic(&instruction.op))?;
            }
            let operands = used(block.exit.operands());
            match &block.exit {
                Exit::Unreachable => writeln!(f, "    unreachable"),
                Exit::Jump(target, _) => writeln!(f, "    jump b{}({operands})", target.0),
                Exit::Branch(_, [yes, no]) => writeln!(f, "    if {operands} b{} else b{}", yes.0, no.0),
                Exit::Return(_) => writeln!(f, "    return ({operands})"),
                Exit::Fault(..) => writeln!(f, "    fault ({operands})"),
            }?;
        }
        Ok(())
    }

    fn mnemonic(&self, op: &Op) -> String {
        match op {
            Op::Unary(op) => lower(op),
            Op::Binary(op) => lower(op),
            Op::Compare(op) => lower(op),
            Op::Cast(op) => lower(op),
            Op::Offset(size) => format!("offset.{size}"),
            Op::Index(None) => "index".into(),
            Op::Index(Some(_)) => "index.checked".into(),
            Op::UnsignedIndex(_) => "index.unsigned.checked".into(),
            Op::Check(_) => "check".into(),
            Op::Load { align } => format!("load.align{align}"),
            Op::Store { align } => format!("store.align{align}"),
            Op::Copy { size, align } => format!("copy.{size}.align{align}"),
            Op::Atomic(op) => format!("atomic.{}", lower(op)),
            Op::Address(id) => {
                let storage = &self.storage[id.index()];
                let space = match storage.space {
                    Space::Shared => "shared",
                    Space::DynamicShared => "dynamic",
                    Space::Local => "local",
                    Space::Constant(_) => "constant",
                    Space::Global(_) => "global",
                };
                format!("{space} {}[{}]", storage.name, storage.size)
            }
            Op::Read(register) => format!("read {}", lower(register).replace('(', ".").replace(')', "")),
            Op::Intrinsic(name) | Op::Libdevice(name) => (*name).into(),
            Op::Assembly(text, _) => format!("asm {text:?}"),
            Op::Call(id) => format!("call {}.{}", self.functions[id.index()].name, id.0),
            Op::External(name) => format!("external {name}"),
            Op::Print(format) => format!("print {format:?}"),
            Op::Descend(_) => "descend".into(),
            other => lower(other),
        }
    }
}

fn operand(function: &Function, value: Value) -> String {
    let ty = function[value].ty;
    match function[value].constant {
        None => format!("v{}", value.0),
        Some(bits) if ty == Ty::I1 => (bits != 0).to_string(),
        Some(bits) if ty.is_float() => format!("{:?}", ty.float(bits)),
        Some(bits) => ty.signed(bits).to_string(),
    }
}

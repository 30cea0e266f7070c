//! The declarations of an LLVM module: functions with their hidden parameters and attributes, and storage.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;

use inkwell::AddressSpace;
use inkwell::attributes::AttributeLoc;
use inkwell::module::{Linkage, Module};
use inkwell::values::{FunctionValue, GlobalValue, InstructionOpcode};

use super::build::{Build, CONSTANT, GLOBAL, SHARED, Value};
use super::lines::Lines;
use super::machine::Session;
use super::symbol::numbered;
use super::{Result, Uploads, function, internal};
use crate::facts::Facts;
use crate::ir::{self, Exit, Op, Role, Space, StorageId, Ty};
use crate::options::{Entry, Inline, Target};

/// LLVM's number for the calling convention `ptx_kernel`.
const KERNEL_CONVENTION: u32 = 71;
/// A larger table costs more to print and parse than to copy to the device.
const LARGEST_TABLE_IN_TEXT: usize = 1024;
/// Dynamic shared memory suits any type.
const DYNAMIC_ALIGN: u64 = 16;

/// The hidden parameters of a function, which follow its own in this order.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Needs {
    /// The status block and the tag.
    pub status: bool,
    /// The depth of recursion.
    pub depth: bool,
}

pub(super) struct Unit<'a, 'c> {
    pub program: &'a ir::Module,
    pub build: Build<'a, 'c>,
    pub functions: Vec<(FunctionValue<'c>, Needs)>,
    pub checked: bool,
    uploads: RefCell<Uploads>,
    numbers: Cell<u32>,
}

pub(super) fn generate<'c>(
    session: &Session<'c>,
    program: &ir::Module,
    target: &Target,
) -> Result<(ManuallyDrop<Module<'c>>, Uploads)> {
    if let Some(function) = program.functions[1..].iter().find(|function| function.leaks_local(&program.storage)) {
        return Err(internal(format!("{} returns a local array, and cannot be inlined", function.name)));
    }
    let (context, module) = (session.context, session.new_module(&program.functions[0].name));
    let mut unit = Unit {
        program,
        build: Build { context, module: &module, builder: context.create_builder() },
        functions: Vec::new(),
        checked: matches!(program.entry, Entry::Launch { checked: true, .. }),
        uploads: RefCell::default(),
        numbers: Cell::new(0),
    };
    unit.functions =
        needs(program).into_iter().enumerate().map(|(index, needs)| (unit.declare(index, needs), needs)).collect();
    unit.describe_addresses(super::facts(program, target));
    let lines = Lines::new(&module, program, target);
    (0..program.functions.len()).try_for_each(|index| function::define(&unit, index, lines.as_ref()))?;
    drop(lines);
    let uploads = unit.uploads.take();
    drop(unit);
    module.verify().map_err(internal)?;
    Ok((module, uploads))
}

fn needs(program: &ir::Module) -> Vec<Needs> {
    let launch = matches!(program.entry, Entry::Launch { .. });
    let own = |function: &ir::Function| {
        let reports =
            |op: &Op| matches!(op, Op::Index(Some(_)) | Op::UnsignedIndex(_) | Op::Check(_) | Op::Poll | Op::GridSync);
        let depth = function.instructions().any(|each| matches!(each.op, Op::Descend(_)));
        let faults = function.blocks.iter().any(|block| matches!(block.exit, Exit::Fault(..)));
        Needs { status: launch && (depth || faults || function.instructions().any(|each| reports(&each.op))), depth }
    };
    let mut all: Vec<Needs> = program.functions.iter().map(own).collect();
    let mut callers = vec![Vec::new(); all.len()];
    for (index, function) in program.functions.iter().enumerate() {
        function.callees().for_each(|callee| callers[callee.index()].push(index));
    }
    let mut pending: Vec<usize> = (0..all.len()).collect();
    while let Some(callee) = pending.pop() {
        for &caller in &callers[callee] {
            let (had, passed) = (all[caller], all[callee]);
            all[caller] = Needs { status: had.status || passed.status, depth: had.depth || passed.depth };
            pending.extend((all[caller] != had).then_some(caller));
        }
    }
    all[0] = Needs { status: launch, depth: false };
    all
}

impl<'c> Unit<'_, 'c> {
    fn declare(&self, index: usize, needs: Needs) -> FunctionValue<'c> {
        let (b, source, entry) = (&self.build, &self.program.functions[index], &self.program.functions[0].options);
        let own = source.blocks[0].parameters.iter().map(|&parameter| b.ty(source[parameter].ty));
        let status = [b.context.ptr_type(AddressSpace::from(GLOBAL)).into(), b.ty(Ty::I64)];
        let hidden = status.into_iter().filter(|_| needs.status).chain(needs.depth.then(|| b.ty(Ty::I32)));
        let signature = b.signature(own.chain(hidden), &source.results);
        let function = match index {
            0 => b.module.add_function(&source.name, signature, None),
            _ => b.module.add_function(&numbered(&source.name, index), signature, Some(Linkage::Internal)),
        };
        let mark = |name| function.add_attribute(AttributeLoc::Function, b.attribute(name));
        let set = |key, value: &str| {
            function.add_attribute(AttributeLoc::Function, b.context.create_string_attribute(key, value));
        };
        mark("nounwind");
        // Any function may reach a barrier or a warp collective.
        mark("convergent");
        if source.options.inline == Inline::Never {
            mark("noinline");
        }
        if entry.fastmath {
            set("denormal-fp-math-f32", "preserve-sign,preserve-sign");
        }
        if index == 0 && !matches!(self.program.entry, Entry::Device { .. }) {
            function.set_call_conventions(KERNEL_CONVENTION);
            let bounds = ["nvvm.maxntid", "nvvm.minctasm", "nvvm.maxclusterrank"].into_iter().zip(&entry.launch_bounds);
            let registers = entry.max_registers.iter().map(|most| ("nvvm.maxnreg", most));
            bounds
                .chain(registers)
                .filter(|(_, limit)| **limit > 0)
                .for_each(|(key, limit)| set(key, &limit.to_string()));
        }
        function
    }

    /// Tells LLVM what a launch proves of the entry's addresses.
    fn describe_addresses(&self, facts: Facts) {
        let (b, (entry, _)) = (&self.build, self.functions[0]);
        // Other threads share the arrays too, so `noalias` is true only of those that no thread writes.
        let written = (facts.disjoint && !self.program.may_listen()).then(|| self.program.written());
        for &ir::Parameter { position, role, .. } in &self.program.parameters {
            let mark = |attribute| entry.add_attribute(AttributeLoc::Param(position as u32), attribute);
            if matches!(role, Role::Array | Role::Record) && written.as_ref().is_some_and(|all| !all[position]) {
                ["noalias", "readonly"].into_iter().for_each(|name| mark(b.attribute(name)));
            }
            if role == Role::Array && facts.aligned {
                entry.set_param_alignment(position as u32, Facts::ALIGNMENT as u32);
            }
        }
    }

    /// A number that no earlier call has given.
    pub fn next_number(&self) -> u32 {
        self.numbers.replace(self.numbers.get() + 1)
    }

    pub fn constant(&self, name: &str, contents: Value<'c>, space: u16, align: u64) -> GlobalValue<'c> {
        let global = self.build.module.add_global(contents.get_type(), Some(space.into()), name);
        global.set_linkage(Linkage::Internal);
        global.set_initializer(&contents);
        global.set_constant(true);
        global.set_alignment(align as u32);
        global
    }

    /// The generic address of storage that is not local.
    pub fn address(&self, id: StorageId) -> Result<Value<'c>> {
        let (b, storage) = (&self.build, &self.program.storage[id.index()]);
        let name = match storage.space {
            Space::DynamicShared => numbered("dynamic", "shared"),
            _ => numbered(&storage.name, format_args!("_{}", id.0)),
        };
        let global = b.module.get_global(&name).unwrap_or_else(|| self.define_storage(&name, storage));
        global.set_alignment(global.get_alignment().max(storage.align as u32));
        b.cast(InstructionOpcode::AddrSpaceCast, global.as_pointer_value().into(), Ty::Ptr)
    }

    fn define_storage(&self, name: &str, storage: &ir::Storage) -> GlobalValue<'c> {
        let b = &self.build;
        let variable = |size, space: u16| b.module.add_global(b.bytes(size), Some(space.into()), name);
        let table = |bytes: &[u8], space| {
            self.constant(name, b.context.const_string(bytes, bytes.is_empty()).into(), space, storage.align)
        };
        match &storage.space {
            Space::DynamicShared => {
                let global = variable(0, SHARED);
                global.set_alignment(DYNAMIC_ALIGN as u32);
                global
            }
            Space::Shared | Space::Local => {
                let global = variable(storage.size.max(1), SHARED);
                global.set_linkage(Linkage::Internal);
                global.set_initializer(&global.get_value_type().into_array_type().get_undef());
                global
            }
            Space::Global(bytes)
                if bytes.len() > LARGEST_TABLE_IN_TEXT && matches!(self.program.entry, Entry::Launch { .. }) =>
            {
                self.uploads.borrow_mut().push((name.into(), bytes.clone()));
                let global = variable(bytes.len() as u64, GLOBAL);
                global.set_initializer(&global.get_value_type().into_array_type().const_zero());
                global.set_externally_initialized(true);
                global.set_constant(true);
                global
            }
            Space::Global(bytes) => table(bytes, GLOBAL),
            Space::Constant(bytes) => table(bytes, CONSTANT),
        }
    }
}

//! A thread's place in the grid, and the barrier across all of it.

use inkwell::attributes::{Attribute, AttributeLoc};
use inkwell::llvm_sys::core::LLVMCreateConstantRangeAttribute;
use inkwell::values::InstructionOpcode::{Add, Mul, Or, Shl, Sub, Xor};
use inkwell::{AddressSpace, IntPredicate};

use super::Result;
use super::build::{Build, GLOBAL, Value};
use super::function::Body;
use crate::ir::{Atomic, Register, Ty};

/// The word that counts arrivals, in the workspace that the driver gives to a cooperative launch.
const ARRIVALS_OFFSET: usize = 4;

impl<'c> Build<'_, 'c> {
    pub fn read(&self, register: Register) -> Result<Value<'c>> {
        let along = |name: &str, axis: u8| format!("{name}.{}", ["x", "y", "z"][usize::from(axis)]);
        let name = match register {
            Register::ThreadIdx(axis) => along("tid", axis),
            Register::BlockIdx(axis) => along("ctaid", axis),
            Register::BlockDim(axis) => along("ntid", axis),
            Register::GridDim(axis) => along("nctaid", axis),
            Register::Lane => "laneid".into(),
            Register::LanesBelow => "lanemask.lt".into(),
            Register::DynamicSharedBytes => "dynamic_smem_size".into(),
        };
        let call = self.call_named(&format!("llvm.nvvm.read.ptx.sreg.{name}"), &[], &[Ty::I32])?;
        let (least, greatest) = register.bounds();
        let (kind, start, end) = (Attribute::get_named_enum_kind_id("range"), least.into(), u64::from(greatest) + 1);
        // SAFETY: the context is live, and each bound is the one word that 32 bits need.
        let range =
            unsafe { Attribute::new(LLVMCreateConstantRangeAttribute(self.context.raw(), kind, 32, &start, &end)) };
        call.add_attribute(AttributeLoc::Return, range);
        Ok(self.results(call)?[0])
    }

    /// Combines the three axes of a register.
    fn over_axes(&self, op: inkwell::values::InstructionOpcode, register: fn(u8) -> Register) -> Result<Value<'c>> {
        (1..3).try_fold(self.read(register(0))?, |all, axis| self.binary(op, all, self.read(register(axis))?))
    }

    fn arrivals(&self) -> Result<Value<'c>> {
        let half = |name| self.resize(self.intrinsic(name, &[], Ty::I32)?, false, Ty::I64);
        let high = self.binary_with(Shl, half("llvm.nvvm.read.ptx.sreg.envreg1")?, 32)?;
        let address = self.binary(Add, high, half("llvm.nvvm.read.ptx.sreg.envreg2")?)?.into_int_value();
        let workspace =
            self.builder.build_int_to_ptr(address, self.context.ptr_type(AddressSpace::from(GLOBAL)), "")?;
        self.offset_by(workspace.into(), ARRIVALS_OFFSET)
    }
}

impl Body<'_, '_> {
    /// The scheme of CUDA's cooperative groups, so that linked code can share the barrier. One thread of each block
    /// adds to a counter, in amounts whose sum flips its top bit, and waits for the flip.
    pub fn grid_sync(&mut self) -> Result<()> {
        let b = self.build;
        let fence = || b.call_named("llvm.nvvm.membar.gl", &[], &[]);
        let [done, passed, waiting, wait, arrive] =
            ["synced", "passed", "waiting", "wait", "arrive"].map(|name| b.block(name));
        let (done, passed, waiting, wait, arrive) = (done?, passed?, waiting?, wait?, arrive?);
        b.call_named("llvm.nvvm.barrier.cta.sync.all", &[b.i32(0)], &[])?;
        b.branch(b.compare_with(IntPredicate::EQ, b.over_axes(Or, Register::ThreadIdx)?, 0)?, arrive, done)?;
        let start = b.current()?;

        b.enter(arrive);
        let first = b.compare_with(IntPredicate::EQ, b.over_axes(Or, Register::BlockIdx)?, 0)?;
        let rest = b.binary(Sub, b.i32(0x8000_0001), b.over_axes(Mul, Register::GridDim)?)?;
        let arrivals = b.arrivals()?;
        fence()?;
        let before = b.atomic(Atomic::Add, arrivals, b.select(first, rest, b.i32(1))?);
        b.jump(wait)?;

        b.enter(wait);
        let changed = b.binary(Xor, before, b.load_volatile(Ty::I32, arrivals)?)?;
        b.branch(b.compare_with(IntPredicate::SLT, changed, 0)?, passed, waiting)?;

        let (no, yes) = (b.constant(Ty::I1, 0), b.constant(Ty::I1, 1));
        b.enter(waiting);
        b.branch(if self.unit.checked { self.running()? } else { yes }, wait, done)?;

        b.enter(passed);
        fence()?;
        b.jump(done)?;

        b.enter(done);
        if !self.unit.checked {
            return b.call_named("llvm.nvvm.barrier.cta.sync.all", &[b.i32(0)], &[]).map(drop);
        }
        let running = b.phi(Ty::I1, &[(yes, start), (yes, passed), (no, waiting)])?;
        self.exit_unless(b.intrinsic("llvm.nvvm.barrier.cta.red.and.all", &[b.i32(0), running], Ty::I1)?)
    }
}

//! Bounds checks, faults and cancellation. All the faults of a function share one block that writes the record.

use inkwell::IntPredicate::{EQ, NE, SLT, ULT};
use inkwell::basic_block::BasicBlock;
use inkwell::values::InstructionOpcode::{Add, And};

use super::build::{Value, Values};
use super::function::Body;
use super::{Result, internal};
use crate::fault::{CANCEL_OFFSET, MAX_RECURSION, MAX_VALUES, SITE_OFFSET, TAG_OFFSET, THREAD_OFFSET, VALUES_OFFSET};
use crate::ir::{Effect, Register, SiteId, Ty};

/// The turns of loops between two looks at the cancel flag.
const POLL_TURNS: u32 = 1024;
/// Recursion needs no loop to run for ever, so it looks at the flag at each depth that is a multiple of this.
const POLL_DEPTH: i64 = 8;

/// The two hidden parameters of a launch.
#[derive(Clone, Copy)]
pub(super) struct Status<'c> {
    pub address: Value<'c>,
    pub tag: Value<'c>,
}

/// A block that faults, and has no exit yet.
pub(super) struct Failure<'c> {
    block: BasicBlock<'c>,
    site: SiteId,
    values: Values<'c>,
}

impl<'c> Body<'_, 'c> {
    /// `arguments` are the index, the extent, and the further values that a fault shows.
    pub fn index(&mut self, site: Option<SiteId>, ty: Ty, arguments: &[Value<'c>]) -> Result<Value<'c>> {
        let (b, index, extent) = (self.build, arguments[0], arguments[1]);
        let Some(site) = site else {
            return b.select(b.compare_with(SLT, index, 0)?, b.binary(Add, index, extent)?, index);
        };
        let (start, valid, wrap) = (b.current()?, b.block("valid")?, self.cold_block("wrap"));
        b.expect(b.compare(ULT, index, extent)?, valid, wrap)?;
        // Only an index from `-extent` to -1 carries when the extent is added, and so gives less than the extent.
        b.enter(wrap);
        let wrapped = b.binary(Add, index, extent)?;
        let failure = self.failure(site, shown(arguments));
        b.branch(b.compare(ULT, wrapped, extent)?, valid, failure)?;
        b.enter(valid);
        b.phi(ty, &[(index, start), (wrapped, wrap)])
    }

    pub fn unsigned_index(&mut self, site: SiteId, arguments: &[Value<'c>]) -> Result<Value<'c>> {
        self.fault_unless(self.build.compare(ULT, arguments[0], arguments[1])?, site, shown(arguments))?;
        Ok(arguments[0])
    }

    pub fn poll(&mut self) -> Result<()> {
        let b = self.build;
        let counter = match self.turns {
            Some(counter) => counter,
            None => {
                // A callee counts afresh at each call, so it looks at once: else nested calls would multiply the wait.
                let first = b.i32(if self.is_entry { POLL_TURNS } else { 1 });
                let counter = self.allocate("turns", b.ty(Ty::I32), 4)?;
                self.prologue.build_store(counter.into_pointer_value(), first)?;
                *self.turns.insert(counter)
            }
        };
        let left = b.binary_with(Add, b.load(Ty::I32, counter, 4)?, -1)?;
        b.store(counter, left, 4)?;
        self.look_unless(b.compare_with(NE, left, 0)?, || b.store(counter, b.i32(POLL_TURNS), 4).map(drop))
    }

    pub fn descend(&mut self, site: SiteId) -> Result<()> {
        let b = self.build;
        self.fault_unless(b.compare(ULT, self.depth, b.i32(MAX_RECURSION))?, site, Values::new())?;
        self.depth = b.binary_with(Add, self.depth, 1)?;
        self.look_unless(b.compare_with(NE, b.binary_with(And, self.depth, POLL_DEPTH - 1)?, 0)?, || Ok(()))
    }

    /// Unless `skip` holds, runs `first` and then exits if the launch was cancelled.
    fn look_unless(&mut self, skip: Value<'c>, first: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.status.is_none() {
            return Ok(());
        }
        let b = self.build;
        let (next, look) = (b.block("polled")?, self.cold_block("poll"));
        b.expect(skip, next, look)?;
        b.enter(look);
        first()?;
        b.expect(self.running()?, next, self.exit_block())?;
        b.enter(next);
        Ok(())
    }

    /// Whether the cancel flag is clear.
    pub fn running(&self) -> Result<Value<'c>> {
        let (b, status) = (self.build, self.status.ok_or_else(|| internal("no status block to poll"))?);
        b.compare_with(EQ, b.load_volatile(Ty::I32, b.offset_by(status.address, CANCEL_OFFSET)?)?, 0)
    }

    pub fn exit_unless(&mut self, condition: Value<'c>) -> Result<()> {
        let next = self.build.block("running")?;
        self.build.expect(condition, next, self.exit_block())?;
        self.build.enter(next);
        Ok(())
    }

    pub fn fault_unless(&mut self, condition: Value<'c>, site: SiteId, values: Values<'c>) -> Result<()> {
        let next = self.build.block("valid")?;
        self.build.expect(condition, next, self.failure(site, values))?;
        self.build.enter(next);
        Ok(())
    }

    /// A block that faults.
    pub fn failure(&mut self, site: SiteId, mut values: Values<'c>) -> BasicBlock<'c> {
        if self.status.is_none() {
            return self.exit_block();
        }
        let block = self.cold_block("fault");
        values.truncate(MAX_VALUES);
        self.failures.push(Failure { block, site, values });
        block
    }

    fn exit_block(&mut self) -> BasicBlock<'c> {
        let block = self.exit.unwrap_or_else(|| self.cold_block("exit"));
        *self.exit.insert(block)
    }

    /// Writes the blocks that faults and cancellation lead to.
    pub fn finish_checks(&mut self) -> Result<()> {
        let failures = std::mem::take(&mut self.failures);
        if let Some(status) = self.status.filter(|_| !failures.is_empty()) {
            self.record(status, failures)?;
        }
        if let Some(exit) = self.exit {
            self.build.enter(exit);
            self.build.assembly("exit;", Effect::Memory, &[], &[])?;
            self.build.builder.build_unreachable()?;
        }
        Ok(())
    }

    fn record(&mut self, status: Status<'c>, mut failures: Vec<Failure<'c>>) -> Result<()> {
        let b = self.build;
        let (claim, write, exit) = (self.cold_block("claim"), self.cold_block("record"), self.exit_block());
        // A slot that only ever gets signed 32-bit values is widened once, at the end.
        let count = failures.iter().map(|failure| failure.values.len()).max().unwrap_or(0);
        let is_wide = |failure: &Failure<'c>, slot| {
            failure.values.get(slot).is_some_and(|v: &Value| v.get_type() != b.ty(Ty::I32))
        };
        let slot_type = |slot| if failures.iter().any(|failure| is_wide(failure, slot)) { Ty::I64 } else { Ty::I32 };
        let slots: Vec<Ty> = (0..count).map(slot_type).collect();
        for failure in &mut failures {
            b.enter(failure.block);
            let given = |(slot, &ty): (usize, &Ty)| match failure.values.get(slot) {
                Some(&value) => b.resize(value, true, ty),
                None => Ok(b.ty(ty).into_int_type().get_undef().into()),
            };
            failure.values = slots.iter().enumerate().map(given).collect::<Result<_>>()?;
            b.jump(claim)?;
        }

        b.enter(claim);
        let gather = |ty, value: &dyn Fn(&Failure<'c>) -> Value<'c>| {
            b.phi(ty, &failures.iter().map(|failure| (value(failure), failure.block)).collect::<Vec<_>>())
        };
        let site = gather(Ty::I32, &|failure| b.i32(failure.site.0 + 1))?;
        let values = slots.iter().enumerate().map(|(slot, &ty)| gather(ty, &|failure| failure.values[slot]));
        let values = values.collect::<Result<Values>>()?;
        let at = |offset| b.offset_by(status.address, offset);
        b.branch(b.compare_with(EQ, b.compare_and_swap(at(SITE_OFFSET)?, b.i32(0), site)?, 0)?, write, exit)?;

        b.enter(write);
        b.store(at(TAG_OFFSET)?, status.tag, 8)?;
        let registers = (0..3).map(Register::ThreadIdx).chain((0..3).map(Register::BlockIdx));
        for (word, register) in registers.enumerate() {
            b.store(at(THREAD_OFFSET + 4 * word)?, b.read(register)?, if word % 2 == 0 { 8 } else { 4 })?;
        }
        for (slot, &value) in values.iter().enumerate() {
            b.store(at(VALUES_OFFSET + 8 * slot)?, b.resize(value, true, Ty::I64)?, 8)?;
        }
        b.store(at(CANCEL_OFFSET)?, b.i32(1), 4)?.set_volatile(true).map_err(internal)?;
        b.jump(exit)
    }
}

/// What a failed index shows: itself, and the arguments after the extent.
fn shown<'c>(arguments: &[Value<'c>]) -> Values<'c> {
    arguments[..1].iter().chain(&arguments[2..]).copied().collect()
}

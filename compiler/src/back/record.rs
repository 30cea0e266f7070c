//! The cold paths of a function: a stub for each check that can fail, and one block that writes the fault record.

use std::fmt::Write;

use inkwell::basic_block::BasicBlock;

use super::Result;
use super::build::{Build, Value, Values};
use crate::fault::{CANCEL_OFFSET, MAX_VALUES, SITE_OFFSET, TAG_OFFSET, THREAD_OFFSET, VALUES_OFFSET};
use crate::ir::{Effect, SiteId, Ty};

/// The two hidden parameters of a launch.
#[derive(Clone, Copy)]
pub(super) struct Status<'c> {
    pub address: Value<'c>,
    pub tag: Value<'c>,
}

pub(super) struct Check<'c> {
    pub holds: Value<'c>,
    pub site: SiteId,
    /// I64, or signed I32.
    pub shown: Values<'c>,
}

/// An empty block that runs when one of its checks has failed.
pub(super) struct Stub<'c> {
    pub block: BasicBlock<'c>,
    pub checks: Vec<Check<'c>>,
}

impl<'c> Build<'_, 'c> {
    /// Fills the stubs and `writer`, which is left current and without an exit.
    pub fn record(&self, status: Status<'c>, stubs: &[Stub<'c>], writer: BasicBlock<'c>) -> Result<()> {
        let checks = || stubs.iter().flat_map(|stub| &stub.checks);
        // A slot that only ever gets 32-bit values is widened once, at the end.
        let is_wide = |slot| {
            checks().filter_map(|check| check.shown.get(slot)).any(|it: &Value| it.get_type() == self.ty(Ty::I64))
        };
        let count = checks().map(|check| check.shown.len()).max().unwrap_or(0).min(MAX_VALUES);
        let slots: Vec<Ty> = (0..count).map(|slot| if is_wide(slot) { Ty::I64 } else { Ty::I32 }).collect();
        let mut incoming = vec![Vec::with_capacity(stubs.len()); 1 + count];
        for stub in stubs {
            self.enter(stub.block);
            let site = self.of_first_failure(stub, Ty::I32, |check| Some(self.i32(check.site.0 + 1)))?;
            // LLVM would fold a stub that has no effect into its branch, and so move its work to the hot path.
            incoming[0].push((self.assembly("mov.b32 $0, $1;", Effect::Memory, &[site], &[Ty::I32])?[0], stub.block));
            for (slot, &ty) in slots.iter().enumerate() {
                let value = self.of_first_failure(stub, ty, |check| check.shown.get(slot).copied())?;
                incoming[1 + slot].push((value, stub.block));
            }
            self.jump(writer)?;
        }
        self.enter(writer);
        let mut operands = vec![status.address, status.tag];
        for (&ty, incoming) in [Ty::I32].iter().chain(&slots).zip(&incoming) {
            operands.push(self.phi(ty, incoming)?);
        }
        operands[3..].iter_mut().try_for_each(|value| self.resize(*value, true, Ty::I64).map(|wide| *value = wide))?;
        self.assembly(&writer_text(count), Effect::Memory, &operands, &[]).map(drop)
    }

    fn of_first_failure(
        &self,
        stub: &Stub<'c>,
        ty: Ty,
        of: impl Fn(&Check<'c>) -> Option<Value<'c>>,
    ) -> Result<Value<'c>> {
        let mut later = None;
        for (check, own) in stub.checks.iter().rev().filter_map(|check| Some((check, of(check)?))) {
            let own = self.resize(own, true, ty)?;
            later = Some(later.map_or(Ok(own), |later| self.select(check.holds, later, own))?);
        }
        Ok(later.unwrap_or_else(|| self.ty(ty).into_int_type().get_undef().into()))
    }
}

/// Takes the status block, the tag, the site and the values. As text it costs LLVM no time, and reads the thread's
/// index afresh, so that no register is kept for it.
fn writer_text(values: usize) -> String {
    let mut text = format!(
        "{{ // The first thread to fail writes the record.
\t.reg .pred late;
\t.reg .b32 low, high;
\tatom.global.cas.b32 low, [$0+{SITE_OFFSET}], 0, $2;
\tsetp.ne.b32 late, low, 0;
\t@late exit;
\tst.global.b64 [$0+{TAG_OFFSET}], $1;"
    );
    for (pair, [low, high]) in [["tid.x", "tid.y"], ["tid.z", "ctaid.x"], ["ctaid.y", "ctaid.z"]].iter().enumerate() {
        let offset = THREAD_OFFSET + 8 * pair;
        _ = write!(text, "\n\tmov.u32 low, %{low};\n\tmov.u32 high, %{high};");
        _ = write!(text, "\n\tst.global.v2.b32 [$0+{offset}], {{low, high}};");
    }
    for slot in 0..values {
        _ = write!(text, "\n\tst.global.b64 [$0+{}], ${};", VALUES_OFFSET + 8 * slot, 3 + slot);
    }
    text + &format!("\n\tst.volatile.global.b32 [$0+{CANCEL_OFFSET}], 1;\n\t}}")
}

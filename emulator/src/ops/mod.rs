//! The executable form: flat arrays of [`Op`], each of which names the function that runs it on 32 lanes.

pub mod access;
pub mod approximate;
pub mod atomic;
pub mod exchange;
pub mod flow;
pub mod fused;
pub mod half;
pub mod lanes;
mod printf;
pub mod rounding;
pub mod shape;
pub mod system;
mod vector;
pub mod whole;

use crate::run::Context;
pub use lanes::{Registers, Slot};

#[derive(Clone, Copy)]
pub struct Op {
    pub run: Handler,
    pub result: Slot,
    pub sources: [Slot; 4],
    /// What these two hold is up to the handler.
    pub small: u32,
    pub large: u64,
}

/// How many ops further on the next one lies.
pub type Step = isize;
pub const NEXT: Step = 1;
/// Back to the warp's scheduler, which finds the reason in [`Context::leave`].
pub const LEAVE: Step = isize::MIN;

/// Unsafe to call only because it may have been compiled for instructions that the processor lacks.
pub type Handler = unsafe fn(&Op, Registers, &mut Context<'_>) -> Step;

pub type ScalarFn = fn([u64; 4], u32) -> u64;

/// One handler, compiled for each instruction set.
#[derive(Clone, Copy)]
pub struct Handlers {
    pub portable: Handler,
    #[cfg(target_arch = "x86_64")]
    pub avx2: Handler,
}

/// The host instructions that a module runs with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstructionSet {
    /// AVX2 and the extensions that came with it, where the processor has them.
    Best,
    /// What every processor of this architecture has.
    Portable,
}

impl Handlers {
    /// For work that gains nothing from vector instructions.
    pub fn portable(handler: Handler) -> Self {
        Self {
            portable: handler,
            #[cfg(target_arch = "x86_64")]
            avx2: handler,
        }
    }

    pub fn pick(self, set: InstructionSet) -> Handler {
        match set {
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Best if has_avx2() => self.avx2,
            _ => self.portable,
        }
    }
}

#[cfg(target_arch = "x86_64")]
fn has_avx2() -> bool {
    use std::is_x86_feature_detected as has;
    has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt")
}

/// Compiles one body for each instruction set. In it, the constant `AVX2` says which.
macro_rules! handlers {
    (|$op:pat_param, $registers:pat_param, $cx:pat_param| $body:expr) => {{
        use $crate::ops::{Op, Registers, Step};
        use $crate::run::Context;
        #[inline(always)]
        fn body<const AVX2: bool>($op: &Op, $registers: Registers, $cx: &mut Context<'_>) -> Step {
            $body
        }
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
        fn avx2(op: &Op, registers: Registers, cx: &mut Context<'_>) -> Step {
            body::<true>(op, registers, cx)
        }
        $crate::ops::Handlers {
            portable: body::<false>,
            #[cfg(target_arch = "x86_64")]
            avx2,
        }
    }};
}
pub(crate) use handlers;

/// Runs ops from `start` until one leaves.
///
/// # Safety
/// `ops` must be a program's, with handlers picked for this processor, so that every step stays inside it.
#[inline]
pub unsafe fn execute(ops: &[Op], start: usize, registers: Registers, cx: &mut Context<'_>) {
    let mut at = ops.as_ptr().wrapping_add(start);
    macro_rules! step {
        () => {
            // SAFETY: the caller's promise.
            match unsafe { ((*at).run)(&*at, registers, cx) } {
                LEAVE => return,
                step => at = at.wrapping_offset(step),
            }
        };
    }
    // Several call sites give the processor more history to predict each target from.
    loop {
        step!();
        step!();
        step!();
    }
}

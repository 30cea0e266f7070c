//! Address arithmetic and integer comparisons, which the planner combines with their neighbours.

use super::Handlers;
use super::lanes::{for_type, lanewise};
use crate::ir::{Fusable, Test, Width};

/// Evaluates an expression with `T` and the function `holds` standing for a test.
macro_rules! for_test {
    ($test:expr, $width:expr, $body:expr) => {
        match ($test, $width) {
            (Test::Equal, Width::Narrow) => for_test!(@ u32 == $body),
            (Test::Equal, Width::Wide) => for_test!(@ u64 == $body),
            (Test::Less, Width::Narrow) => for_test!(@ i32 < $body),
            (Test::Less, Width::Wide) => for_test!(@ i64 < $body),
            (Test::Below, Width::Narrow) => for_test!(@ u32 < $body),
            (Test::Below, Width::Wide) => for_test!(@ u64 < $body),
        }
    };
    (@ $ty:ident $operator:tt $body:expr) => {{
        type T = $ty;
        #[inline(always)]
        fn holds(a: T, b: T) -> bool {
            a $operator b
        }
        $body
    }};
}
pub(super) use for_test;

/// The handlers, and their [`super::Op::small`]. `width` is the first source's.
pub fn select(fusable: Fusable, width: Width) -> (Handlers, u32) {
    macro_rules! widening {
        ($signed:expr, $body:expr) => {
            for_type!($signed, { true => i32, false => u32 }, $body)
        };
    }
    match fusable {
        Fusable::Add64 => (lanewise!(|a: u64, b: u64| -> u64 { a.wrapping_add(b) }), 0),
        Fusable::Widen { signed } => (widening!(signed, lanewise!(|a: T| -> i64 { i64::from(a) })), 0),
        Fusable::Scale { shift } => (lanewise!(|a: u64; shift| -> u64 { a.wrapping_shl(shift) }), shift),
        Fusable::WidenScale { signed, shift } => {
            (widening!(signed, lanewise!(|a: T; shift| -> i64 { i64::from(a).wrapping_shl(shift) })), shift)
        }
        Fusable::ScaleAdd { shift } => {
            (lanewise!(|a: u64, b: u64; shift| -> u64 { a.wrapping_shl(shift).wrapping_add(b) }), shift)
        }
        Fusable::WidenScaleAdd { signed, shift } => {
            let handlers = widening!(
                signed,
                lanewise!(|a: T, b: i64; shift| -> i64 { i64::from(a).wrapping_shl(shift).wrapping_add(b) })
            );
            (handlers, shift)
        }
        Fusable::Either => (lanewise!(|a: u32, b: u32| -> u32 { a | b }), 0),
        Fusable::Both => (lanewise!(|a: u32, b: u32| -> u32 { a & b }), 0),
        Fusable::Compare { test, negated } => {
            let handlers =
                for_test!(test, width, lanewise!(|a: T, b: T; flip| -> u32 { holds(a, b).to_word() ^ flip }));
            (handlers, u32::from(negated).wrapping_neg())
        }
    }
}

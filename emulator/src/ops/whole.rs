//! Whole numbers as doubles. The host has no vector instructions that divide integers or convert those of 64 bits,
//! but small ones can go this way.

/// Adding this leaves a small whole number in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;
const LIMIT: i64 = 1 << 51;

pub trait Integer: Copy {
    /// A double between these converts to this type, and is small.
    const LOW: f64;
    const HIGH: f64;

    fn is_small(self) -> bool;
    /// Of a small number.
    fn to_double(self) -> f64;
    /// Rounds a small number toward zero, and wraps it to this type.
    fn from_double(value: f64) -> Self;

    /// Of small numbers, with a divisor other than zero. It is exact: a quotient that is no whole number is too far
    /// from one to be rounded to it.
    #[inline(always)]
    fn quotient(self, divisor: Self) -> Self {
        Self::from_double(self.to_double() / divisor.to_double())
    }
}

macro_rules! integers {
    ($($ty:ty: $low:expr, $high:expr;)*) => {$(
        impl Integer for $ty {
            const LOW: f64 = $low as f64;
            const HIGH: f64 = $high as f64;

            #[inline(always)]
            fn is_small(self) -> bool {
                size_of::<$ty>() == 4 || (self as i64).wrapping_sub($low) as u64 >> i64::abs_diff($high, $low).ilog2() == 0
            }

            #[inline(always)]
            fn to_double(self) -> f64 {
                f64::from_bits(ROUNDER.to_bits().wrapping_add(self as u64)) - ROUNDER
            }

            #[inline(always)]
            fn from_double(value: f64) -> Self {
                (value.trunc() + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as $ty
            }
        }
    )*};
}
integers! {
    i32: -1i64 << 31, 1i64 << 31;
    u32: 0i64, 1i64 << 32;
    i64: -LIMIT, LIMIT;
    u64: 0i64, LIMIT;
}

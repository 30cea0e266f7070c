//! Operations on constants. Folding is part of the language: any expression of constants is a constant.

use super::{Binary, Cast, Compare, Ty, Unary};

pub(super) fn unary(op: Unary, ty: Ty, a: u64) -> Option<u64> {
    let sign = 1 << (ty.bits() - 1);
    let float = |f: fn(f64) -> f64| number(ty, f(ty.float(a)));
    Some(match op {
        Unary::Abs => ty.signed(a).unsigned_abs(),
        Unary::Popcount => a.count_ones().into(),
        Unary::LeadingZeros => (a.leading_zeros() - (64 - ty.bits())).into(),
        Unary::TrailingZeros => a.trailing_zeros().min(ty.bits()).into(),
        Unary::ReverseBits => a.reverse_bits() >> (64 - ty.bits()),
        Unary::FNeg => a ^ sign,
        Unary::FAbs => a & !sign,
        Unary::Sqrt => float(f64::sqrt)?,
        Unary::Floor => float(f64::floor)?,
        Unary::Ceil => float(f64::ceil)?,
        Unary::Trunc => float(f64::trunc)?,
        Unary::Rint => float(f64::round_ties_even)?,
    })
}

/// The bits above the type's width are left for the caller to clear.
pub(super) fn binary(op: Binary, ty: Ty, a: u64, b: u64) -> Option<u64> {
    let (x, y) = (i128::from(ty.signed(a)), i128::from(ty.signed(b)));
    let greatest = i128::from(ty.mask() >> 1);
    let count = (b as u32).min(ty.bits());
    // Float64 has enough digits that rounding its result again gives the narrower type's own.
    let float = |f: fn(f64, f64) -> f64| number(ty, f(ty.float(a), ty.float(b)));
    let floor_div = || x / y - i128::from(x % y != 0 && (x < 0) != (y < 0));
    Some(match op {
        Binary::Add | Binary::Advance => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::SSubSaturating => (x - y).clamp(-greatest - 1, greatest) as u64,
        Binary::USubSaturating => a.saturating_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::FloorDiv | Binary::FloorMod if y == 0 || floor_div() > greatest => 0,
        Binary::FloorDiv => floor_div() as u64,
        Binary::FloorMod => (x - floor_div() * y) as u64,
        Binary::UDiv => a.checked_div(b).unwrap_or(0),
        Binary::URem => a.checked_rem(b).unwrap_or(0),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => (u128::from(a) << count) as u64,
        Binary::LShr => (u128::from(a) >> count) as u64,
        Binary::AShr => (x >> count) as u64,
        Binary::SMin => x.min(y) as u64,
        Binary::SMax => x.max(y) as u64,
        Binary::UMin => a.min(b),
        Binary::UMax => a.max(b),
        Binary::FAdd => float(|a, b| a + b)?,
        Binary::FSub => float(|a, b| a - b)?,
        Binary::FMul => float(|a, b| a * b)?,
        Binary::FDiv => float(|a, b| a / b)?,
        // PTX orders -0 below +0, which Rust's `min` and `max` leave open.
        Binary::FMin => float(|a, b| {
            if a == b && a.is_sign_negative() {
                a
            } else if a == b {
                b
            } else {
                a.min(b)
            }
        })?,
        Binary::FMax => float(|a, b| {
            if a == b && a.is_sign_positive() {
                a
            } else if a == b {
                b
            } else {
                a.max(b)
            }
        })?,
        Binary::CopySign => a & ty.mask() >> 1 | b & !(ty.mask() >> 1),
    })
}

pub(super) fn compare(op: Compare, ty: Ty, a: u64, b: u64) -> bool {
    match op {
        Compare::Eq => a == b,
        Compare::Ne => a != b,
        Compare::SLt => ty.signed(a) < ty.signed(b),
        Compare::SLe => ty.signed(a) <= ty.signed(b),
        Compare::ULt => a < b,
        Compare::ULe => a <= b,
        Compare::FEq => ty.float(a) == ty.float(b),
        Compare::FNe => ty.float(a) != ty.float(b),
        Compare::FLt => ty.float(a) < ty.float(b),
        Compare::FLe => ty.float(a) <= ty.float(b),
    }
}

pub(super) fn cast(op: Cast, from: Ty, to: Ty, a: u64) -> Option<u64> {
    let from_integer =
        |value: i128| if to == Ty::F32 { (value as f32).to_bits().into() } else { to.round(value as f64) };
    let to_integer = |low: f64, high: f64| {
        let whole = from.float(a).trunc();
        (low..high).contains(&whole).then_some(whole as i128 as u64)
    };
    let half = 2f64.powi(to.bits() as i32 - 1);
    Some(match op {
        Cast::ZeroExtend | Cast::Truncate | Cast::Bits => a,
        Cast::SignExtend => from.signed(a) as u64,
        Cast::Resize => to.round(from.float(a)),
        Cast::FromSigned => from_integer(from.signed(a).into()),
        Cast::FromUnsigned => from_integer(a.into()),
        Cast::ToSigned => to_integer(-half, half)?,
        Cast::ToUnsigned => to_integer(0.0, 2.0 * half)?,
    })
}

/// The bits of a NaN differ between processors, so the device is left to make it.
fn number(ty: Ty, value: f64) -> Option<u64> {
    (!value.is_nan()).then(|| ty.round(value))
}

//! Conversions of `f16`, without branches, so that they vectorise.

/// What the device gives for any NaN.
pub const NAN: u16 = 0x7fff;
/// The difference of the two formats' exponent biases, in a single's exponent field.
const REBIAS: u32 = (127 - 15) << 23;
/// A single whose last bit is worth the smallest half.
const SUBNORMAL_BASE: f32 = 0.5;

#[inline(always)]
pub fn widen(half: u16) -> f32 {
    let (sign, magnitude) = (u32::from(half & 0x8000) << 16, u32::from(half & 0x7fff));
    let normal = (magnitude << 13) + if magnitude >= 0x7c00 { 2 * REBIAS } else { REBIAS };
    let subnormal = f32::from_bits(SUBNORMAL_BASE.to_bits() + magnitude) - SUBNORMAL_BASE;
    f32::from_bits(sign | if magnitude < 0x400 { subnormal.to_bits() } else { normal })
}

/// Rounds to nearest.
#[inline(always)]
pub fn narrow(single: f32) -> u32 {
    let (sign, magnitude) = (single.to_bits() >> 16 & 0x8000, single.abs().to_bits());
    let normal = ((magnitude + 0xfff + (magnitude >> 13 & 1)).wrapping_sub(REBIAS) >> 13).min(0x7c00);
    let subnormal = (single.abs() + SUBNORMAL_BASE).to_bits().wrapping_sub(SUBNORMAL_BASE.to_bits());
    let half = sign | if magnitude < REBIAS + (1 << 23) { subnormal } else { normal };
    if single.is_nan() { NAN.into() } else { half }
}

//! The `.approx` instructions. They stay within the ISA's error bounds, but need not match a GPU's last bit.

use std::f64::consts::LN_2;

/// Without branches or calls, so that it vectorises.
#[inline(always)]
pub fn exp2(x: f32) -> f32 {
    const TAYLOR: [f32; 8] = {
        let (mut terms, mut term, mut n) = ([1.0; 8], 1.0, 1);
        while n < terms.len() {
            term *= LN_2 / n as f64;
            terms[n] = term as f32;
            n += 1;
        }
        terms
    };
    // Adding this leaves the nearest integer in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let x = x.clamp(-152.0, 129.0);
    let shifted = x + ROUNDER;
    let whole = shifted.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32;
    let fraction = x - (shifted - ROUNDER);
    let mut power = TAYLOR[7];
    for n in (0..7).rev() {
        power = power.mul_add(fraction, TAYLOR[n]);
    }
    // In two steps, because the exponent may be beyond a normal number's.
    let scale = |exponent: i32| f32::from_bits((exponent.wrapping_add(127) as u32) << 23);
    power * scale(whole >> 1) * scale(whole.wrapping_sub(whole >> 1))
}

/// The double-precision forms with `.ftz` see and give only the upper 32 bits.
#[inline(always)]
pub fn coarse(a: f64) -> f64 {
    match a {
        _ if a.is_nan() => f64::from_bits(0x7fff_ffff << 32),
        _ if a.abs() < f64::MIN_POSITIVE => 0f64.copysign(a),
        _ => f64::from_bits(a.to_bits() >> 32 << 32),
    }
}

//! The `.approx` instructions. They stay within the ISA's error bounds, but need not match a GPU's last bit.
//!
//! They are written without branches or calls, so that they vectorise.

use std::f64::consts::{LN_2, TAU};

/// Adding this leaves the nearest integer in the low bits.
const ROUNDER: f32 = 12_582_912.0;

/// The first coefficients of the series of `exp(scale * x)`.
const fn exponential_series<const N: usize>(scale: f64) -> [f32; N] {
    let (mut terms, mut term, mut n) = ([1.0; N], 1.0, 1);
    while n < N {
        term *= scale / n as f64;
        terms[n] = term as f32;
        n += 1;
    }
    terms
}

/// `2^x` as a factor near 1 and an exponent.
#[inline(always)]
fn power_of_two(x: f32, lowest: f32, highest: f32) -> (f32, i32) {
    const C: [f32; 8] = exponential_series(LN_2);
    let x = if x < lowest { lowest } else { x };
    let x = if x > highest { highest } else { x };
    let shifted = x + ROUNDER;
    let f = x - (shifted - ROUNDER);
    let tail = C[7].mul_add(f, C[6]).mul_add(f, C[5]).mul_add(f, C[4]).mul_add(f, C[3]);
    (tail.mul_add(f, C[2]).mul_add(f, C[1]).mul_add(f, C[0]), shifted.to_bits().wrapping_sub(ROUNDER.to_bits()) as i32)
}

#[inline(always)]
fn scale(exponent: i32) -> f32 {
    f32::from_bits((exponent.wrapping_add(127) as u32) << 23)
}

#[inline(always)]
pub fn exp2(x: f32) -> f32 {
    let (factor, exponent) = power_of_two(x, -152.0, 129.0);
    // In two steps, because the exponent may be beyond a normal number's.
    factor * scale(exponent >> 1) * scale(exponent.wrapping_sub(exponent >> 1))
}

/// With `.ftz`, as `expf` uses it.
#[inline(always)]
pub fn exp2_flushed(x: f32) -> f32 {
    let (factor, exponent) = power_of_two(x, -126.0, 128.0);
    // Adding to the exponent's bits gives infinity at 128 and no sooner.
    let power = f32::from_bits(factor.to_bits().wrapping_add((exponent as u32) << 23));
    if x >= -126.0 {
        power
    } else if x.is_nan() {
        x
    } else {
        0.0
    }
}

/// Of a positive normal number.
#[inline(always)]
pub fn log2(x: f32) -> f32 {
    const C: f32 = (2.0 / LN_2) as f32;
    let exponent = x.to_bits().wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits()) as i32 >> 23;
    let near_one = f32::from_bits(x.to_bits().wrapping_sub((exponent as u32) << 23));
    let t = (near_one - 1.0) / (near_one + 1.0);
    let s = t * t;
    let series = (C / 9.0).mul_add(s, C / 7.0).mul_add(s, C / 5.0).mul_add(s, C / 3.0).mul_add(s, C);
    series.mul_add(t, exponent as f32)
}

/// The sine of `x` radians and `turns` of a circle more.
#[inline(always)]
pub fn sine(x: f32, turns: f64) -> f32 {
    const C: [f32; 14] = exponential_series(TAU);
    let angle = f64::from(x) * (1.0 / TAU) + turns;
    let angle = angle - angle.round_ties_even();
    let t = if angle.abs() > 0.25 { 0.5f64.copysign(angle) - angle } else { angle } as f32;
    let s = -t * t;
    let tail = C[13].mul_add(s, C[11]).mul_add(s, C[9]).mul_add(s, C[7]);
    let sine = tail.mul_add(s, C[5]).mul_add(s, C[3]).mul_add(s, C[1]) * t;
    if x == 0.0 && turns == 0.0 { x } else { sine }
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

//! Floating point in the rounding modes that the host's own instructions do not offer.

use std::cmp::Ordering;

use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::lanes::for_type;
use crate::syntax::Type;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Zero,
    Down,
    Up,
}

const FORMATS: [Type; 4] = [Type::F16, Type::BF16, Type::F32, Type::F64];

/// The mode that this module's scalar functions take.
pub fn mode(rounding: Rounding, format: Type) -> u32 {
    rounding as u32 | (FORMATS.iter().position(|&known| known == format).unwrap_or(0) as u32) << 2
}

fn round(mode: u32) -> Round {
    [Round::NearestTiesToEven, Round::TowardZero, Round::TowardNegative, Round::TowardPositive][mode as usize & 3]
}

macro_rules! in_format {
    ($mode:expr, $body:expr) => {
        for_type!($mode >> 2 & 3, { 0 => Half, 1 => BFloat, 2 => Single, _ => Double }, bits::<T>($body.value))
    };
}

fn read<T: Float>(bits: u64) -> T {
    T::from_bits(u128::from(bits) & ((1 << T::BITS) - 1))
}

/// Narrower than 64 bits, a NaN is the device's own: all ones but the sign.
fn bits<T: Float>(value: T) -> u64 {
    if value.is_nan() && T::BITS < 64 { (1 << (T::BITS - 1)) - 1 } else { value.to_bits() as u64 }
}

pub fn add([a, b, ..]: [u64; 4], mode: u32) -> u64 {
    in_format!(mode, read::<T>(a).add_r(read(b), round(mode)))
}

pub fn multiply([a, b, ..]: [u64; 4], mode: u32) -> u64 {
    in_format!(mode, read::<T>(a).mul_r(read(b), round(mode)))
}

pub fn divide([a, b, ..]: [u64; 4], mode: u32) -> u64 {
    in_format!(mode, read::<T>(a).div_r(read(b), round(mode)))
}

pub fn multiply_add([a, b, c, _]: [u64; 4], mode: u32) -> u64 {
    in_format!(mode, read::<T>(a).mul_add_r(read(b), read(c), round(mode)))
}

pub fn from_double([a, ..]: [u64; 4], mode: u32) -> u64 {
    in_format!(mode, FloatConvert::<T>::convert_r(read::<Double>(a), round(mode), &mut false))
}

pub fn from_signed([a, ..]: [u64; 4], mode: u32) -> u64 {
    in_format!(mode, from_integer::<T>((a as i64).into(), mode))
}

pub fn from_unsigned([a, ..]: [u64; 4], mode: u32) -> u64 {
    in_format!(mode, from_integer::<T>(a.into(), mode))
}

fn from_integer<T: Float>(value: i128, mode: u32) -> rustc_apfloat::StatusAnd<T> {
    T::from_i128_r(value, round(mode))
}

/// Of a double. Rounding a single's root this way, and then again to single, is exact too.
pub fn square_root([a, ..]: [u64; 4], mode: u32) -> u64 {
    let root = f64::from_bits(a).sqrt();
    let exact = |bits| FloatConvert::<Quad>::convert(read::<Double>(bits), &mut false).value;
    let square = (exact(root.to_bits()) * exact(root.to_bits())).value;
    match (square.partial_cmp(&exact(a)), round(mode)) {
        (Some(Ordering::Greater), Round::TowardZero | Round::TowardNegative) => root.next_down(),
        (Some(Ordering::Less), Round::TowardPositive) => root.next_up(),
        _ => root,
    }
    .to_bits()
}

/// Whether [`multiply_add_down`] applies: the result is so near `c` that their difference is exact, and the product
/// is not so small that its error could vanish. In `expf`, which is built on `fma.rm.f32`, that always holds.
#[inline(always)]
pub fn stays_near(a: f32, b: f32, c: f32) -> bool {
    let product = (a * b).abs();
    (product < 0.25 * c.abs()) & (c.abs() < 1e30) & ((product > 1e-20) | (a == 0.0))
}

#[inline(always)]
pub fn multiply_add_down(a: f32, b: f32, c: f32) -> f32 {
    let nearest = a.mul_add(b, c);
    let too_high = a.mul_add(b, c - nearest) < 0.0;
    let up = (nearest.to_bits() as i32 >> 31 | 1) as u32;
    f32::from_bits(nearest.to_bits().wrapping_sub(if too_high { up } else { 0 }))
}

/// `fma.rm.f32` of any values.
pub fn multiply_add_down_exactly(a: f32, b: f32, c: f32) -> f32 {
    // Negated, it rounds up, where a zero sum has the sign that it has when rounding to nearest.
    let (product, addend) = (-f64::from(a) * f64::from(b), -f64::from(c));
    let sum = product + addend;
    let part = sum - product;
    let error = (product - (sum - part)) + (addend - part);
    let nearest = sum as f32;
    let too_low = (sum - f64::from(nearest)) + error > 0.0;
    let up = (nearest.to_bits() as i32 >> 31 | 1) as u32;
    -f32::from_bits(nearest.to_bits().wrapping_add(if too_low { up } else { 0 }))
}

/// `a * b + c` of halves, rounded to odd, so that rounding it again to half precision gives the fused result.
#[inline(always)]
pub fn multiply_add_odd(a: f32, b: f32, c: f32) -> f32 {
    let product = a * b;
    let sum = product + c;
    let part = sum - product;
    let error = (product - (sum - part)) + (c - part);
    let (inexact, inward) = (u32::from(error.abs() > 0.0), (error.to_bits() ^ sum.to_bits()) >> 31);
    f32::from_bits(sum.to_bits().wrapping_sub(inward & inexact) | inexact)
}

#[inline(always)]
pub fn flush(a: f32) -> f32 {
    if a.abs() < f32::MIN_POSITIVE { 0f32.copysign(a) } else { a }
}

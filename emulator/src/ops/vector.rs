//! Eight 32-bit lanes, for the few handlers that mix lanes. The compiler does not vectorise those well by itself.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;
#[cfg(target_arch = "x86_64")]
use std::mem::transmute;

use super::lanes::{CHUNK, CHUNKS, chunk_of, is_zero};

/// `AVX2` may be true only in handlers that are picked where the processor has it.
#[derive(Clone, Copy)]
pub struct Vector<const AVX2: bool>(pub [u32; CHUNK]);

/// Evaluates intrinsics, in which the names stand for their vectors, or else a portable expression.
macro_rules! either {
    ([$($name:ident),*] $intrinsics:expr, $portable:expr) => {{
        #[cfg(target_arch = "x86_64")]
        if AVX2 {
            // SAFETY: the processor has AVX2, and the vectors' types differ in nothing but name.
            return unsafe {
                $(let $name = transmute::<[u32; CHUNK], __m256i>($name);)*
                Self(transmute::<__m256i, [u32; CHUNK]>($intrinsics))
            };
        }
        Self($portable)
    }};
}

macro_rules! binary {
    ($($name:ident: $intrinsic:ident, $function:expr;)*) => {$(
        #[inline(always)]
        pub fn $name(self, other: Self) -> Self {
            let (a, b) = (self.0, other.0);
            either!([a, b] $intrinsic(a, b), chunk_of!(|lane| $function(a[lane], b[lane])))
        }
    )*};
}

impl<const AVX2: bool> Vector<AVX2> {
    pub const LANE_NUMBERS: Self = Self([0, 1, 2, 3, 4, 5, 6, 7]);

    binary! {

        minus: _mm256_sub_epi32, u32::wrapping_sub;
        times: _mm256_mullo_epi32, u32::wrapping_mul;
        min: _mm256_min_epu32, u32::min;
        max: _mm256_max_epu32, u32::max;
        or: _mm256_or_si256, std::ops::BitOr::bitor;
        xor: _mm256_xor_si256, std::ops::BitXor::bitxor;
    }

    #[inline(always)]
    pub fn splat(value: u32) -> Self {
        either!([] _mm256_set1_epi32(value as i32), [value; CHUNK])
    }

    /// One half of each of eight 64-bit lanes.
    #[inline(always)]
    pub fn halves<const UPPER: bool>(lanes: [u64; CHUNK]) -> Self {
        either!(
            [] {
                let [a, b] = transmute::<[u64; CHUNK], [__m256; 2]>(lanes);
                let picked = if UPPER { _mm256_shuffle_ps::<0xdd>(a, b) } else { _mm256_shuffle_ps::<0x88>(a, b) };
                _mm256_permute4x64_epi64::<0xd8>(_mm256_castps_si256(picked))
            },
            chunk_of!(|lane| (lanes[lane] >> (32 * u32::from(UPPER))) as u32)
        )
    }

    /// The lanes that the low three bits of `from` name.
    #[inline(always)]
    pub fn permute(self, from: Self) -> Self {
        let (a, from) = (self.0, from.0);
        either!([a, from] _mm256_permutevar8x32_epi32(a, from), chunk_of!(|lane| a[from[lane] as usize % CHUNK]))
    }

    /// The lanes of a whole register that the low five bits of `from` name.
    #[inline(always)]
    pub fn look_up(table: [Self; CHUNKS], from: Self) -> Self {
        let lower = table[0].permute(from).unless::<28>(from, table[1].permute(from));
        let upper = table[2].permute(from).unless::<28>(from, table[3].permute(from));
        lower.unless::<27>(from, upper)
    }

    /// Takes `other` in the lanes whose flag, shifted left, has the sign bit.
    #[inline(always)]
    fn unless<const SHIFT: i32>(self, flags: Self, other: Self) -> Self {
        let (a, flags, b) = (self.0, flags.0, other.0);
        either!(
            [a, flags, b] {
                let flags = _mm256_castsi256_ps(_mm256_slli_epi32::<SHIFT>(flags));
                _mm256_castps_si256(_mm256_blendv_ps(_mm256_castsi256_ps(a), _mm256_castsi256_ps(b), flags))
            },
            chunk_of!(|lane| if flags[lane] << SHIFT >> 31 == 0 { a[lane] } else { b[lane] })
        )
    }

    #[inline(always)]
    pub fn is_zero(self) -> bool {
        is_zero::<_, AVX2>(self.0)
    }
}

/// Combines all the lanes of four vectors by a method, and leaves the outcome in each lane of one.
macro_rules! reduce {
    ($vectors:expr, $method:ident) => {{
        let [a, b, c, d] = $vectors;
        let mut all = a.$method(b).$method(c.$method(d));
        for distance in [4, 2, 1] {
            all = all.$method(all.permute(Vector::LANE_NUMBERS.xor(Vector::splat(distance))));
        }
        all
    }};
}
pub(super) use reduce;

/// Builds the four vectors of a register from an expression of their number.
macro_rules! vectors_of {
    (|$chunk:ident| $value:expr) => {
        vectors_of!(|$chunk| $value, 0 1 2 3)
    };
    (|$chunk:ident| $value:expr, $($number:literal)*) => {
        [$({
            let $chunk: usize = $number;
            $value
        }),*]
    };
}
pub(super) use vectors_of;

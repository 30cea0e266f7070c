//! The input of the views of arrays: numbers in C order, in this machine's byte order.

use std::fmt;

use half::f16;
use itertools::Itertools;

use crate::number;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
    C64,
    C128,
}

const ELEMENTS: [(Element, &str, usize); 14] = [
    (Element::Bool, "bool", 1),
    (Element::I8, "int8", 1),
    (Element::I16, "int16", 2),
    (Element::I32, "int32", 4),
    (Element::I64, "int64", 8),
    (Element::U8, "uint8", 1),
    (Element::U16, "uint16", 2),
    (Element::U32, "uint32", 4),
    (Element::U64, "uint64", 8),
    (Element::F16, "float16", 2),
    (Element::F32, "float32", 4),
    (Element::F64, "float64", 8),
    (Element::C64, "complex64", 8),
    (Element::C128, "complex128", 16),
];

impl Element {
    /// By NumPy's name for it.
    pub fn named(name: &str) -> Option<Element> {
        ELEMENTS.iter().find(|entry| entry.1 == name).map(|entry| entry.0)
    }

    pub(crate) fn name(self) -> &'static str {
        ELEMENTS[self as usize].1
    }

    pub(crate) fn is_complex(self) -> bool {
        matches!(self, Element::C64 | Element::C128)
    }

    pub(crate) fn is_whole(self) -> bool {
        !self.is_complex() && !matches!(self, Element::F16 | Element::F32 | Element::F64)
    }
}

/// An element, exactly.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Scalar {
    Whole(i128),
    Real(f64),
    Complex(f64, f64),
}

impl Scalar {
    pub fn parts(self) -> (f64, f64) {
        match self {
            // Converting 128 bits is slow, and only differences of 64-bit integers need it.
            Scalar::Whole(value) => (i64::try_from(value).map_or_else(|_| value as f64, |value| value as f64), 0.0),
            Scalar::Real(value) => (value, 0.0),
            Scalar::Complex(real, imaginary) => (real, imaginary),
        }
    }

    /// Itself if it is real, and else its magnitude.
    pub fn value(self) -> f64 {
        match self {
            Scalar::Complex(real, imaginary) if real.is_nan() || imaginary.is_nan() => f64::NAN,
            Scalar::Complex(real, imaginary) => real.hypot(imaginary),
            _ => self.parts().0,
        }
    }
}

impl fmt::Display for Scalar {
    /// The precision is the number of significant digits.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let general = |value| number::general(value, f.precision().unwrap_or(6));
        let text = match *self {
            Scalar::Whole(value) => value.to_string(),
            Scalar::Real(value) => general(value),
            Scalar::Complex(real, imaginary) => {
                format!("{}{}{}j", general(real), if imaginary < 0.0 { "-" } else { "+" }, general(imaginary.abs()))
            }
        };
        f.write_str(&text)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Array<'a> {
    pub(crate) element: Element,
    pub(crate) shape: &'a [usize],
    bytes: &'a [u8],
}

impl<'a> Array<'a> {
    /// `None` unless `bytes` is exactly the elements of `shape`.
    pub fn new(element: Element, shape: &'a [usize], bytes: &'a [u8]) -> Option<Array<'a>> {
        let size = shape.iter().try_fold(ELEMENTS[element as usize].2, |size, &extent| size.checked_mul(extent));
        (size == Some(bytes.len())).then_some(Array { element, shape, bytes })
    }

    pub(crate) fn size(&self) -> usize {
        self.shape.iter().product()
    }

    fn read<const N: usize>(&self, at: usize) -> [u8; N] {
        self.bytes.as_chunks().0[at]
    }

    pub(crate) fn get(&self, at: usize) -> Scalar {
        let single = |at| f64::from(f32::from_ne_bytes(self.read(at)));
        let double = |at| f64::from_ne_bytes(self.read(at));
        match self.element {
            Element::Bool => Scalar::Whole((self.bytes[at] != 0).into()),
            Element::I8 => Scalar::Whole(i8::from_ne_bytes(self.read(at)).into()),
            Element::I16 => Scalar::Whole(i16::from_ne_bytes(self.read(at)).into()),
            Element::I32 => Scalar::Whole(i32::from_ne_bytes(self.read(at)).into()),
            Element::I64 => Scalar::Whole(i64::from_ne_bytes(self.read(at)).into()),
            Element::U8 => Scalar::Whole(self.bytes[at].into()),
            Element::U16 => Scalar::Whole(u16::from_ne_bytes(self.read(at)).into()),
            Element::U32 => Scalar::Whole(u32::from_ne_bytes(self.read(at)).into()),
            Element::U64 => Scalar::Whole(u64::from_ne_bytes(self.read(at)).into()),
            Element::F16 => Scalar::Real(f16::from_ne_bytes(self.read(at)).into()),
            Element::F32 => Scalar::Real(single(at)),
            Element::F64 => Scalar::Real(double(at)),
            Element::C64 => Scalar::Complex(single(2 * at), single(2 * at + 1)),
            Element::C128 => Scalar::Complex(double(2 * at), double(2 * at + 1)),
        }
    }
}

/// `[3, 4]`, for a position in C order.
pub(crate) fn index_text(shape: &[usize], mut at: usize) -> String {
    let mut index = vec![0; shape.len()];
    for (slot, &extent) in index.iter_mut().zip(shape).rev() {
        (at, *slot) = (at / extent, at % extent);
    }
    if index.is_empty() { "[()]".into() } else { format!("{index:?}") }
}

/// As Python prints a tuple.
pub(crate) fn shape_text(shape: &[usize]) -> String {
    format!("({}{})", shape.iter().format(", "), if shape.len() == 1 { "," } else { "" })
}

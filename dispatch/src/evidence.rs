//! What the arguments of one launch prove, so that the compiler may leave out code that they could never need.

use std::ops::Range;

use smallvec::SmallVec;
use warpbook_compiler::Facts;

use crate::Array;

pub(crate) struct Evidence {
    facts: Facts,
    /// The bytes of each array and record, from its first to its last.
    extents: SmallVec<[Range<u64>; 16]>,
}

impl Evidence {
    pub fn new() -> Evidence {
        Evidence { facts: Facts::ALL, extents: SmallVec::new() }
    }

    pub fn array(&mut self, array: &Array) {
        let size = array.element_size();
        let is_small = |(extent, stride): (&i64, &i64)| {
            extent.cast_unsigned().saturating_mul(size).max(stride.unsigned_abs()) <= Facts::MAX_BYTES
        };
        self.facts.small &= array.shape.iter().zip(&array.strides).all(is_small);
        self.facts.aligned &= array.address.is_multiple_of(Facts::ALIGNMENT);
        if let Some(bytes) = array.bytes() {
            self.facts.small &= bytes.end - bytes.start <= Facts::MAX_BYTES;
            self.memory(bytes);
        }
    }

    pub fn memory(&mut self, bytes: Range<u64>) {
        self.facts.disjoint &= self.extents.iter().all(|other| other.end <= bytes.start || bytes.end <= other.start);
        self.extents.push(bytes);
    }

    /// An address that may lead anywhere.
    pub fn pointer(&mut self) {
        self.facts.disjoint = false;
    }

    /// A 64-bit integer, by its bits.
    pub fn integer(&mut self, bits: u64) {
        self.facts.natural &= bits <= Facts::MAX_INTEGER;
    }

    pub fn facts(&self) -> Facts {
        self.facts
    }
}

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
        let size = array.ty.element.storage().map_or(1, |(size, _)| size);
        let (mut below, mut above, mut largest) = (0u64, size, 0);
        for (&extent, &stride) in array.shape.iter().zip(&array.strides) {
            let (extent, step) = (extent.cast_unsigned(), stride.unsigned_abs());
            let side = if stride < 0 { &mut below } else { &mut above };
            *side = side.saturating_add(extent.saturating_sub(1).saturating_mul(step));
            largest = largest.max(step).max(extent.saturating_mul(size));
        }
        self.facts.small &= largest.max(below.saturating_add(above)) <= Facts::MAX_BYTES;
        self.facts.aligned &= array.address.is_multiple_of(Facts::ALIGNMENT);
        if !array.shape.contains(&0) {
            self.memory(array.address.saturating_sub(below)..array.address.saturating_add(above));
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

//! What a launch proves about its arguments, so that its code may be shorter. Results are the same either way.

/// Each is a promise about every launch of the code that is generated with it. The default promises nothing.
///
/// "Array" and "integer" mean an argument, or an item of a tuple or optional argument, at any depth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Facts {
    /// The grid has at most [`Facts::MAX_BLOCKS`] blocks along x. In each array, none of these is more than
    /// [`Facts::MAX_BYTES`]: an extent times the size of an element, the size of a stride, and the distance from the
    /// first byte to the last. Most index arithmetic then fits in 32 bits.
    pub small: bool,
    /// Each int64 and uint64 is from 0 to [`Facts::MAX_INTEGER`].
    pub natural: bool,
    /// No two arrays or records have a byte between their first and last in common, and no argument is a raw pointer.
    pub disjoint: bool,
    /// The address of each array is a multiple of [`Facts::ALIGNMENT`].
    pub aligned: bool,
}

impl Facts {
    pub const ALL: Facts = Facts { small: true, natural: true, disjoint: true, aligned: true };
    pub const MAX_BLOCKS: u32 = 1 << 20;
    /// The room that this leaves below 2^31 lets a small constant be split from an index.
    pub const MAX_BYTES: u64 = (1 << 31) - (1 << 20);
    pub const MAX_INTEGER: u64 = 1 << 30;
    pub const ALIGNMENT: u64 = 16;

    /// What both promise.
    pub fn and(self, other: Facts) -> Facts {
        Facts {
            small: self.small && other.small,
            natural: self.natural && other.natural,
            disjoint: self.disjoint && other.disjoint,
            aligned: self.aligned && other.aligned,
        }
    }
}

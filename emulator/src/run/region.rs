//! What an access site remembers of the memory that it last touched, in terms of its own index.

use std::ptr;

use crate::error::Space;
use crate::ir::Access;
use crate::ops::shape::Shape;

/// One allocation, or all of a block's memory in another space.
#[derive(Clone, Copy)]
pub struct Area {
    pub space: Space,
    /// Its address in that space.
    pub start: u64,
    pub host: *mut u8,
    pub bytes: usize,
    /// Only local memory has one: each thread has its own bytes at the same address.
    pub thread_stride: usize,
}

/// The indexes with which a site stays inside an area, and aligned.
#[derive(Clone, Copy)]
pub struct Region {
    low: i64,
    high: i64,
    /// One of them, and the bits in which no other may differ from it.
    anchor: i64,
    fixed_bits: i64,
    /// Where index 0 would lie.
    origin: *mut u8,
    pub scale: i64,
    /// The steps at which lanes touch neighbouring elements, and the same one.
    pub consecutive: i64,
    pub uniform: i64,
    pub area: Area,
}

/// A step that no shape has.
const NEVER: i64 = i64::MAX;

impl Region {
    pub const EMPTY: Region = Region {
        low: 1,
        high: 0,
        anchor: 0,
        fixed_bits: 0,
        origin: ptr::null_mut(),
        scale: 0,
        consecutive: NEVER,
        uniform: NEVER,
        area: Area { space: Space::Generic, start: 0, host: ptr::null_mut(), bytes: 0, thread_stride: 0 },
    };

    /// Around an index whose element has been checked, and lies at `offset` in the area.
    pub fn around(index: i64, offset: usize, area: Area, access: &Access) -> Self {
        let (shift, bytes, own_bytes) = (access.address.shift, access.bytes as usize, area.thread_stride != 0);
        Region {
            low: index.saturating_sub((offset >> shift) as i64),
            high: index.saturating_add(((area.bytes - bytes - offset) >> shift) as i64),
            anchor: index,
            fixed_bits: (i64::from(access.alignment()) - 1) >> shift,
            origin: area.host.wrapping_add(offset).wrapping_sub((index << shift) as usize),
            scale: 1 << shift,
            consecutive: if own_bytes || bytes >> shift == 0 { NEVER } else { (bytes >> shift) as i64 },
            uniform: if own_bytes { NEVER } else { 0 },
            area,
        }
    }

    #[inline(always)]
    pub fn contains(&self, index: i64) -> bool {
        index >= self.low && index <= self.high && (index ^ self.anchor) & self.fixed_bits == 0
    }

    #[inline(always)]
    pub fn holds(&self, shape: &Shape) -> bool {
        shape.lowest >= self.low
            && shape.highest <= self.high
            && (shape.lowest ^ self.anchor | shape.spacing) & self.fixed_bits == 0
    }

    /// In local memory, that of the block's first thread.
    #[inline(always)]
    pub fn host(&self, index: i64) -> *mut u8 {
        self.origin.wrapping_offset(index.wrapping_mul(self.scale) as isize)
    }

    /// In bytes from the start of the area.
    #[inline(always)]
    pub fn offset(&self, index: i64) -> usize {
        self.host(index).addr().wrapping_sub(self.area.host.addr())
    }
}

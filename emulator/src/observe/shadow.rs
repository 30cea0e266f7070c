//! What the watcher remembers of each element that has been touched.

use rustc_hash::FxHashMap;

use super::order::Time;

/// Allocations are aligned to this, so a page belongs to one.
pub const PAGE_BYTES: u64 = 256;

/// One access. Time 0 means none.
#[derive(Clone, Copy, Default)]
pub struct Stamp {
    pub thread: u32,
    pub time: Time,
    pub site: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Cell {
    /// The last plain write, and a digest of its value.
    pub write: Stamp,
    pub value: u32,
    /// Reads and atomics since then: an early one that nothing later is ordered after, and the latest of another thread.
    pub others: [Stamp; 2],
}

/// Its cells are as large as the smallest access to it.
pub struct Page {
    pub shift: u32,
    pub cells: Vec<Cell>,
    /// A bit for each byte that nothing has written.
    pub unwritten: [u64; PAGE_BYTES as usize / 64],
}

impl Page {
    #[inline]
    pub fn refine(&mut self, shift: u32) {
        if self.cells.is_empty() {
            (self.shift, self.cells) = (shift, vec![Cell::default(); (PAGE_BYTES >> shift) as usize]);
        } else if shift < self.shift {
            let copies = 1 << (self.shift - shift);
            (self.shift, self.cells) =
                (shift, self.cells.iter().flat_map(|&cell| std::iter::repeat_n(cell, copies)).collect());
        }
    }
}

#[derive(Default)]
pub struct Shadow {
    pub pages: FxHashMap<u64, Page>,
}

impl Shadow {
    /// `unwritten` says what a new page starts with.
    #[inline]
    pub fn page(&mut self, number: u64, unwritten: impl FnOnce() -> [u64; 4]) -> &mut Page {
        self.pages.entry(number).or_insert_with(|| Page { shift: 0, cells: Vec::new(), unwritten: unwritten() })
    }
}

//! What an op can reach besides its registers: the running group, and the memory of its block.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use super::Grid;
use crate::error::{AccessKind, Fault, FaultKind, Space, Thread};
use crate::ir::{BlockId, LOCAL_WINDOW, PARAMETER_WINDOW, SHARED_WINDOW, SiteId, window_of};
use crate::memory::Allocation;
use crate::observe::{Observer, Watcher};
use crate::ops::lanes::LANES;
use crate::ops::{LEAVE, Step};
use crate::plan::Program;

/// About how many ops a warp runs in loops before the next has its turn.
const FUEL: i32 = 1 << 15;
/// Two polls this few ops apart that see the same value are a thread waiting.
const SPIN_SPAN: i32 = 256;

/// Why ops stopped running.
#[derive(Clone, Copy)]
pub enum Leave {
    Goto(BlockId),
    Split { from: BlockId, taken: u32, then: BlockId, otherwise: BlockId },
    End(BlockId),
    Fault,
}

/// Addresses that one access site may use.
#[derive(Clone, Copy)]
pub struct Region {
    start: u64,
    /// An element may start at any offset below this.
    limit: u64,
    host: *mut u8,
    /// Address bits that must be zero.
    pub misalignment: u64,
    /// Only local memory has one: each thread has its own bytes at the same address.
    pub thread_stride: usize,
}

impl Region {
    const EMPTY: Region = Region { start: 0, limit: 0, host: ptr::null_mut(), misalignment: 0, thread_stride: 0 };

    /// The host address of an element, if that and one `further` on are both inside.
    #[inline(always)]
    pub fn span(&self, address: u64, further: u64) -> Option<*mut u8> {
        let offset = address.wrapping_sub(self.start);
        let inside = offset < self.limit.saturating_sub(further) && address & self.misalignment == 0;
        inside.then_some(self.host.wrapping_add(offset as usize))
    }
}

pub struct Context<'a> {
    /// The lanes that are running.
    pub mask: u32,
    /// The block that the next group waits at. Reaching or passing it is for the scheduler to do.
    pub horizon: BlockId,
    pub fuel: i32,
    pub leave: Leave,
    pub fault: Option<Box<Fault>>,
    /// Whether the fuel went on waiting for another thread.
    pub spinning: bool,
    pub warp: u32,
    pub block: [u32; 3],
    pub block_number: u64,
    pub program: &'a Program,
    pub grid: &'a Grid<'a>,
    pub observer: Option<&'a RefCell<Observer>>,
    regions: Vec<Region>,
    polled: Vec<u64>,
    fuel_at_poll: i32,
    shared: Vec<Cell<u64>>,
    local: Vec<u64>,
    local_words: usize,
    /// Sorted by address, each with whether it has been marked as written.
    held: Vec<(Arc<Allocation>, bool)>,
}

impl<'a> Context<'a> {
    pub fn new(grid: &'a Grid<'a>, program: &'a Program, observer: Option<&'a RefCell<Observer>>) -> Self {
        let local_words = (grid.layout.local_bytes as usize).div_ceil(8);
        Self {
            mask: u32::MAX,
            horizon: BlockId::MAX,
            fuel: FUEL,
            leave: Leave::Fault,
            fault: None,
            spinning: false,
            warp: 0,
            block: [0; 3],
            block_number: 0,
            program,
            grid,
            observer,
            regions: vec![Region::EMPTY; program.accesses.len()],
            polled: vec![0; program.accesses.len()],
            fuel_at_poll: i32::MAX,
            shared: vec![Cell::new(0); grid.shared_bytes.div_ceil(8)],
            local: vec![0; local_words * grid.block_threads],
            local_words,
            held: Vec::new(),
        }
    }

    pub fn start_block(&mut self, number: u64) {
        (self.block_number, self.block) = (number, self.grid.block_index(number));
        self.shared.iter().for_each(|word| word.set(0));
    }

    #[inline]
    pub fn tell_watcher(&self, tell: impl FnOnce(&mut Watcher)) {
        if let Some(observer) = self.observer {
            observer.borrow_mut().watcher.as_mut().map(tell);
        }
    }

    pub fn refuel(&mut self) {
        (self.fuel, self.fuel_at_poll, self.spinning) = (FUEL, i32::MAX, false);
    }

    #[inline(always)]
    pub fn stop(&mut self, leave: Leave) -> Step {
        self.leave = leave;
        LEAVE
    }

    #[inline(always)]
    pub fn first_thread(&self) -> usize {
        self.warp as usize * LANES
    }

    pub fn thread(&self, lane: usize) -> Thread {
        Thread { block: self.block, thread: self.grid.thread_index(self.first_thread() + lane) }
    }

    #[cold]
    pub fn fail(&mut self, kind: FaultKind, site: SiteId, lane: usize) -> Step {
        self.fault = Some(Box::new(Fault { kind, thread: self.thread(lane), location: self.grid.code.locate(site) }));
        self.stop(Leave::Fault)
    }

    pub fn note_poll(&mut self, site: u32, value: u64) {
        let same = std::mem::replace(&mut self.polled[site as usize], value) == value;
        if same && (1..SPIN_SPAN).contains(&self.fuel_at_poll.saturating_sub(self.fuel)) {
            self.spin();
        }
        self.fuel_at_poll = self.fuel;
    }

    pub fn spin(&mut self) {
        (self.fuel, self.spinning) = ((self.fuel - FUEL / 2).max(0), true);
    }

    #[inline(always)]
    pub fn region(&self, site: u32) -> Region {
        self.regions[site as usize]
    }

    pub fn shared_host_range(&self) -> Range<*mut u8> {
        let Range { start, end } = self.shared.as_ptr_range();
        start as *mut u8..end as *mut u8
    }

    /// Gives each thread at least this much local memory.
    pub fn grow_local(&mut self, bytes: u64) {
        let (old, needed) = (self.local_words, (bytes as usize).div_ceil(8));
        if needed > old {
            let words = needed.next_power_of_two();
            let mut local = vec![0; words * self.grid.block_threads];
            for thread in 0..self.grid.block_threads {
                local[thread * words..][..old].copy_from_slice(&self.local[thread * old..][..old]);
            }
            (self.local, self.local_words) = (local, words);
            self.regions.fill(Region::EMPTY);
        }
    }

    /// Checks one lane's access in full, and has its site remember the region.
    #[cold]
    pub fn resolve(&mut self, site: u32, address: u64, lane: usize) -> Result<*mut u8, FaultKind> {
        let access = self.program.accesses[site as usize].access;
        let align = access.bytes.max(access.vector_bytes);
        let (region, host) = self.find(access.kind, access.space, address, access.bytes, align, lane)?;
        self.regions[site as usize] = region;
        Ok(host)
    }

    /// Reads up to eight bytes at a generic address.
    pub fn read(&mut self, lane: usize, address: u64, bytes: u32) -> Result<u64, FaultKind> {
        let (_, host) = self.find(AccessKind::Read, Space::Generic, address, bytes, bytes, lane)?;
        let mut value = [0; 8];
        // SAFETY: `find` has checked these bytes.
        value[..bytes as usize].copy_from_slice(unsafe { std::slice::from_raw_parts(host, bytes as usize) });
        Ok(u64::from_le_bytes(value))
    }

    fn find(
        &mut self,
        access: AccessKind,
        space: Space,
        address: u64,
        bytes: u32,
        align: u32,
        lane: usize,
    ) -> Result<(Region, *mut u8), FaultKind> {
        let (space, window) = space_of(space, address);
        let (mut start, mut thread_stride, reads) = (window, 0, access == AccessKind::Read);
        let (host, size) = match space {
            Space::Shared => (self.shared_host_range().start, self.grid.shared_bytes),
            Space::Local => {
                thread_stride = self.local_words * 8;
                (self.local.as_mut_ptr().cast(), thread_stride)
            }
            Space::Parameter if reads => (self.grid.parameters.as_ptr().cast_mut(), self.grid.parameters.len()),
            Space::Constant if reads => (self.grid.code.constants.address as *mut u8, self.grid.code.constants.bytes),
            Space::Global if let Some(allocation) = self.hold(address, !reads) => {
                start = allocation.start;
                (start as *mut u8, allocation.bytes)
            }
            _ => (ptr::null_mut(), 0),
        };
        let limit = (size as u64).saturating_sub(u64::from(bytes) - 1);
        let region = Region { start, limit, host, misalignment: u64::from(align) - 1, thread_stride };
        let (inside, shown) = (address.wrapping_sub(start) < limit, address.wrapping_sub(window));
        match region.span(address, 0) {
            Some(host) => Ok((region, host.wrapping_add((self.first_thread() + lane) * thread_stride))),
            None if inside => Err(FaultKind::Misaligned { access, space, address: shown, bytes: align }),
            None => Err(FaultKind::IllegalAddress { access, space, address: shown, bytes: align }),
        }
    }

    fn hold(&mut self, address: u64, writes: bool) -> Option<&Allocation> {
        let mut after = self.held.partition_point(|(allocation, _)| allocation.start <= address);
        if self.held[..after].last().is_none_or(|(before, _)| address - before.start >= before.bytes as u64) {
            let allocation = self.grid.code.memory.holding(address, 1).ok()?;
            after = self.held.partition_point(|(other, _)| other.start <= allocation.start);
            self.held.insert(after, (allocation, false));
            after += 1;
        }
        let (allocation, marked) = &mut self.held[after - 1];
        // A watcher marks the very bytes. Without one, whatever could have been written counts as written.
        if writes && !*marked && !self.program.watched {
            allocation.mark_written(0..allocation.bytes);
            *marked = true;
        }
        Some(allocation)
    }
}

/// The space that an address is in, and what that space's addresses are offset by.
#[inline]
pub fn space_of(space: Space, address: u64) -> (Space, u64) {
    match (space, window_of(address)) {
        (Space::Generic, SHARED_WINDOW) => (Space::Shared, SHARED_WINDOW),
        (Space::Generic, LOCAL_WINDOW) => (Space::Local, LOCAL_WINDOW),
        (Space::Generic, PARAMETER_WINDOW) => (Space::Parameter, PARAMETER_WINDOW),
        (Space::Generic, _) => (Space::Global, 0),
        _ => (space, 0),
    }
}

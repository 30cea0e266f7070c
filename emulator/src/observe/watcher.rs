//! Checks each access against those before it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::findings::Findings;
use super::order::{BlockOrder, Order};
use super::shadow::{Cell, PAGE_BYTES, Page, Shadow, Stamp};
use super::{Arrival, Request};
use crate::error::{AccessKind, Space};
use crate::ir::{BlockId, Swap, Width};
use crate::limits;
use crate::memory::Allocation;
use crate::ops::lanes::{LANES, each};
use crate::ops::{Registers, Slot};
use crate::plan::{AccessSite, Program};
use crate::report::{Hazard, MaskProblem};
use crate::run::Context;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Read,
    Write,
    /// An atomic, or a volatile store.
    Update,
    /// A volatile load or a compare-and-swap. A loop around the latter starts with a plain read, which is harmless.
    Probe,
}

impl Role {
    fn of(site: &AccessSite) -> Role {
        match (site.access.kind, site.access.strong) {
            (AccessKind::Read, false) => Role::Read,
            (AccessKind::Write, false) => Role::Write,
            (AccessKind::Read, true) => Role::Probe,
            _ if site.access.swap == Swap::IfEqual => Role::Probe,
            _ => Role::Update,
        }
    }

    #[inline(always)]
    fn conflicts_with(self, other: Role) -> bool {
        matches!((self, other), (Role::Write, _) | (Role::Read, Role::Update) | (Role::Update, Role::Read))
    }
}

struct BlockState {
    order: BlockOrder,
    shared: Shadow,
    /// For each thread, a bit for each byte of local memory that it has written.
    local: Vec<Vec<u64>>,
}

pub struct Watcher {
    roles: Vec<Role>,
    order: Order,
    findings: Findings,
    global: Shadow,
    /// The pages that had unwritten bytes when they were first touched.
    fresh: Vec<(u64, Arc<Allocation>)>,
    blocks: FxHashMap<u64, BlockState>,
}

/// One instruction's checks.
struct Check<'a, 'b> {
    cx: &'a Context<'b>,
    roles: &'a [Role],
    order: &'a Order,
    block: &'a BlockOrder,
    findings: &'a mut Findings,
    space: Space,
}

impl Watcher {
    pub fn new(program: &Program) -> Self {
        let (findings, global, fresh, blocks) = Default::default();
        Self {
            roles: program.accesses.iter().map(Role::of).collect(),
            order: Order::new(),
            findings,
            global,
            fresh,
            blocks,
        }
    }

    pub fn block_started(&mut self, cx: &Context<'_>) {
        let size = cx.grid.block_threads.next_multiple_of(LANES) as u32;
        // Threads are numbered in 32 bits. Blocks beyond that go unwatched.
        if let Ok(end) = u32::try_from((cx.block_number + 1) * u64::from(size)) {
            let order = BlockOrder::new(end - size, size);
            self.blocks.insert(cx.block_number, BlockState { order, shared: Shadow::default(), local: Vec::new() });
        }
    }

    pub fn block_finished(&mut self, cx: &Context<'_>) {
        self.blocks.remove(&cx.block_number);
    }

    pub fn barrier_opened(&mut self, cx: &Context<'_>, arrivals: &[Arrival], for_all: bool) {
        if let Some(block) = self.blocks.get_mut(&cx.block_number) {
            self.order.barrier(&mut block.order);
        }
        if for_all {
            self.findings.barrier(arrivals, cx);
        }
    }

    pub fn warp_synchronised(&mut self, cx: &Context<'_>, lanes: u32) {
        if let Some(block) = self.blocks.get_mut(&cx.block_number) {
            self.order.warp_sync(&mut block.order, cx.warp as usize, lanes);
        }
    }

    pub fn fenced(&mut self, cx: &Context<'_>) {
        if let Some(block) = self.blocks.get_mut(&cx.block_number) {
            self.order.fence(&mut block.order, cx.warp as usize, cx.mask);
        }
    }

    pub fn wrong_mask(&mut self, cx: &Context<'_>, block: BlockId, lane: usize, mask: u32, problem: MaskProblem) {
        self.findings.wrong_mask(block, lane, mask, problem, cx);
    }

    pub(super) fn accessed(&mut self, request: &Request, (registers, stored): (Registers, Slot), cx: &Context<'_>) {
        let Some(block) = self.blocks.get_mut(&cx.block_number) else { return };
        let site = &cx.program.accesses[request.site as usize];
        let value = |lane| registers.get(stored, Width::of(site.access.bytes * 8), lane);
        for (space, lanes) in [(Space::Global, request.global), (Space::Shared, request.shared)] {
            if lanes == 0 {
                continue;
            }
            let (role, thread) = (self.roles[request.site as usize], |lane| cx.first_thread() + lane);
            let unlocks = |&lane: &usize| block.order.unlocks(thread(lane), request.addresses[lane]);
            let unlocking =
                if role == Role::Write { each(lanes).filter(unlocks).fold(0, |set, lane| set | 1 << lane) } else { 0 };
            let signalling = if site.access.strong { lanes } else { unlocking };
            for lane in each(signalling) {
                let (address, order) = (request.addresses[lane], &mut block.order);
                let key = (address, (space == Space::Shared).then_some(order.first));
                if site.uses_result {
                    self.order.acquire(order, thread(lane), key);
                }
                if site.access.kind != AccessKind::Read {
                    self.order.release(order, thread(lane), key);
                }
                if site.access.swap != Swap::No {
                    order.swapped(thread(lane), address);
                }
            }

            let shadow = if space == Space::Global { &mut self.global } else { &mut block.shared };
            let (roles, order, findings) = (&self.roles[..], &self.order, &mut self.findings);
            let mut check = Check { cx, roles, order, block: &block.order, findings, space };
            let mut rest = lanes & !unlocking;
            while rest != 0 {
                let number = request.addresses[rest.trailing_zeros() as usize] / PAGE_BYTES;
                let unwritten =
                    || if space == Space::Global { unwritten_in(number, &mut self.fresh, cx) } else { [!0; 4] };
                let page = shadow.page(number, unwritten);
                rest = match role {
                    Role::Read => check.page(page, request, rest, Role::Read, value),
                    Role::Write => check.page(page, request, rest, Role::Write, value),
                    role => check.page(page, request, rest, role, value),
                };
            }
        }
        if request.local != 0 {
            block.local.resize(cx.grid.block_threads, Vec::new());
        }
        for lane in each(request.local).filter(|&lane| request.addresses[lane] < limits::LOCAL_BYTES.into()) {
            let (address, thread) = (request.addresses[lane], cx.first_thread() + lane);
            let (written, word, bits) =
                (&mut block.local[thread], address as usize / 64, byte_bits(address, site.access.bytes));
            written.resize(written.len().max(word + 1), 0);
            if site.access.kind == AccessKind::Write {
                written[word] |= bits;
            } else if written[word] & bits == 0 {
                let read =
                    Stamp { thread: block.order.first + thread as u32, time: self.order.now, site: request.site };
                self.findings.uninitialised(Space::Local, address, read, cx);
            }
        }
    }

    /// Also tells the allocations which of their bytes were written.
    pub fn finish(mut self) -> Vec<Hazard> {
        self.fresh.sort_unstable_by_key(|&(number, _)| number);
        for (number, allocation) in self.fresh {
            let (unwritten, offset) =
                (self.global.pages[&number].unwritten, (number * PAGE_BYTES - allocation.start) as usize);
            for (word, offset) in unwritten.into_iter().zip((offset..).step_by(64)) {
                let mut written = !word;
                while written != 0 {
                    let start = written.trailing_zeros();
                    let end = start + (written >> start).trailing_ones();
                    allocation.mark_written(offset + start as usize..offset + end as usize);
                    written &= u64::MAX.unbounded_shl(end);
                }
            }
        }
        self.findings.finish()
    }
}

fn byte_bits(address: u64, bytes: u32) -> u64 {
    ((1 << bytes) - 1) << (address % 64)
}

fn unwritten_in(page: u64, fresh: &mut Vec<(u64, Arc<Allocation>)>, cx: &Context<'_>) -> [u64; 4] {
    let mut bits = [0; 4];
    // Registered memory may start in the middle of a page. It counts as written.
    let Ok(allocation) = cx.grid.code.memory.holding(page * PAGE_BYTES, 1) else { return bits };
    let (gaps, start) = (allocation.unwritten.lock(), (page * PAGE_BYTES - allocation.start) as usize);
    let inside = gaps[gaps.partition_point(|gap| gap.end <= start)..].iter();
    for gap in inside.take_while(|gap| gap.start < start + PAGE_BYTES as usize) {
        for (word, first) in bits.iter_mut().zip((start..).step_by(64)) {
            let from = |offset: usize| u64::MAX.unbounded_shl(offset.saturating_sub(first).min(64) as u32);
            *word |= from(gap.start) & !from(gap.end);
        }
    }
    drop(gaps);
    fresh.extend((bits != [0; 4]).then_some((page, allocation)));
    bits
}

impl Check<'_, '_> {
    /// Checks lanes for as long as they stay in one page, and gives those that are left.
    #[inline(always)]
    fn page(
        &mut self,
        page: &mut Page,
        request: &Request,
        mut lanes: u32,
        role: Role,
        value: impl Fn(usize) -> u64,
    ) -> u32 {
        let AccessSite { access, uses_result, .. } = self.cx.program.accesses[request.site as usize];
        let reads = access.kind != AccessKind::Write && (uses_result || access.swap != Swap::Always);
        page.refine(access.bytes.ilog2());
        let (shift, number) = (page.shift, request.addresses[lanes.trailing_zeros() as usize] / PAGE_BYTES);
        let (first, mut previous) = (self.block.first + self.cx.first_thread() as u32, [u64::MAX; 2]);
        let partly_unwritten = page.unwritten != [0; 4];
        while lanes != 0 {
            let lane = lanes.trailing_zeros() as usize % LANES;
            let address = request.addresses[lane];
            if address / PAGE_BYTES != number {
                break;
            }
            lanes &= lanes - 1;
            // A cell remembers two readers, so a third of the same address adds nothing.
            if role == Role::Read && previous == [address; 2] {
                continue;
            }
            previous = [address, previous[0]];
            let stamp = Stamp { thread: first + lane as u32, time: self.order.now, site: request.site };
            let offset = (address % PAGE_BYTES) as usize & !(access.bytes as usize - 1);
            if partly_unwritten {
                let (word, bits) = (&mut page.unwritten[offset / 64], byte_bits(offset as u64, access.bytes));
                if reads && *word & bits == bits {
                    self.findings.uninitialised(self.space, address, stamp, self.cx);
                }
                if access.kind != AccessKind::Read {
                    *word &= !bits;
                }
            }
            for piece in 0..access.bytes as usize >> shift {
                let stored =
                    if role == Role::Write { value(lane) >> (piece << shift << 3) << (64 - (8 << shift)) } else { 0 };
                let digest = (stored >> 32) as u32 ^ (stored as u32).wrapping_mul(0x9e37_79b1);
                self.cell(&mut page.cells[(offset >> shift) + piece], address, stamp, role, digest);
            }
        }
        lanes
    }

    #[inline(always)]
    fn cell(&mut self, cell: &mut Cell, address: u64, stamp: Stamp, role: Role, digest: u32) {
        let block = self.block;
        let past = |other: Stamp| {
            (other.time == 0) | (other.thread == stamp.thread) | block.behind_barrier(other.thread, other.time)
        };
        if !past(cell.write) && (role != Role::Write || cell.value != digest) {
            self.suspect(cell.write, stamp, address);
        }
        let [early, late] = cell.others;
        for other in [early, late] {
            if other.site != stamp.site && !past(other) && role.conflicts_with(self.roles[other.site as usize]) {
                self.suspect(other, stamp, address);
            }
        }
        if role == Role::Write {
            *cell = Cell { write: stamp, value: digest, others: Default::default() };
        } else {
            cell.others[usize::from(!past(early))] = stamp;
        }
    }

    #[inline(never)]
    fn suspect(&mut self, earlier: Stamp, later: Stamp, address: u64) {
        if !self.order.holds(earlier.thread, earlier.time, self.block, (later.thread - self.block.first) as usize) {
            self.findings.race(self.space, address, earlier, later, self.cx);
        }
    }
}

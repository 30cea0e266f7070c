//! Observers. They run from ops that only an observed program has, so they cost other launches nothing.

mod counts;
mod findings;
mod order;
mod shadow;
mod watcher;

use crate::error::Space;
use crate::ir::{BlockId, Width};
use crate::ops::lanes::LANES;
use crate::ops::{NEXT, Op, Registers, Step, access};
use crate::plan::Program;
use crate::report::Report;
use crate::run::{Context, Grid, space_of};
use counts::Counter;
pub use watcher::Watcher;

/// All the blocks that it observes run on one host thread.
pub struct Observer {
    blocks: u64,
    counter: Option<Counter>,
    pub watcher: Option<Watcher>,
}

/// Lanes that wait at a barrier.
pub struct Arrival {
    pub warp: usize,
    pub lanes: u32,
    pub block: BlockId,
}

impl Observer {
    pub fn new(program: &Program) -> Self {
        let counter = (!program.watched).then(|| Counter::new(program));
        Self { blocks: 0, counter, watcher: program.watched.then(|| Watcher::new(program)) }
    }

    pub fn block_started(&mut self, cx: &Context<'_>) {
        self.blocks += 1;
        if let Some(watcher) = &mut self.watcher {
            watcher.block_started(cx);
        }
    }

    pub fn diverged(&mut self, block: BlockId) {
        if let Some(counter) = &mut self.counter {
            counter.diverged(block);
        }
    }

    pub fn finish(self, grid: &Grid<'_>, program: &Program) -> Report {
        Report {
            hazards: self.watcher.map(Watcher::finish).unwrap_or_default(),
            counts: self.counter.map(|counter| counter.finish(grid, program)).unwrap_or_default(),
            observed_threads: self.blocks * grid.block_threads as u64,
            dropped_prints: 0,
        }
    }
}

/// One warp's access.
struct Request {
    site: u32,
    /// In the lanes' own spaces.
    addresses: [u64; LANES],
    global: u32,
    shared: u32,
    local: u32,
}

impl Request {
    fn of(op: &Op, registers: Registers, cx: &Context<'_>) -> Self {
        let site = &cx.program.accesses[op.small as usize];
        let addresses = match site.address {
            Width::Narrow => std::array::from_fn(|lane| access::address::<u32>(op, registers, lane)),
            Width::Wide => std::array::from_fn(|lane| access::address::<u64>(op, registers, lane)),
        };
        let mut request = Self { site: op.small, addresses, global: 0, shared: 0, local: 0 };
        if site.access.space == Space::Generic {
            for lane in crate::ops::lanes::each(cx.mask) {
                let (space, window) = space_of(Space::Generic, addresses[lane]);
                request.addresses[lane] = addresses[lane].wrapping_sub(window);
                request.add(space, 1 << lane);
            }
        } else {
            request.add(site.access.space, cx.mask);
        }
        request
    }

    fn add(&mut self, space: Space, lanes: u32) {
        match space {
            Space::Global => self.global |= lanes,
            Space::Shared => self.shared |= lanes,
            Space::Local => self.local |= lanes,
            _ => {}
        }
    }
}

/// Starts each basic block of a counted program.
pub fn block(op: &Op, _: Registers, cx: &mut Context<'_>) -> Step {
    if let Some(observer) = cx.observer
        && let Some(counter) = &mut observer.borrow_mut().counter
    {
        counter.visited(op.small, cx.mask);
    }
    NEXT
}

/// Comes before an access, with the same operands.
pub fn access(op: &Op, registers: Registers, cx: &mut Context<'_>) -> Step {
    if let Some(observer) = cx.observer {
        let (request, observer) = (Request::of(op, registers, cx), &mut *observer.borrow_mut());
        if let Some(counter) = &mut observer.counter {
            counter.accessed(&request, cx);
        }
        if let Some(watcher) = &mut observer.watcher {
            watcher.accessed(&request, (registers, op.sources[1]), cx);
        }
    }
    NEXT
}

pub fn fence(_: &Op, _: Registers, cx: &mut Context<'_>) -> Step {
    cx.tell_watcher(|watcher| watcher.fenced(cx));
    NEXT
}

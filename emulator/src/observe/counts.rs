//! Counts instructions and memory traffic by the hardware's rules.

use std::collections::BTreeMap;

use super::Request;
use crate::error::{AccessKind, Location, Space};
use crate::ir::{BlockId, End, SiteId};
use crate::ops::lanes::{LANES, each};
use crate::plan::Program;
use crate::report::{Counts, Traffic};
use crate::run::{Context, Grid};

const SECTOR_BYTES: u64 = 32;
const BANKS: usize = 32;
const BANK_BYTES: u64 = 4;

#[derive(Clone, Copy, Default)]
struct Visits {
    warps: u64,
    threads: u64,
    divergent: u64,
}

pub struct Counter {
    blocks: Vec<Visits>,
    /// Global and shared, for each access site.
    traffic: Vec<[Traffic; 2]>,
}

impl Counter {
    pub fn new(program: &Program) -> Self {
        Self {
            blocks: vec![Visits::default(); program.blocks.len()],
            traffic: vec![Default::default(); program.accesses.len()],
        }
    }

    pub fn visited(&mut self, block: BlockId, lanes: u32) {
        self.blocks[block as usize].warps += 1;
        self.blocks[block as usize].threads += u64::from(lanes.count_ones());
    }

    pub fn diverged(&mut self, block: BlockId) {
        self.blocks[block as usize].divergent += 1;
    }

    /// Takes the parts of one warp's access.
    pub(super) fn accessed(&mut self, requests: &[Request], cx: &Context<'_>) {
        let mut counted = [false; 2];
        for request in requests.iter().filter(|request| matches!(request.area.space, Space::Global | Space::Shared)) {
            let access = &cx.program.accesses[request.site as usize].access;
            let (bytes, lanes, shared) =
                (u64::from(access.vector_bytes), request.lanes, request.area.space == Space::Shared);
            if bytes == 0 {
                return;
            }
            let addresses = &std::array::from_fn(|lane| request.place(lane).1);
            let traffic = &mut self.traffic[request.site as usize][usize::from(shared)];
            traffic.requests += u64::from(!std::mem::replace(&mut counted[usize::from(shared)], true));
            traffic.bytes += bytes * u64::from(lanes.count_ones());
            if !shared {
                traffic.sectors += distinct(addresses, lanes, SECTOR_BYTES, |_| {});
            }
            if access.kind == AccessKind::Atomic {
                traffic.conflicts += u64::from(lanes.count_ones()) - distinct(addresses, lanes, 1, |_| {});
            } else if shared {
                traffic.conflicts += bank_conflicts(addresses, lanes, bytes);
            }
        }
    }

    pub fn finish(self, grid: &Grid<'_>, program: &Program) -> Vec<(Location, Counts)> {
        let mut sites = BTreeMap::<SiteId, Counts>::new();
        for (block, visits) in program.blocks.iter().zip(self.blocks).filter(|(_, visits)| visits.warps > 0) {
            for &site in &block.sites {
                let counts = sites.entry(site).or_default();
                counts.warp_instructions += visits.warps;
                counts.thread_instructions += visits.threads;
            }
            if visits.divergent > 0 && !matches!(block.end, End::Branch { guard: true, .. }) {
                sites.entry(block.site).or_default().divergent_branches += visits.divergent;
            }
        }
        for (access, traffic) in
            program.accesses.iter().zip(self.traffic).filter(|(_, traffic)| *traffic != [Traffic::default(); 2])
        {
            let counts = sites.entry(access.site).or_default();
            let (global, shared) = match access.access.kind {
                AccessKind::Read => (&mut counts.global_loads, &mut counts.shared_loads),
                AccessKind::Write => (&mut counts.global_stores, &mut counts.shared_stores),
                AccessKind::Atomic => (&mut counts.global_atomics, &mut counts.shared_atomics),
            };
            [*global, *shared] = traffic;
        }
        sites.into_iter().map(|(site, counts)| (grid.code.locate(site), counts)).collect()
    }
}

/// How many different units the lanes touch. `visit` sees each once.
#[inline(always)]
fn distinct(addresses: &[u64; LANES], lanes: u32, unit: u64, mut visit: impl FnMut(u64)) -> u64 {
    let (mut seen, mut count, mut highest) = ([0; LANES], 0, 0);
    for number in each(lanes).map(|lane| addresses[lane] / unit) {
        // Rising addresses, the usual case, need no search.
        if count == 0 || number > highest || (number < highest && !seen[..count].contains(&number)) {
            (seen[count], count, highest) = (number, count + 1, number.max(highest));
            visit(number);
        }
    }
    count as u64
}

/// The banks serve 128 bytes in a pass, so wider elements go by half or quarter warps.
fn bank_conflicts(addresses: &[u64; LANES], lanes: u32, bytes: u64) -> u64 {
    let together = (BANKS as u64 * BANK_BYTES / bytes.max(BANK_BYTES)) as usize;
    let groups = (0..LANES).step_by(together).map(|first| lanes & u32::MAX >> (LANES - together) << first);
    let extra_passes = |lanes| {
        let (mut words, mut most) = ([0u8; BANKS], 1);
        distinct(addresses, lanes, BANK_BYTES, |word| {
            words[word as usize % BANKS] += 1;
            most = most.max(words[word as usize % BANKS]);
        });
        u64::from(most - 1)
    };
    groups.map(extra_passes).sum()
}

//! Checks one warp's access against those before it.

use std::ops::Range;

use super::Request;
use super::findings::Findings;
use super::order::{BlockOrder, Order};
use super::shadow::{EARLY, LATE, LINE, Plane, Shadow, Stamp, WRITE};
use crate::error::AccessKind;
use crate::ir::{Update, Width};
use crate::ops::lanes::{LANES, each};
use crate::ops::{Registers, Slot};
use crate::plan::AccessSite;
use crate::run::Context;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Read,
    Write,
    /// An atomic, or a volatile store.
    Update,
    /// A volatile load or a compare-and-swap. A loop around the latter starts with a plain read, which is harmless.
    Probe,
}

impl Role {
    pub fn of(site: &AccessSite) -> Role {
        match (site.access.kind, site.access.strong, site.access.update) {
            (AccessKind::Read, false, _) => Role::Read,
            (AccessKind::Write, false, _) => Role::Write,
            (AccessKind::Read, ..) | (.., Some(Update::CompareExchange)) => Role::Probe,
            _ => Role::Update,
        }
    }

    #[inline(always)]
    fn conflicts_with(self, other: Role) -> bool {
        matches!((self, other), (Role::Write, _) | (Role::Read, Role::Update) | (Role::Update, Role::Read))
    }
}

pub struct Check<'a, 'b> {
    pub cx: &'a Context<'b>,
    pub roles: &'a [Role],
    pub order: &'a Order,
    pub block: &'a BlockOrder,
    pub findings: &'a mut Findings,
    pub request: &'a Request,
    /// Lane 0's.
    pub stamp: Stamp,
    /// What a store is about to write.
    pub stored: (Registers, Slot),
}

impl Check<'_, '_> {
    pub fn run(&mut self, shadow: &mut Shadow, lanes: u32) {
        let request = self.request;
        let AccessSite { access, uses_result, .. } = &self.cx.program.accesses[request.site as usize];
        let role = self.roles[request.site as usize];
        let reads =
            access.kind != AccessKind::Write && (*uses_result || !matches!(access.update, Some(Update::Exchange)));
        let writes = access.kind != AccessKind::Read;
        shadow.refine(access.bytes);
        let (shift, mut rest) = (shadow.shift, lanes);
        if request.step == Some(0) && role != Role::Write && lanes != 0 {
            // A cell remembers two threads, so a third at the same address adds nothing.
            rest &= 1 << lanes.trailing_zeros() | 1 << lanes.ilog2();
        } else if access.bytes == 1 << shift {
            // Runs of lanes that touch neighbouring cells go together.
            let mut ahead = lanes;
            while ahead != 0 {
                let lane = ahead.trailing_zeros() as usize;
                let cell = request.offsets[lane] >> shift;
                let most = ((ahead >> lane).trailing_ones() as usize).min(LINE - cell % LINE);
                let follows = |&next: &usize| request.offsets[lane + next] >> shift == cell + next;
                let count = if request.step == Some(1 << shift) { most } else { (0..most).take_while(follows).count() };
                if count < 4 && request.step != Some(1 << shift) {
                    break;
                }
                let run = u32::MAX >> (LANES - count) << lane;
                if self.sweep(shadow, cell..cell + count, lane, role, [reads, writes]) {
                    rest &= !run;
                }
                ahead &= !run;
            }
        }
        for lane in each(rest) {
            let first = request.offsets[lane % LANES] >> shift;
            let mut fresh = true;
            for cell in first..first + (access.bytes >> shift) as usize {
                let (line, bit) = (shadow.line(cell / LINE), 1 << (cell % LINE));
                fresh &= shadow.lines[line].unwritten & bit != 0;
                if writes {
                    shadow.lines[line].unwritten &= !bit;
                }
                self.cell(shadow, line, cell, lane, role);
            }
            if fresh && reads {
                self.findings.uninitialised(request.place(lane), self.stamp_of(lane), self.cx);
            }
        }
    }

    #[inline(always)]
    fn stamp_of(&self, lane: usize) -> Stamp {
        Stamp { thread: self.stamp.thread + lane as u32, ..self.stamp }
    }

    /// Whether an access is plainly ordered before what a thread does now, or there was none.
    #[inline(always)]
    fn past(&self, thread: u32, time: u32, now: u32) -> bool {
        (time == 0) | (thread == now) | self.block.behind_barrier(thread, time)
    }

    /// Stamps cells of one line, for the lanes from `lane` on, if nothing about them needs a closer look.
    fn sweep(&self, shadow: &mut Shadow, cells: Range<usize>, lane: usize, role: Role, uses: [bool; 2]) -> bool {
        let (index, stamp, [reads, writes]) = (shadow.line(cells.start / LINE), self.stamp_of(lane), uses);
        let (line, cells) = (shadow.lines[index], cells.start % LINE..cells.start % LINE + cells.len());
        let bits = u32::MAX >> (LINE - cells.len()) << cells.start;
        let all_past = |plane: &Plane| {
            let stamps = plane.threads[cells.clone()].iter().zip(&plane.times[cells.clone()]).enumerate();
            stamps.fold(true, |all, (next, (&thread, &time))| all & self.past(thread, time, stamp.thread + next as u32))
        };
        if (reads && line.unwritten & bits != 0)
            || !line.planes.iter().all(|&plane| plane == 0 || all_past(&shadow.planes[plane as usize]))
        {
            return false;
        }
        if writes {
            shadow.lines[index].unwritten &= !bits;
        }
        let plane = shadow.plane_mut(index, if role == Role::Write { WRITE } else { EARLY });
        let threads = plane.threads[cells.clone()].iter_mut().enumerate();
        threads.for_each(|(next, thread)| *thread = stamp.thread + next as u32);
        plane.times[cells.clone()].fill(stamp.time);
        plane.sites[cells.clone()].fill(stamp.site);
        for &plane in line.planes[EARLY..].iter().filter(|&&plane| plane != 0 && role == Role::Write) {
            shadow.planes[plane as usize].times[cells.clone()].fill(0);
        }
        true
    }

    #[inline(always)]
    fn cell(&mut self, shadow: &mut Shadow, line: usize, cell: usize, lane: usize, role: Role) {
        let (stamp, planes, mut free) = (self.stamp_of(lane), shadow.lines[line].planes, EARLY);
        for kind in [WRITE, EARLY, LATE] {
            if planes[kind] == 0 {
                continue;
            }
            let plane = &mut shadow.planes[planes[kind] as usize];
            let other = plane.get(cell);
            if !self.past(other.thread, other.time, stamp.thread) {
                free = if kind == EARLY { LATE } else { free };
                if kind == WRITE || role.conflicts_with(self.roles[other.site as usize]) {
                    let both_write = kind == WRITE && role == Role::Write;
                    self.suspect(other, lane, both_write.then(|| cell << shadow.shift..(cell + 1) << shadow.shift));
                }
            }
            if role == Role::Write {
                plane.times[cell % LINE] = 0;
            }
        }
        shadow.plane_mut(line, if role == Role::Write { WRITE } else { free }).set(cell, stamp);
    }

    /// `overwritten` has the offsets that both accesses write.
    #[inline(never)]
    fn suspect(&mut self, earlier: Stamp, lane: usize, overwritten: Option<Range<usize>>) {
        let later = self.stamp_of(lane);
        if !overwritten.is_some_and(|offsets| self.repeats(earlier, lane, offsets))
            && !self.order.holds(earlier.thread, earlier.time, self.block, (later.thread - self.block.first) as usize)
        {
            self.findings.race(self.request.place(lane), earlier, later, self.cx);
        }
    }

    /// Whether a lane stores what the earlier store did. That is in memory, unless it is part of this very request.
    fn repeats(&self, earlier: Stamp, lane: usize, offsets: Range<usize>) -> bool {
        let (request, (registers, slot)) = (self.request, self.stored);
        let (width, start) =
            (Width::of(self.cx.program.accesses[request.site as usize].access.bytes * 8), request.offsets[lane]);
        let bytes = |lane| registers.get(slot, width, lane).to_le_bytes();
        let (own, part) = (bytes(lane), offsets.start - start..offsets.end - start);
        match earlier.thread.wrapping_sub(self.stamp.thread) as usize {
            other if other < lane && request.lanes >> other & 1 == 1 && request.offsets[other] == start => {
                bytes(other)[part.clone()] == own[part]
            }
            _ => {
                // SAFETY: the request's elements have been checked.
                let held = unsafe { std::slice::from_raw_parts(request.area.host.add(offsets.start), offsets.len()) };
                own[part] == *held
            }
        }
    }
}

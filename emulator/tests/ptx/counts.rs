//! Instructions and traffic, by the hardware's rules.

use warpbook_emulator::{Counts, Observe, Traffic};

use crate::check::kernel;

/// Of the last line of a body, in two warps.
fn last_line(body: &str) -> Counts {
    let report = kernel(1, 64, body).observed(Observe::Counts { threads: u64::MAX }).report;
    assert_eq!(report.observed_threads, 64);
    report.counts.last().unwrap().1
}

#[test]
fn global_traffic_goes_by_sectors() {
    let sectors = |stride: u32, offset: u32| {
        last_line(&format!("mad.wide.u32 %d0, %t, {stride}, %data;\nld.u32 %r0, [%d0+{offset}];")).global_loads
    };
    assert_eq!(sectors(4, 0), Traffic { requests: 2, bytes: 256, sectors: 8, conflicts: 0 });
    assert_eq!([sectors(4, 4), sectors(0, 0), sectors(128, 0)].map(|traffic| traffic.sectors), [10, 2, 64]);
    let vector = last_line("mad.wide.u32 %d0, %t, 16, %data;\nst.v4.u32 [%d0], {%t, %t, %t, %t};").global_stores;
    assert_eq!(vector, Traffic { requests: 2, bytes: 1024, sectors: 32, conflicts: 0 });
}

#[test]
fn shared_traffic_goes_by_banks() {
    let conflicts = |stride: u32| {
        let body = format!("mad.lo.u32 %r1, %laneid, {stride}, tile;\nld.shared.u32 %r0, [%r1];");
        last_line(&body).shared_loads.conflicts
    };
    assert_eq!([0, 4, 8, 128, 132].map(conflicts), [0, 0, 2, 62, 0]);
    assert_eq!(last_line("red.shared.add.u32 [tile], 1;").shared_atomics.conflicts, 62);
}

#[test]
fn a_loop_counts_the_lanes_that_are_left() {
    let counts = last_line("mov.u32 %r0, 0; L: add.u32 %r0, %r0, 1; setp.le.u32 %p0, %r0, %laneid;\n@%p0 bra L;");
    assert_eq!((counts.warp_instructions, counts.thread_instructions, counts.divergent_branches), (64, 1056, 62));
}

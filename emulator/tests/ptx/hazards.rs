//! What the watcher reports, and what it must not.

use warpbook_emulator::{Hazard, Launch, Memory, Module, Observe, Space};

use crate::check::{Snippet, kernel};
use crate::progress::{GRID_SYNC, LOCK, UNLOCK};

const WATCH: Observe = Observe::Hazards { threads: u64::MAX };

/// The kinds of hazard must be just these.
#[track_caller]
fn check(snippet: Snippet, expected: &[&str]) {
    let describe = |hazard: &Hazard| match hazard {
        Hazard::Race { place, earlier, later } => format!("{} {} after {}", place.space, later.kind, earlier.kind),
        Hazard::UninitialisedRead { place, .. } => format!("{} uninitialised", place.space),
        Hazard::DivergentBarrier { arrived, expected, .. } => format!("barrier {arrived}/{expected}"),
        Hazard::WrongMask { problem, .. } => format!("{problem:?}"),
    };
    let mut found: Vec<_> = snippet.observed(WATCH).report.hazards.iter().map(describe).collect();
    found.sort();
    found.dedup();
    assert_eq!(found, expected, "in {}", snippet.body);
}

const KEEP: &str = "st.u32 [%mine+8192], %r0;";
const INCREMENT: &str = "ld.u32 %r0, [%data+4]; add.u32 %r0, %r0, 1; st.u32 [%data+4], %r0;";

#[test]
fn a_race_names_both_accesses_and_every_element() {
    let snippet = kernel(
        1,
        64,
        "st.shared.u32 [%slot], 1; bar.sync 0;\nld.shared.u32 %r0, [tile+20];\nst.shared.u32 [%slot], %r0; exit;",
    );
    let hazards = snippet.observed(WATCH).report.hazards;
    let [Hazard::Race { place, earlier, later }] = &hazards[..] else { panic!("{hazards:?}") };
    assert_eq!((place.space, place.variable.as_deref(), &place.offsets[..]), (Space::Shared, Some("tile"), &[20][..]));
    assert!(snippet.line(&earlier.location).starts_with("ld.") && snippet.line(&later.location).starts_with("st."));
    assert_eq!(later.thread.thread, [5, 0, 0]);
    assert_ne!(earlier.thread, later.thread);
}

#[test]
fn an_exchange_needs_the_right_barrier() {
    for (space, own, distance) in [("shared", "%slot", 4), ("global", "%mine", 4), ("shared", "%slot", 128)] {
        let width = if space == "shared" { "b32 %r1" } else { "b64 %d1" };
        let other = format!("xor.{width}, {own}, {distance};");
        let read = format!("ld.{space}.u32 %r0, [{}]; {KEEP}", &width[4..]);
        let write = format!("st.{space}.u32 [{own}], %t;");
        let with = |first: &str, between: &str, second: &str| {
            kernel(2, 64, format!("{other} {write} bar.sync 0; {first} {between} {second}"))
        };
        let [read_late, write_late] = [format!("{space} read after write"), format!("{space} write after read")];
        check(with(&write, "bar.sync 0;", &read), &[]);
        check(with(&read, "bar.sync 0;", &write), &[]);
        if distance == 4 {
            check(with(&write, "", &read), &[&read_late]);
            check(with(&read, "membar.cta;", &write), &[&write_late]);
            check(with(&write, "bar.warp.sync -1;", &read), &[]);
            check(with(&read, "bar.warp.sync -1;", &write), &[]);
        } else {
            check(with(&write, "bar.warp.sync -1;", &read), &[&write_late]);
            check(with(&read, "bar.warp.sync -1;", &write), &[&read_late]);
        }
    }
}

#[test]
fn a_sync_of_part_of_a_warp_orders_only_that_part() {
    let with = |distance| {
        let body = format!(
            "st.shared.u32 [%slot], %t; setp.lt.u32 %p0, %t, 16; selp.u32 %r1, 0xffff, 0xffff0000, %p0; bar.warp.sync %r1;
            xor.b32 %r1, %slot, {distance}; ld.shared.u32 %r0, [%r1]; {KEEP}"
        );
        kernel(1, 32, body)
    };
    check(with(32), &[]);
    check(with(64), &["shared read after write"]);
}

#[test]
fn blocks_are_not_ordered_by_a_barrier() {
    let body = |between| {
        format!(
            "st.u32 [%mine], 1; {between} xor.b32 %r1, %i, 64; mad.wide.u32 %d0, %r1, 4, %data; ld.u32 %r0, [%d0]; {KEEP}"
        )
    };
    check(kernel(2, 64, body("bar.sync 0;")), &["global write after read"]);
    check(Snippet { cooperative: true, ..kernel(20, 64, body("call grid_sync;")).after(GRID_SYNC) }, &[]);
}

#[test]
fn one_late_write_to_a_much_read_array_is_seen() {
    let body = "ld.u32 %r0, [%mine]; setp.eq.u32 %p0, %i, 1999; @%p0 st.u32 [%data+4000], %r0;";
    check(kernel(20, 100, body), &["global write after read"]);
}

#[test]
fn storing_the_same_value_is_no_race_unless_it_is_read() {
    for (blocks, threads) in [(1, 2), (1, 64), (2, 1)] {
        check(kernel(blocks, threads, "st.u32 [%data], 7;"), &[]);
        check(kernel(blocks, threads, "st.u32 [%data], %i;"), &["global write after write"]);
    }
    check(kernel(1, 2, INCREMENT), &["global write after read"]);
    check(kernel(2, 1, INCREMENT), &["global read after write", "global write after write"]);
}

#[test]
fn neighbouring_bytes_are_different_places() {
    let bytes = "cvt.u64.u32 %d0, %t; add.u64 %d0, %d0, %data; st.u8 [%d0], %t;";
    check(kernel(1, 64, format!("st.u32 [%mine], 0; bar.sync 0; {bytes}")), &[]);
    check(kernel(1, 32, format!("st.u32 [%mine], -1; {bytes}")), &["global write after write"]);
    check(kernel(1, 32, format!("{bytes} ld.u32 %r0, [%data]; {KEEP}")), &["global read after write"]);
}

#[test]
fn atomics_race_only_with_plain_accesses() {
    check(kernel(4, 64, "red.add.u32 [%data], 1; atom.max.u32 %r0, [%data], %t; ld.volatile.u32 %r1, [%data];"), &[]);
    check(
        kernel(1, 32, format!("red.add.u32 [%data], 1; ld.u32 %r0, [%data]; {KEEP}")),
        &["global read after atomic update"],
    );
    check(
        kernel(1, 32, "st.shared.u32 [tile], 0; red.shared.add.u32 [tile], 1;"),
        &["shared atomic update after write"],
    );
    let swap_loop = "ld.u32 %r0, [%data]; L: add.u32 %r1, %r0, 1; atom.cas.b32 %r2, [%data], %r0, %r1;
        setp.ne.u32 %p0, %r2, %r0; mov.u32 %r0, %r2; @%p0 bra L;";
    check(kernel(4, 64, swap_loop), &[]);
}

#[test]
fn a_lock_orders_what_it_guards() {
    check(kernel(6, 50, format!("{LOCK} {INCREMENT} {UNLOCK}")), &[]);
    check(kernel(6, 50, format!("{LOCK} {INCREMENT} membar.gl; st.u32 [%data], 0;")), &[]);
    let outside = ["global read after write", "global write after write"];
    check(kernel(2, 1, format!("{LOCK} {UNLOCK} {INCREMENT}")), &outside);
}

#[test]
fn an_mbarrier_orders_each_phase() {
    let meet = |label| {
        format!(
            "mbarrier.arrive.shared.b64 %d0, [gate]; {label}: mbarrier.try_wait.shared.b64 %p0, [gate], %d0; @!%p0 bra {label};"
        )
    };
    let body = format!(
        ".shared .b64 gate; setp.eq.u32 %p0, %t, 0; @%p0 mbarrier.init.shared.b64 [gate], 128; bar.sync 0;
        st.shared.u32 [%slot], %t; {} xor.b32 %r1, %slot, 256; ld.shared.u32 %r0, [%r1]; {}
        st.shared.u32 [%slot], 0; st.u32 [%mine], %r0;",
        meet("first"),
        meet("second")
    );
    kernel(1, 128, &body).check((0..128).map(|t| t ^ 64));
    check(kernel(1, 128, body), &[]);
}

#[test]
fn the_last_block_may_read_what_the_others_fenced() {
    let with = |fence| {
        let body = format!(
            "st.u32 [%mine+4], %i; {fence} bar.sync 0; setp.ne.u32 %p0, %t, 0; mov.u32 %r1, 0;
            @!%p0 atom.inc.u32 %r1, [%data], 99; setp.eq.u32 %p0, %r1, 7; bar.red.or.pred %p0, 0, %p0; @!%p0 exit;
            mad.wide.u32 %d0, %t, 28, %data; ld.u32 %r0, [%d0+4]; {KEEP}"
        );
        kernel(8, 40, body)
    };
    check(with("membar.gl;"), &[]);
    check(with(""), &["global read after write"]);
}

#[test]
fn reading_what_nothing_wrote_is_reported_in_each_space() {
    let spaces = [
        ("shared", "%slot", ""),
        ("local", "own", ".local .b32 own[2];"),
        ("global", "%d0", "mad.wide.u32 %d0, %i, 4, %blank;"),
    ];
    for (space, place, start) in spaces {
        let read = |before: &str| kernel(2, 40, format!("{start} {before} ld.{space}.u32 %r0, [{place}]; {KEEP}"));
        let expected = format!("{space} uninitialised");
        check(read(""), &[&expected]);
        check(read(&format!("st.{space}.u32 [{place}], 1;")), &[]);
        check(read(&format!("setp.ne.u32 %p0, %i, 77; @%p0 st.{space}.u32 [{place}], 1;")), &[&expected]);
    }
    check(kernel(1, 1, "red.add.u32 [%blank], 1;"), &["global uninitialised"]);
    check(kernel(1, 1, "mov.u32 %r0, %reserved_smem_offset_1; red.shared.add.u32 [%r0], 1;"), &[]);
    check(kernel(1, 1, "atom.exch.b32 %r0, [%blank], 1;"), &[]);
    check(kernel(1, 1, format!("st.u32 [%blank], 1; ld.v2.u32 {{%r0, %r1}}, [%blank]; {KEEP}")), &[]);
}

#[test]
fn launches_remember_what_was_written() {
    let memory = Memory::new(1 << 20);
    let [data, blank] = [(); 2].map(|()| memory.allocate(16_384).unwrap());
    let hazards = |body: &str, observe| {
        let module = Module::load(&memory, &[&kernel(0, 0, body).text()]).unwrap();
        let parameters = [data, blank].map(u64::to_le_bytes).concat();
        let launch = Launch { observe, ..Launch::new([2, 1, 1], [50, 1, 1], &parameters) };
        module.kernel("test").unwrap().launch(&launch).unwrap().hazards
    };
    let unwritten = || match &hazards("ld.u32 %r0, [%mine+40]; st.shared.u32 [%slot], %r0;", WATCH)[..] {
        [Hazard::UninitialisedRead { place, .. }] => place.offsets.clone(),
        _ => Vec::new(),
    };
    hazards("st.u32 [%mine], 1;", WATCH);
    memory.fill(data + 400, 0, 32).unwrap();
    assert_eq!(unwritten(), [432, 436]);
    memory.fill(blank + 4, 0, 4).unwrap();
    memory.copy(data + 100, blank, 12).unwrap();
    memory.copy(data + 436, data, 4).unwrap();
    assert_eq!(unwritten(), [100, 108, 432]);
    hazards("st.u32 [%mine], 1;", Observe::Hazards { threads: 50 });
    assert_eq!(unwritten(), [], "unwatched threads could have written anything");
}

#[test]
fn a_barrier_that_some_threads_skip_is_reported() {
    let skip = |rest: &str| kernel(1, 64, format!("setp.ge.u32 %p0, %t, 40; {rest}")).after(".file 1 \"k.py\"");
    check(skip("@%p0 exit; bar.sync 0;"), &["barrier 40/64"]);
    check(skip("@%p0 bra other; bar.sync 0; exit;\nother: bar.sync 0;"), &["barrier 40/64"]);
    check(skip("@%p0 bra other; .loc 1 5 1\nbar.sync 0; exit;\nother: .loc 1 5 1\nbar.sync 0;"), &[]);
    check(skip("@%p0 st.u32 [%mine], 1; bar.sync 0; @%p0 exit; st.u32 [%mine], 2;"), &[]);
}

#[test]
fn a_wrong_mask_is_reported() {
    let shuffle = |threads, operands: &str| kernel(1, threads, format!("shfl.sync.{operands}; {KEEP}"));
    check(shuffle(32, "idx.b32 %r0, %t, 0, 31, 0xffff"), &["CallerNotNamed"]);
    check(shuffle(16, "down.b32 %r0, %t, 1, 31, 0xffff"), &["AbsentSource { lane: 16 }"]);
    check(shuffle(16, "bfly.b32 %r0, %t, 1, 31, -1"), &[]);
}

//! Barriers, and what the lanes of a warp do together.

use crate::check::kernel;

#[test]
fn special_registers_describe_the_thread() {
    let body = "mov.u32 %r0, %lanemask_lt; popc.b32 %r0, %r0; mad.lo.u32 %r0, %warpid, 100, %r0;
        mad.lo.u32 %r0, %nctaid.x, 1000, %r0; add.u32 %r0, %r0, %laneid; st.u32 [%mine], %r0;";
    kernel(2, 40, body).check((0..80).map(|i| 2000 + i % 40 / 32 * 100 + i % 40 % 32 * 2));
}

#[test]
fn a_barrier_separates_writes_from_reads() {
    let body = "st.shared.u32 [%slot], %i; bar.sync 0; sub.u32 %r0, 99, %t; mad.lo.u32 %r0, %r0, 4, tile;
        ld.shared.u32 %r1, [%r0]; st.u32 [%mine], %r1;";
    kernel(5, 100, body).check((0..500).map(|i| i / 100 * 100 + 99 - i % 100));
}

#[test]
fn an_exited_thread_counts_as_arrived() {
    let body = "setp.ge.u32 %p0, %t, 40; @%p0 exit; red.shared.add.u32 [tile], 1; bar.sync 0;
        ld.shared.u32 %r0, [tile]; st.u32 [%mine], %r0;";
    kernel(1, 128, body).check([40; 40]);
}

#[test]
fn barriers_count_and_vote() {
    let body = "setp.lt.u32 %p0, %t, 45; bar.red.popc.u32 %r0, 0, %p0; bar.red.and.pred %p1, 0, %p0;
        barrier.red.or.pred %p2, 0, !%p0; @%p1 add.u32 %r0, %r0, 100; @%p2 add.u32 %r0, %r0, 1000; st.u32 [%mine], %r0;";
    kernel(2, 70, body).check([1045; 140]);
    kernel(2, 45, body).check([145; 90]);
}

#[test]
fn a_producer_arrives_and_goes_on() {
    let body = "setp.ge.u32 %p0, %t, 32; @%p0 bra produce;
        bar.sync 3, 64; ld.shared.u32 %r0, [%slot+128]; st.u32 [%mine], %r0; exit;
        produce: st.shared.u32 [%slot], %t; bar.arrive 3, 64;";
    kernel(1, 64, body).check(32..64);
}

#[test]
fn shuffles_read_the_lanes_that_the_isa_names() {
    type Source = fn(u32) -> Option<u32>;
    let cases: [(&str, Source); 6] = [
        ("up.b32 %r0|%p0, %t, 3, 0", |lane| lane.checked_sub(3)),
        ("down.b32 %r0|%p0, %t, 5, 31", |lane| Some(lane + 5).filter(|&from| from < 32)),
        ("down.b32 %r0|%p0, %t, 5, 0x181f", |lane| Some(lane + 5).filter(|_| lane % 8 < 3)),
        ("bfly.b32 %r0|%p0, %t, 25, 31", |lane| Some(lane ^ 25)),
        ("idx.b32 %r0|%p0, %t, 19, 0x101f", |lane| Some(lane & 16 | 3)),
        ("idx.b32 %r0|%p0, %t, %r1, 31", |lane| Some(lane * 7 % 32)),
    ];
    for (shuffle, source) in cases {
        let shuffle = format!("shfl.sync.{shuffle}, -1;");
        let end = "@!%p0 add.u32 %r0, %r0, 100; st.u32 [%mine], %r0; exit;";
        let together = format!("mul.lo.u32 %r1, %t, 7; {shuffle} {end}");
        let apart = format!(
            "mul.lo.u32 %r1, %t, 7; setp.lt.u32 %p1, %laneid, 9; @%p1 bra L; {shuffle} {end} L: {shuffle} {end}"
        );
        for body in [together, apart] {
            kernel(1, 64, body).check((0..64).map(|t| source(t % 32).map_or(t + 100, |from| t / 32 * 32 + from)));
        }
    }
}

#[test]
fn votes_count_only_their_members() {
    let votes =
        "vote.sync.ballot.b32 %r0, %p0, %r1; vote.sync.all.pred %p1, %p0, %r1; vote.sync.any.pred %p2, %p0, %r1;
        vote.sync.uni.pred %p3, %p0, %r1; @%p1 add.u32 %r0, %r0, 0x1000000; @%p2 add.u32 %r0, %r0, 0x2000000;
        @%p3 add.u32 %r0, %r0, 0x4000000; st.u32 [%mine], %r0;";
    kernel(1, 32, format!("setp.lt.u32 %p0, %t, 16; mov.u32 %r1, -1; {votes}")).check([0x200_ffff; 32]);
    let halves = format!("setp.lt.u32 %p0, %t, 16; selp.u32 %r1, 0xffff, 0xffff0000, %p0; {votes}");
    kernel(1, 32, halves).check([[0x700_ffff; 16], [0x400_0000; 16]].concat());
}

#[test]
fn lanes_find_their_matches_and_reduce() {
    let run = |statements: &str| kernel(1, 32, format!("and.b32 %r1, %t, 1; {statements}; st.u32 [%mine], %r0;"));
    run("match.any.sync.b32 %r0, %r1, -1").check((0..32).map(|t| 0x5555_5555 << (t % 2)));
    run("match.all.sync.b32 %r0|%p0, %r1, -1; @!%p0 add.u32 %r0, %r0, 7").check([7; 32]);
    run("match.all.sync.b64 %r0, %data, -1").check([u32::MAX; 32]);
    run("redux.sync.add.u32 %r0, %t, -1").check([496; 32]);
    run("sub.u32 %r1, %t, 3; redux.sync.min.s32 %r0, %r1, -1").check([-3i32 as u32; 32]);
}

#[test]
fn lanes_reconverge_after_a_branch_and_a_loop() {
    let body = "mov.u32 %r1, 0; setp.lt.u32 %p0, %t, 8; @%p0 bra join; activemask.b32 %r1;
        join: mov.u32 %r2, 0; again: add.u32 %r2, %r2, 1; setp.lt.u32 %p0, %r2, %t; @%p0 bra again;
        activemask.b32 %r0; xor.b32 %r0, %r0, %r1; st.u32 [%mine], %r0;";
    kernel(1, 32, body).check((0..32).map(|t| if t < 8 { u32::MAX } else { 0xff }));
}

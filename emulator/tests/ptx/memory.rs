//! Loads, stores and atomics, in each space.

use warpbook_emulator::{Memory, MemoryError};

use crate::check::{Random, Snippet, kernel};

/// The indexes of 64 threads, in one of the shapes that have a path of their own.
fn indexes(random: &mut Random) -> Vec<u32> {
    let (start, step, width) = (100 + random.below(50), random.pick(&[0, 1, 1, 2, 3, -1]), random.pick(&[8, 16, 64]));
    let row_distance = random.pick(&[0, 1, 33]);
    let mut indexes: Vec<_> =
        (0..64).map(|t| start.wrapping_add_signed(t % width * step + t / width * row_distance)).collect();
    for _ in 0..random.pick(&[0, 0, 1, 64]) {
        indexes[random.below(64) as usize] = random.below(500);
    }
    indexes
}

#[test]
fn every_shape_of_index_reaches_its_elements() {
    const TABLE: usize = 2048;
    for seed in 0..600 {
        let random = &mut Random(seed);
        let (indexes, bytes, active) = (indexes(random), random.pick(&[1, 2, 4, 8]), random.pick(&[64, 64, 40, 9]));
        // Some indexes are negative, and idle threads may have wild ones.
        let (bias, wild) = (random.pick(&[0, 150]), random.pick(&[0, 0x4000_0000]));
        let address = random.pick(&[
            "mul.wide.s32 %d0, %r0, BYTES; add.u64 %d0, %d0, %data;",
            "cvt.s64.s32 %d0, %r0; mul.lo.u64 %d0, %d0, BYTES; add.u64 %d0, %data, %d0;",
            "mad.wide.s32 %d0, %r0, BYTES, %data; xor.b64 %d0, %d0, 0;",
        ]);
        let start = format!(
            "ld.u32 %r0, [%mine]; {} setp.ge.u32 %p0, %t, {active}; mul.wide.u32 %d2, %t, 8; add.u64 %d2, %d2, %data;",
            address.replace("BYTES", &bytes.to_string())
        );
        let element = format!("[%d0+{}]", 4 * TABLE + bias as usize * bytes);
        let mut data: Vec<_> = (0..4096).map(|_| random.bits() as u32).collect();
        for (thread, &index) in indexes.iter().enumerate() {
            data[thread] = index.wrapping_sub(bias).wrapping_add(if thread < active { 0 } else { wild });
        }
        let before: Vec<u8> = data.iter().flat_map(|word| word.to_le_bytes()).collect();
        let (mut loaded, mut stored) = (before.clone(), before.clone());
        for (thread, &index) in indexes[..active].iter().enumerate() {
            let (own, element) = (1024 + 8 * thread, 4 * TABLE + index as usize * bytes);
            loaded[own..own + 8].fill(0);
            loaded[own..own + bytes].copy_from_slice(&before[element..element + bytes]);
            stored[element..element + bytes].copy_from_slice(&before[own..own + bytes]);
        }
        let bits = 8 * bytes;
        let load = format!("{start} @%p0 exit; ld.u{bits} %d1, {element}; st.u64 [%d2+1024], %d1;");
        let store = format!("{start} ld.u64 %d1, [%d2+1024]; @!%p0 st.u{bits} {element}, %d1;");
        for (body, expected) in [(load, loaded), (store, stored)] {
            let words = expected.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
            kernel(1, 64, body).on(data.iter().copied()).check(words);
        }
    }
}

#[test]
fn narrow_loads_extend_by_their_type() {
    let body = "ld.s8 %r0, [%data]; ld.u16 %r1, [%data]; ld.s32 %d0, [%data];
        st.v2.u32 [%data], {%r0, %r1}; st.u64 [%data+8], %d0;";
    kernel(1, 1, body).on([0x8000_8080]).check([0xffff_ff80, 0x8080, 0x8000_8080, u32::MAX]);
}

#[test]
fn a_vector_load_may_overwrite_its_address() {
    let body = "mad.wide.u32 %d0, %t, 16, %data; mov.u64 %d2, %d0; ld.global.nc.v2.u64 {%d0, %d1}, [%d0];
        st.global.v2.u64 [%d2], {%d1, %d0};";
    kernel(1, 64, body).on(0..256).check((0..256).map(|word| word ^ 2));
}

#[test]
fn cache_hints_change_nothing() {
    let body = "ld.global.cs.u32 %r0, [%mine]; ld.global.L1::evict_last.L2::128B.u32 %r1, [%mine];
        prefetch.global.L2 [%mine]; ld.global.cv.u32 %r2, [%mine]; mad.lo.u32 %r0, %r0, %r1, %r2; st.global.wt.u32 [%mine], %r0;";
    kernel(1, 32, body).on(0..32).check((0..32).map(|t| t * t + t));
}

#[test]
fn one_generic_load_reaches_four_spaces() {
    let body = ".local .b32 own; st.local.u32 [own], %t; add.u32 %r0, %t, 100; st.shared.u32 [%slot], %r0;
        and.b32 %r1, %t, 3; mov.u64 %d0, %mine;
        setp.eq.u32 %p0, %r1, 1; @%p0 cvta.local.u64 %d0, own;
        setp.eq.u32 %p0, %r1, 2; cvt.u64.u32 %d1, %slot; @%p0 cvta.shared.u64 %d0, %d1;
        setp.eq.u32 %p0, %r1, 3; @%p0 cvta.const.u64 %d0, seven;
        ld.u32 %r0, [%d0]; isspacep.shared %p1, %d0; @%p1 add.u32 %r0, %r0, 1000; st.u32 [%mine], %r0;";
    let expected = (0..70).map(|t| [5, t, t + 1100, 7][t as usize % 4]);
    kernel(1, 70, body).after(".const .b32 seven = 7;").on([5; 70]).check(expected);
}

#[test]
fn each_thread_has_its_own_local_array() {
    let body = ".local .align 4 .b32 own[8]; mov.u32 %r0, 0;
        fill: mad.lo.u32 %r1, %r0, 4, own; mad.lo.u32 %r2, %i, 8, %r0; st.local.u32 [%r1], %r2;
        add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 8; @%p0 bra fill;
        bar.sync 0; rem.u32 %r0, %t, 7; mad.lo.u32 %r1, %r0, 4, own; ld.local.u32 %r2, [%r1]; st.u32 [%mine], %r2;";
    kernel(3, 50, body).check((0..150).map(|i| 8 * i + i % 50 % 7));
}

#[test]
fn warps_that_pass_on_a_large_register_file_keep_their_own_values() {
    let sums: String = (0..100).map(|term| format!("add.u32 %r0, %r0, {term};")).collect();
    let body = format!("mul.lo.u32 %r1, %t, 3; add.u32 %r0, %r1, %b; {sums} st.u32 [%mine], %r0;");
    kernel(4, 250, body).check((0..1000).map(|i| i % 250 * 3 + i / 250 + 4950));
}

#[test]
fn dynamic_shared_memory_follows_the_static() {
    let body = "st.shared.u32 [%slot], 1; mad.lo.u32 %r0, %t, 4, pool; st.shared.u32 [%r0], %t; bar.sync 0;
        ld.shared.u32 %r1, [pool+124]; ld.shared.u32 %r2, [%slot]; add.u32 %r1, %r1, %r2;
        add.u32 %r1, %r1, %dynamic_smem_size; st.u32 [%mine], %r1;";
    let snippet = kernel(2, 32, body).after(".extern .shared .align 16 .b8 pool[];");
    Snippet { dynamic_shared_bytes: 128, ..snippet.clone() }.check([160; 64]);
    Snippet { dynamic_shared_bytes: 124, ..snippet }.fails(&["illegal address", "shared", "thread (31, 0, 0)"]);
}

#[test]
fn atomics_give_the_old_value_and_store_the_new() {
    let cases = [
        ("add.u32 %r0, [X], -1", 5, 4),
        ("min.s32 %r0, [X], -1", 5, u32::MAX),
        ("min.u32 %r0, [X], -1", 5, 5),
        ("max.s32 %r0, [X], 3", u32::MAX, 3),
        ("and.b32 %r0, [X], 6", 5, 4),
        ("or.b32 %r0, [X], 6", 5, 7),
        ("xor.b32 %r0, [X], 6", 5, 3),
        ("inc.u32 %r0, [X], 5", 5, 0),
        ("dec.u32 %r0, [X], 3", 5, 3),
        ("exch.b32 %r0, [X], 9", 5, 9),
        ("cas.b32 %r0, [X], 5, 9", 5, 9),
        ("cas.b32 %r0, [X], 4, 9", 5, 5),
        ("add.f32 %r0, [X], 1.0", 0x3f80_0000, 0x4000_0000),
        ("add.noftz.f16x2 %r0, [X], %r1", 0x3c00_4000, 0x4000_4400),
    ];
    for (operation, old, new) in cases {
        let (global, shared) = (operation.replace('X', "%data"), operation.replace('X', "tile"));
        let body = format!(
            "ld.u32 %r1, [%data]; st.shared.u32 [tile], %r1; atom.relaxed.gpu.{global}; st.u32 [%data+4], %r0;
            atom.shared.{shared}; ld.shared.u32 %r2, [tile]; st.v2.u32 [%data+8], {{%r2, %r0}};"
        );
        kernel(1, 1, body).on([old]).check([new, old, new, old]);
    }
}

#[test]
fn a_vector_of_atomics_updates_each_element() {
    let body = "atom.global.add.v2.f32 {%r0, %r1}, [%data], {1.0, 2.0}; st.v2.u32 [%data+8], {%r0, %r1};";
    kernel(1, 1, body).on([5.0, 7.0].map(f32::to_bits)).check([6.0, 9.0, 5.0, 7.0].map(f32::to_bits));
}

#[test]
fn a_short_asynchronous_copy_is_filled_with_zeros() {
    let body =
        "mad.lo.u32 %r0, %t, 8, tile; st.shared.u64 [%r0], -1; cp.async.ca.shared.global [%r0], [%data+64], 8, %t;
        cp.async.commit_group; cp.async.wait_group 0; ld.shared.u64 %d0, [%r0]; mad.wide.u32 %d1, %t, 8, %data;
        st.u64 [%d1+128], %d0;";
    let copies = (0..=8).map(|bytes| !u64::MAX.unbounded_shl(8 * bytes)).flat_map(|it| [it as u32, (it >> 32) as u32]);
    kernel(1, 9, body).on([u32::MAX; 32]).check([u32::MAX; 32].into_iter().chain(copies));
}

#[test]
fn no_atomic_update_is_lost() {
    let body = "red.add.u32 [%data], 1; red.global.add.f32 [%data+4], 1.0; atom.add.u64 %d0, [%data+8], 0x100000001;
        and.b32 %r0, %t, 3; mad.wide.u32 %d1, %r0, 4, %data; red.add.u32 [%d1+16], 2; red.max.u32 [%d1+32], %i;";
    let expected = [64_000, 64_000f32.to_bits(), 64_000, 64_000].into_iter().chain([32_000; 4]).chain(63_996..64_000);
    kernel(640, 100, body).check(expected);
}

#[test]
fn an_atomic_counter_hands_out_each_ticket_once() {
    let body = "atom.add.u32 %r0, [%data], 1; mad.wide.u32 %d0, %r0, 4, %data; red.add.u32 [%d0+4], 1;";
    kernel(40, 100, body).check([4000].into_iter().chain([1; 4000]));
}

#[test]
fn the_host_is_held_to_allocations_too() {
    let memory = Memory::new(1000);
    let address = memory.allocate(600).unwrap();
    assert_eq!(memory.allocate(600), Err(MemoryError::OutOfMemory { requested: 600, free: 400, capacity: 1000 }));
    assert!(memory.write(address + 599, &[0; 2]).is_err());
    assert!(memory.free(address + 1).is_err());
    memory.free(address).unwrap();
    assert!(memory.read(address, &mut [0]).is_err());
    assert_eq!(memory.used(), 0);
}

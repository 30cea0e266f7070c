//! Tensor-core instructions, against a plain matrix product.

use half::f16;
use warpbook_emulator::Observe;

use crate::check::{Random, kernel};

type Matrix = [[f32; 16]; 16];

/// A, B, and their product. Small whole numbers make it exact.
fn matrices() -> [Matrix; 3] {
    let random = &mut Random(1);
    let [a, b]: [Matrix; 2] = [(); 2].map(|()| [[(); 16]; 16].map(|row| row.map(|()| random.below(9) as f32 - 4.0)));
    let product = |row: usize, column: usize| (0..16).fold(0.0, |sum, k| sum + a[row][k] * b[k][column]);
    [a, b, std::array::from_fn(|row| std::array::from_fn(|column| product(row, column)))]
}

fn transposed(matrix: Matrix) -> Matrix {
    std::array::from_fn(|row| std::array::from_fn(|column| matrix[column][row]))
}

fn halves(matrices: [Matrix; 2]) -> Vec<u32> {
    let bits = |value| u32::from(f16::from_f32(value).to_bits());
    matrices.as_flattened().as_flattened().chunks(2).map(|pair| bits(pair[0]) | bits(pair[1]) << 16).collect()
}

#[test]
fn wmma_multiplies_in_either_layout() {
    let [a, b, product] = matrices();
    let fragment =
        |name| format!("{{{}}}", (0..8).map(|index| format!("%{name}{index}")).collect::<Vec<_>>().join(","));
    let [x, y, z] = ["x", "y", "z"].map(fragment);
    for (layout, stored) in [("row", [a, b, product]), ("col", [a, b, product].map(transposed))] {
        let form = format!("sync.aligned.{layout}.m16n16k16");
        let body = format!(
            ".reg .b32 %x<8>, %y<8>, %z<8>; wmma.load.a.{form}.global.f16 {x}, [%data], 16;
            wmma.load.b.{form}.f16 {y}, [%data+512]; wmma.load.c.{form}.f32 {z}, [%data+1024], 16;
            wmma.mma.sync.aligned.{layout}.{layout}.m16n16k16.f32.f32 {z}, {x}, {y}, {z};
            wmma.store.d.{form}.f32 [%data], {z}, 16;"
        );
        let snippet = kernel(1, 32, body).on(halves([stored[0], stored[1]]));
        snippet.check(stored[2].as_flattened().iter().map(|value| value.to_bits()));
        assert_eq!(snippet.observed(Observe::Hazards { threads: 32 }).report.hazards, []);
    }
}

#[test]
fn mma_takes_what_ldmatrix_loads() {
    let [a, b, product] = matrices();
    let body = "mad.lo.u32 %r0, %t, 32, tile; mad.wide.u32 %d0, %t, 32, %data;
        cp.async.cg.shared.global [%r0], [%d0], 16; cp.async.cg.shared.global [%r0+16], [%d0+16], 16; cp.async.wait_all;
        rem.u32 %r0, %t, 16; div.u32 %r1, %t, 16; mad.lo.u32 %r0, %r0, 32, tile; mad.lo.u32 %r1, %r1, 16, %r0;
        ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r2, %r3, %r4, %r5}, [%r1];
        ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%r6, %r7}, [%r0+512];
        mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%r0, %r1, %r2, %r3}, {%r2, %r3, %r4, %r5}, {%r6, %r7}, {0, 0, 0, 0};
        mad.wide.u32 %d0, %t, 16, %data; st.v4.u32 [%d0], {%r0, %r1, %r2, %r3};";
    let element = |word: usize| product[word / 16 + word % 4 / 2 * 8][word / 4 % 4 * 2 + word % 2].to_bits();
    kernel(1, 32, body).on(halves([a, b])).check((0..128).map(element));
}

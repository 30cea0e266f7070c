//! Whole views as snapshots, and the properties that every view must have. `INSTA_UPDATE=always` rewrites snapshots.

mod arrays;
mod kernels;
mod terminals;

use warpbook_render::data::{self, Array, Element, Form};
use warpbook_render::{Document, Graphics, Terminal};

fn show(shape: &[usize], values: &[f64], form: Form) -> Document {
    let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_ne_bytes()).collect();
    data::show("a", "on the host", &Array::new(Element::F64, shape, &bytes).unwrap(), form).unwrap()
}

fn part(document: &Document, kind: &str) -> String {
    document.bundle().into_iter().find(|(found, _)| *found == kind).expect(kind).1
}

fn terminal(columns: usize, graphics: Graphics) -> Terminal {
    Terminal { columns, rows: 24, graphics }
}

/// Seeded, from 0 to 1.
fn noise(count: usize, mut state: u64) -> Vec<f64> {
    let next = move || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 11) as f64 / (1u64 << 53) as f64
    };
    std::iter::repeat_with(next).take(count).collect()
}

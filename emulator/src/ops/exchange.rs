//! Collectives that a whole warp reaches together, and that therefore need no rendezvous.
//!
//! An op here ends its block as a jump does. Its first two sources are the member mask and the operand; a shuffle has
//! the lanes to read in the last.

use super::lanes::{CHUNKS, true_lanes};
use super::vector::{Vector, vectors_of};
use super::{Handlers, Op, Registers, flow, handlers};
use crate::ir::{Rendezvous, Vote};
use crate::run::Context;

#[inline(always)]
fn all_meet<const AVX2: bool>(op: &Op, registers: Registers, cx: &Context<'_>) -> bool {
    let [a, b, c, d] = vectors_of!(|chunk| Vector::<AVX2>(registers.chunk(op.sources[0], chunk)));
    cx.mask == u32::MAX && a.min(b).min(c.min(d)).xor(Vector::splat(u32::MAX)).is_zero()
}

pub fn select(kind: Rendezvous) -> Option<Handlers> {
    macro_rules! collective {
        (|$op:ident, $registers:ident, $cx:ident| $body:expr) => {
            handlers!(|$op, $registers, $cx| {
                if !all_meet::<AVX2>($op, $registers, $cx) {
                    return flow::end($op, $registers, $cx);
                }
                $body;
                flow::jump($op, $registers, $cx)
            })
        };
    }
    macro_rules! vote {
        ($vote:expr) => {
            collective!(|op, registers, cx| {
                registers.fill(op.result, $vote.outcome(true_lanes::<AVX2>(registers, op.sources[1]), u32::MAX))
            })
        };
    }
    Some(match kind {
        Rendezvous::Warp => {
            collective!(|op, registers, cx| cx.tell_watcher(|watcher| watcher.warp_synchronised(cx, u32::MAX)))
        }
        Rendezvous::Shuffle => collective!(|op, registers, cx| {
            let (result, [_, values, _, from]) = (op.result, op.sources);
            let table = vectors_of!(|chunk| Vector::<AVX2>(registers.chunk(values, chunk)));
            for chunk in 0..CHUNKS {
                registers.set_chunk(result, chunk, Vector::look_up(table, Vector(registers.chunk(from, chunk))).0);
            }
        }),
        Rendezvous::Vote(Vote::All) => vote!(Vote::All),
        Rendezvous::Vote(Vote::Any) => vote!(Vote::Any),
        Rendezvous::Vote(Vote::Ballot) => vote!(Vote::Ballot),
        _ => return None,
    })
}

//! Loads, stores and atomics.
//!
//! Each access site remembers the [`Region`] that it last touched. Eight lanes whose addresses are consecutive or
//! equal cost one check against it. Whatever falls outside goes lane by lane through [`Context::resolve`].
//!
//! An op here has the address and then the values as its sources, its site in `small` and its offset in `large`.

use std::sync::atomic::{self, AtomicU16, AtomicU32, AtomicU64, Ordering};

use super::lanes::{CHUNK, CHUNKS, Lane, Word, chunk_of, each, for_type};
use super::{Handlers, NEXT, Op, Registers, Step, handlers};
use crate::error::{AccessKind, Space};
use crate::ir::{Access, Width};
use crate::run::{Context, Region};

pub fn select(access: &Access, address: Width) -> Handlers {
    macro_rules! sized {
        ($function:ident) => {
            match address {
                Width::Narrow => sized!($function, u32),
                Width::Wide => sized!($function, u64),
            }
        };
        ($function:ident, $address:ty) => {
            for_type!(access.bytes, { 1 => u8, 2 => u16, 4 => u32, _ => u64 }, {
                handlers!(|op, registers, cx| $function::<$address, T>(op, registers, cx))
            })
        };
    }
    match access.kind {
        AccessKind::Read => sized!(load),
        AccessKind::Write => sized!(store),
        AccessKind::Atomic => sized!(update),
    }
}

/// What memory holds. In a register it is zero-extended.
trait Element: Word + Lane {}
impl<T: Word + Lane> Element for T {}

#[inline(always)]
fn add<A: Word>(address: A, offset: u64) -> A {
    A::truncate(address.into().wrapping_add(offset))
}

#[inline(always)]
pub fn address<A: Word>(op: &Op, registers: Registers, lane: usize) -> u64 {
    add(registers.lane::<A>(op.sources[0], lane), op.large).into()
}

/// Whether each address is `stride` beyond the one before.
#[inline(always)]
fn evenly_spaced<A: Word>(addresses: [A; CHUNK], stride: usize) -> bool {
    let mut difference = A::default();
    for (lane, &address) in addresses.iter().enumerate() {
        let expected = add(addresses[0], (lane * stride) as u64);
        difference = A::truncate(difference.into() | address.into() ^ expected.into());
    }
    difference == A::default()
}

/// Where eight elements in a row lie, if that is what the lanes ask for.
#[inline(always)]
fn consecutive<A: Word, T>(addresses: [A; CHUNK], first: u64, region: &Region) -> Option<*mut [T; CHUNK]> {
    let size = size_of::<T>();
    (evenly_spaced(addresses, size) && size as u64 & region.misalignment == 0)
        .then(|| region.span(first, ((CHUNK - 1) * size) as u64))?
        .map(<*mut u8>::cast)
}

#[inline(always)]
fn load<A: Word, T: Element>(op: &Op, registers: Registers, cx: &mut Context<'_>) -> Step {
    let (region, mut rest) = (cx.region(op.small), cx.mask);
    let mask = if region.thread_stride == 0 { rest } else { 0 };
    let (result, base, offset) = (op.result, op.sources[0], op.large);
    for chunk in 0..CHUNKS {
        let lanes = 0xff << (chunk * CHUNK);
        if mask & lanes != lanes {
            continue;
        }
        let addresses = registers.chunk::<A>(base, chunk);
        let first = add(addresses[0], offset).into();
        if let Some(host) = consecutive::<A, T>(addresses, first, &region) {
            // SAFETY: the region holds all eight.
            let values = unsafe { host.read_unaligned() };
            registers.set_chunk(result, chunk, chunk_of!(|lane| values[lane].to_word()));
        } else if evenly_spaced(addresses, 0)
            && let Some(host) = region.span(first, 0)
        {
            // SAFETY: the region holds it.
            registers.set_chunk(result, chunk, [unsafe { host.cast::<T>().read_unaligned() }.to_word(); CHUNK]);
        } else {
            continue;
        }
        rest &= !lanes;
    }
    if rest == 0 { NEXT } else { gather::<A, T>(op, registers, cx, rest) }
}

#[inline(always)]
fn store<A: Word, T: Element>(op: &Op, registers: Registers, cx: &mut Context<'_>) -> Step {
    let (region, mut rest) = (cx.region(op.small), cx.mask);
    let mask = if region.thread_stride == 0 { rest } else { 0 };
    let ([base, source, ..], offset) = (op.sources, op.large);
    for chunk in 0..CHUNKS {
        let lanes = 0xff << (chunk * CHUNK);
        let addresses = registers.chunk::<A>(base, chunk);
        if mask & lanes == lanes
            && let Some(host) = consecutive::<A, T>(addresses, add(addresses[0], offset).into(), &region)
        {
            let values = registers.chunk(source, chunk);
            // SAFETY: the region holds all eight.
            unsafe { host.write_unaligned(chunk_of!(|lane| T::from_word(values[lane]))) };
            rest &= !lanes;
        }
    }
    if rest == 0 { NEXT } else { scatter::<A, T>(op, registers, cx, rest) }
}

/// Calls `visit` with each lane and the checked host address of its element.
#[inline(always)]
fn each_element<A: Word>(
    op: &Op,
    registers: Registers,
    cx: &mut Context<'_>,
    lanes: u32,
    mut visit: impl FnMut(usize, *mut u8),
) -> Step {
    let (op, mut region, first_thread) = (*op, cx.region(op.small), cx.first_thread());
    for lane in each(lanes) {
        let address = address::<A>(&op, registers, lane);
        let host = match region.span(address, 0) {
            Some(host) => host.wrapping_add((first_thread + lane) * region.thread_stride),
            None => match cx.resolve(op.small, address, lane) {
                Ok(host) => {
                    region = cx.region(op.small);
                    host
                }
                Err(fault) => return cx.fail(fault, cx.program.accesses[op.small as usize].site, lane),
            },
        };
        visit(lane, host);
    }
    NEXT
}

#[inline(never)]
fn gather<A: Word, T: Element>(op: &Op, registers: Registers, cx: &mut Context<'_>, lanes: u32) -> Step {
    let result = op.result;
    each_element::<A>(op, registers, cx, lanes, |lane, host| {
        // SAFETY: `each_element` has checked the address.
        registers.set_lane(result, lane, unsafe { host.cast::<T>().read_unaligned() }.to_word());
    })
}

#[inline(never)]
fn scatter<A: Word, T: Element>(op: &Op, registers: Registers, cx: &mut Context<'_>, lanes: u32) -> Step {
    let source = op.sources[1];
    each_element::<A>(op, registers, cx, lanes, |lane, host| {
        // SAFETY: `each_element` has checked the address.
        unsafe { host.cast::<T>().write_unaligned(T::from_word(registers.lane(source, lane))) };
    })
}

/// Applies an atomic's function. Only one host thread ever sees a block's shared memory.
#[inline(never)]
fn update<A: Word, T: Element>(op: &Op, registers: Registers, cx: &mut Context<'_>) -> Step {
    let Access { update: Some(update), space, .. } = cx.program.accesses[op.small as usize].access else { return NEXT };
    let (op, shared) = (*op, cx.shared_host_range());
    each_element::<A>(&op, registers, cx, cx.mask, |lane, host| {
        let [b, c] = [1, 2].map(|index| T::from_word(registers.lane(op.sources[index], lane)).into());
        let old = if space == Space::Shared || shared.contains(&host) {
            // SAFETY: `each_element` has checked the address.
            let old = unsafe { host.cast::<T>().read_unaligned() }.into();
            // SAFETY: likewise.
            unsafe { host.cast::<T>().write_unaligned(T::truncate(update(old, b, c, Space::Shared))) };
            old
        } else {
            macro_rules! exchange {
                ($atomic:ty) => {{
                    // SAFETY: `each_element` has checked the address, and its alignment.
                    let cell = unsafe { <$atomic>::from_ptr(host.cast()) };
                    let change = |old| Some(Word::truncate(update(u64::from(old), b, c, Space::Global)));
                    let (Ok(old) | Err(old)) = cell.try_update(Ordering::SeqCst, Ordering::SeqCst, change);
                    u64::from(old)
                }};
            }
            match size_of::<T>() {
                2 => exchange!(AtomicU16),
                4 => exchange!(AtomicU32),
                _ => exchange!(AtomicU64),
            }
        };
        registers.set_lane(op.result, lane, T::truncate(old).to_word());
    })
}

pub fn fence(_: &Op, _: Registers, _: &mut Context<'_>) -> Step {
    atomic::fence(Ordering::SeqCst);
    NEXT
}

/// Follows a volatile load or an atomic, whose result is its source, to notice a thread that waits for another.
pub fn poll(op: &Op, registers: Registers, cx: &mut Context<'_>) -> Step {
    atomic::fence(Ordering::Acquire);
    let access = &cx.program.accesses[op.small as usize].access;
    let last = (u32::BITS - 1 - cx.mask.leading_zeros()) as usize;
    cx.note_poll(op.small, registers.get(op.sources[0], Width::of(access.bytes * 8), last));
    NEXT
}

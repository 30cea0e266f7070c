//! Loads and stores.
//!
//! Each access site remembers the [`Region`] that it last touched. If that holds the [`Shape`] of the warp's indexes,
//! one check serves all lanes. Otherwise they go one by one through [`Context::resolve`].
//!
//! An op here has its site in `small`, and as its sources the index, its shape, and then the values.

use super::lanes::{CHUNK, CHUNKS, LANES, Lane, Word, chunk_of, each, for_type};
use super::shape::{self, IRREGULAR, Shape};
use super::{Handlers, LEAVE, NEXT, Op, Registers, Step, atomic, handlers};
use crate::error::AccessKind;
use crate::ir::Access;
use crate::run::{Context, Region};

pub const INDEX: usize = 0;
pub const SHAPE: usize = 1;
pub const VALUE: usize = 2;

pub fn select(access: &Access) -> Handlers {
    macro_rules! sized {
        ($function:ident) => {
            for_type!(access.bytes, { 1 => u8, 2 => u16, 4 => u32, _ => u64 }, {
                handlers!(|op, registers, cx| $function::<T>(op, registers, cx))
            })
        };
    }
    match access.kind {
        AccessKind::Read => sized!(load),
        AccessKind::Write => sized!(store),
        AccessKind::Atomic => Handlers::portable(atomic::select(access)),
    }
}

/// What memory holds. In a register it is zero-extended.
pub trait Element: Word + Lane {}
impl<T: Word + Lane> Element for T {}

/// The op's region and shape, if the one holds the other. They are good until the op's result is written.
#[inline(always)]
pub fn checked<'a>(op: &Op, registers: Registers, cx: &'a Context<'_>) -> Option<(&'a Region, &'a Shape)> {
    // SAFETY: a survey has filled this register, and nothing writes it while the op reads it.
    let (region, shape) = (cx.region(op.small), unsafe { &*registers.shape(op.sources[SHAPE]) });
    region.holds(shape).then_some((region, shape))
}

/// Where each run of eight lanes starts.
#[inline(always)]
fn rows<T>(region: &Region, shape: &Shape) -> [*mut T; CHUNKS] {
    let row = |chunk: usize| region.host(shape.lowest + i64::from(shape.offsets[chunk * CHUNK])).cast();
    [row(0), row(1), row(2), row(3)]
}

/// Asks for the elements two warps further on, which a later warp or the next block but one nearly always wants.
#[inline(always)]
fn prefetch<T>(first: *mut T) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..(LANES * size_of::<T>()).div_ceil(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: a prefetch never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(first.wrapping_add(2 * LANES).wrapping_byte_add(64 * line).cast()) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = first;
}

/// Idle lanes load too where that costs nothing: their elements are as valid as the others.
#[inline(always)]
fn load<T: Element>(op: &Op, registers: Registers, cx: &mut Context<'_>) -> Step {
    let Some((region, shape)) = checked(op, registers, cx) else { return gather::<T>(op, registers, cx) };
    let result = op.result;
    let copy = |chunk, row: *mut T| {
        // SAFETY: the region holds these lanes' elements.
        let values = unsafe { row.cast::<[T; CHUNK]>().read_unaligned() };
        registers.set_chunk(result, chunk, chunk_of!(|lane| values[lane].to_word()));
    };
    // SAFETY: the region holds this lane's element.
    let one = |host: *mut T| unsafe { host.read_unaligned() }.to_word();
    if shape.step == region.consecutive {
        let first = region.host(shape.first).cast::<T>();
        prefetch(first);
        for chunk in 0..CHUNKS {
            copy(chunk, first.wrapping_add(chunk * CHUNK));
        }
    } else if shape.step == region.uniform {
        registers.fill(result, one(region.host(shape.first).cast()));
    } else if shape.step == IRREGULAR && shape.row_step == region.consecutive {
        let rows = rows(region, shape);
        for (chunk, &row) in rows.iter().enumerate() {
            copy(chunk, row);
        }
    } else if shape.step == IRREGULAR && shape.row_step == region.uniform {
        let rows = rows(region, shape);
        for (chunk, &row) in rows.iter().enumerate() {
            registers.set_chunk(result, chunk, [one(row); CHUNK]);
        }
    } else {
        return gather::<T>(op, registers, cx);
    }
    NEXT
}

#[inline(always)]
fn store<T: Element>(op: &Op, registers: Registers, cx: &mut Context<'_>) -> Step {
    let rows = match checked(op, registers, cx) {
        Some((region, shape)) if cx.mask == u32::MAX && shape.step == region.consecutive => {
            prefetch(region.host(shape.first).cast::<T>());
            let row = |chunk: usize| region.host(shape.first).cast::<T>().wrapping_add(chunk * CHUNK);
            [row(0), row(1), row(2), row(3)]
        }
        Some((region, shape))
            if cx.mask == u32::MAX && shape.step == IRREGULAR && shape.row_step == region.consecutive =>
        {
            rows(region, shape)
        }
        _ => return scatter::<T>(op, registers, cx),
    };
    let source = op.sources[VALUE];
    for (chunk, row) in rows.iter().enumerate() {
        let values = registers.chunk(source, chunk);
        // SAFETY: the region holds these lanes' elements.
        unsafe { row.cast::<[T; CHUNK]>().write_unaligned(chunk_of!(|lane| T::from_word(values[lane]))) };
    }
    NEXT
}

/// Calls `visit` with each active lane and the checked host address of its element. It may not write registers.
#[inline(always)]
pub fn each_element(
    op: &Op,
    registers: Registers,
    cx: &mut Context<'_>,
    mut visit: impl FnMut(usize, *mut u8),
) -> Step {
    let Some((region, shape)) = checked(op, registers, cx) else {
        let mut hosts = [std::ptr::null_mut(); LANES];
        let step = check_each(op, registers, cx, &mut hosts);
        each(if step == NEXT { cx.mask } else { 0 }).for_each(|lane| visit(lane % LANES, hosts[lane % LANES]));
        return step;
    };
    let (scale, stride) = (region.scale as usize, region.area.thread_stride);
    let at = |index| region.host(index).wrapping_add(cx.first_thread() * stride);
    macro_rules! visit_all {
        (|$lane:ident| $host:expr) => {
            match cx.mask {
                u32::MAX => (0..LANES).for_each(|$lane| visit($lane, $host)),
                mask => each(mask).map(|lane| lane % LANES).for_each(|$lane| visit($lane, $host)),
            }
        };
    }
    if shape.step == IRREGULAR {
        let lowest = at(shape.lowest);
        visit_all!(|lane| lowest.wrapping_add(shape.offsets[lane] as usize * scale + lane * stride));
    } else {
        let (first, step) = (at(shape.first), (shape.step as usize).wrapping_mul(scale).wrapping_add(stride));
        visit_all!(|lane| first.wrapping_add(lane.wrapping_mul(step)));
    }
    NEXT
}

#[inline(never)]
fn check_each(op: &Op, registers: Registers, cx: &mut Context<'_>, hosts: &mut [*mut u8; LANES]) -> Step {
    let site = &cx.program.accesses[op.small as usize];
    let indexes = shape::indexes(site.access.address.index, op, registers);
    for lane in each(cx.mask) {
        if !cx.region(op.small).contains(indexes[lane])
            && let Err(fault) = cx.resolve(op.small, indexes[lane], registers)
        {
            cx.fail(fault, site.site, lane);
            return LEAVE;
        }
        let region = cx.region(op.small);
        hosts[lane] = region.host(indexes[lane]).wrapping_add((cx.first_thread() + lane) * region.area.thread_stride);
    }
    NEXT
}

/// Idle lanes get zero. Leftovers there could be subnormal floats, which the host is very slow to compute with.
#[inline(never)]
fn gather<T: Element>(op: &Op, registers: Registers, cx: &mut Context<'_>) -> Step {
    let mut values = [T::Word::default(); LANES];
    // SAFETY: `each_element` has checked the address.
    let read = |lane: usize, host: *mut u8| values[lane] = unsafe { host.cast::<T>().read_unaligned() }.to_word();
    let step = each_element(op, registers, cx, read);
    registers.set_all(op.result, values);
    step
}

#[inline(never)]
fn scatter<T: Element>(op: &Op, registers: Registers, cx: &mut Context<'_>) -> Step {
    let source = op.sources[VALUE];
    each_element(op, registers, cx, |lane, host| {
        // SAFETY: `each_element` has checked the address.
        unsafe { host.cast::<T>().write_unaligned(T::from_word(registers.lane(source, lane))) };
    })
}

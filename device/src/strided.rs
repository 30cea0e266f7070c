//! Copies between arrays with any strides, by a small kernel that runs on either back end.

use std::fmt::Write;
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::backend::{Function, Work};
use crate::{Device, Error, Interrupt, Launch, Layout, LoadOptions, MemoryKind, Result, Stream};

const BLOCK: u32 = 256;
const MAX_BLOCKS: u64 = 1 << 16;

/// The kernels made so far, by their count of axes and the bytes that a thread moves at once.
pub(crate) type Kernels = Mutex<FxHashMap<(usize, i64), Arc<dyn Function>>>;

/// An array in a device's memory.
#[derive(Debug, Clone, Copy)]
pub struct View<'a> {
    /// Of the first element.
    pub address: u64,
    pub layout: &'a Layout,
}

#[derive(Debug, Clone, Copy)]
struct Axis {
    length: i64,
    to: i64,
    from: i64,
}

impl View<'_> {
    fn overlaps(self, other: Self) -> bool {
        let span = |view: Self| {
            let extent = view.layout.extent();
            view.address.wrapping_add_signed(extent.start)..view.address.wrapping_add_signed(extent.end)
        };
        let (a, b) = (span(self), span(other));
        a.start < b.end && b.start < a.end
    }
}

impl Device {
    /// Queues a copy between arrays of one shape and element size. They may overlap.
    pub fn assign(
        &self,
        to: View<'_>,
        from: View<'_>,
        stream: Option<&Stream>,
        interrupt: Interrupt<'_>,
    ) -> Result<()> {
        if (&to.layout.shape, to.layout.itemsize) != (&from.layout.shape, from.layout.itemsize) {
            return Err(Error::Invalid("the two arrays differ in shape or element size".into()));
        }
        let bytes = to.layout.size() * to.layout.itemsize;
        if bytes == 0 {
            return self.check_alive();
        }
        if to.overlaps(from) {
            let buffer = self.allocate_or_wait(bytes as usize, MemoryKind::Device, interrupt)?;
            let between = View { address: buffer.address(), layout: &from.layout.packed() };
            self.assign(between, from, stream, interrupt)?;
            return self.assign(to, between, stream, interrupt);
        }
        let (unit, axes) = plan(to, from);
        match axes[..] {
            [] => self.copy(to.address, from.address, bytes as usize, stream),
            [axis] if axis.to == unit && axis.from == unit => {
                self.copy(to.address, from.address, bytes as usize, stream)
            }
            _ => {
                let units = axes.iter().map(|axis| axis.length as u64).product();
                let words = axes.iter().flat_map(|axis| [axis.length, axis.to, axis.from]).map(i64::cast_unsigned);
                let words = [to.address, from.address, units].into_iter().chain(words);
                let parameters: Vec<u8> = words.flat_map(u64::to_le_bytes).collect();
                let grid = [units.div_ceil(BLOCK.into()).min(MAX_BLOCKS) as u32, 1, 1];
                let launch = Launch { grid, block: [BLOCK, 1, 1], parameters: &parameters, ..Launch::default() };
                let (kernel, stream) = (self.copy_kernel(axes.len(), unit, interrupt)?, self.raw_stream(stream)?);
                self.call(|backend| backend.make_room(stream, interrupt))?;
                self.call(|_| kernel.launch(&launch, stream, interrupt)).map(drop)
            }
        }
    }

    fn copy_kernel(&self, axes: usize, unit: i64, interrupt: Interrupt<'_>) -> Result<Arc<dyn Function>> {
        if let Some(kernel) = self.0.copy_kernels.lock().get(&(axes, unit)) {
            return Ok(kernel.clone());
        }
        // Loading waits for running kernels, and cannot be interrupted.
        self.call(|backend| backend.wait(Work::All, interrupt))?;
        // A `Module` would hold the device that holds it. This one is unloaded when the device closes.
        let module = self.call(|backend| backend.load(&[&ptx(axes, unit)], &LoadOptions::default()))?;
        self.own_until_closed(module);
        let kernel = self.call(|backend| backend.function(module, "copy"))?;
        Ok(self.0.copy_kernels.lock().entry((axes, unit)).or_insert(kernel.into()).clone())
    }
}

/// The widest aligned unit to move, and the fewest axes that cover the copy, fastest in the destination first.
fn plan(to: View<'_>, from: View<'_>) -> (i64, Vec<Axis>) {
    let itemsize = to.layout.itemsize;
    let mut axes: Vec<_> = (0..to.layout.shape.len())
        .map(|k| Axis { length: to.layout.shape[k], to: to.layout.strides[k], from: from.layout.strides[k] })
        .filter(|axis| axis.length > 1)
        .collect();
    let start = itemsize | (to.address | from.address).cast_signed() | 8;
    let unit = 1 << axes.iter().fold(start, |bits, axis| bits | axis.to | axis.from).trailing_zeros();
    if itemsize > unit {
        axes.push(Axis { length: itemsize / unit, to: unit, from: unit });
    }
    axes.sort_by_key(|axis| axis.to.abs());
    axes.dedup_by(|outer, inner| {
        let continues = outer.to == inner.to * inner.length && outer.from == inner.from * inner.length;
        if continues {
            inner.length *= outer.length;
        }
        continues
    });
    (unit, axes)
}

/// A grid-stride loop that splits each unit's number into one index for each axis.
fn ptx(axes: usize, unit: i64) -> String {
    let (mut parameters, mut offsets) = (String::new(), String::new());
    for k in 0..axes {
        let _ = write!(parameters, ", .param .u64 length{k}, .param .u64 to{k}, .param .u64 from{k}");
        let _ = write!(
            offsets,
            "
    ld.param.u64 %value, [length{k}];
    rem.u64 %index, %rest, %value;
    div.u64 %rest, %rest, %value;
    ld.param.u64 %value, [to{k}];
    mad.lo.s64 %to, %index, %value, %to;
    ld.param.u64 %value, [from{k}];
    mad.lo.s64 %from, %index, %value, %from;"
        );
    }
    let bits = unit * 8;
    format!(
        ".version 6.3
.target sm_70
.address_size 64
.visible .entry copy(.param .u64 to, .param .u64 from, .param .u64 units{parameters})
{{
    .reg .pred %done;
    .reg .b32 %thread, %block, %blocks;
    .reg .b64 %unit, %units, %step, %rest, %index, %value, %to, %from;
    mov.u32 %thread, %tid.x;
    mov.u32 %block, %ctaid.x;
    mov.u32 %blocks, %nctaid.x;
    mad.lo.u32 %thread, %block, {BLOCK}, %thread;
    cvt.u64.u32 %unit, %thread;
    mul.wide.u32 %step, %blocks, {BLOCK};
    ld.param.u64 %units, [units];
NEXT:
    setp.ge.u64 %done, %unit, %units;
    @%done bra END;
    ld.param.u64 %to, [to];
    ld.param.u64 %from, [from];
    mov.u64 %rest, %unit;{offsets}
    ld.global.u{bits} %value, [%from];
    st.global.u{bits} [%to], %value;
    add.u64 %unit, %unit, %step;
    bra NEXT;
END:
    ret;
}}
"
    )
}

//! A launch moved onto copies of its memory on the emulator, so that it can be examined and leaves no trace.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use warpbook_compiler::host::{ArrayData, CapturedArray};
use warpbook_compiler::types::ArrayType;
use warpbook_compiler::{Constant, Dependency, Type};
use warpbook_device::{Buffer, Device, MemoryKind};

use crate::{Array, Error, Result, Specialisation, Value};

/// Addresses keep their remainder by this, which is what allocations are aligned to.
const ALIGNMENT: u64 = 256;

pub struct Copies {
    /// The arrays' own device if that is an emulator.
    pub device: Device,
    /// A checked build, which reads copies of the device arrays that the original captured.
    pub specialisation: Arc<Specialisation>,
    pub arguments: Vec<Value>,
    _memory: Vec<(Range<u64>, Buffer)>,
}

impl Copies {
    /// Arrays that overlap still do. `source` must be idle.
    pub fn new(specialisation: &Specialisation, arguments: &[Value], source: &Device) -> Result<Copies> {
        static BESIDE_A_GPU: LazyLock<Device> = LazyLock::new(Device::emulator);
        if specialisation.arguments().iter().any(holds_pointer) {
            let message = "a raw pointer has no size, so its memory cannot be copied. Pass an array";
            return Err(Error::Argument(message.into()));
        }
        let device = if source.is_emulator() { source } else { &BESIDE_A_GPU }.clone();
        let (mut arguments, mut dependencies) = (arguments.to_vec(), specialisation.dependencies().to_vec());

        let mut ranges = Vec::new();
        visit(&mut arguments, &mut dependencies, &mut |_, bytes| ranges.push(bytes));
        let copy = |bytes: Range<u64>| Ok((bytes.clone(), copy(bytes, source, &device)?));
        let memory = merged(ranges).into_iter().map(copy).collect::<Result<Vec<_>>>()?;
        visit(&mut arguments, &mut dependencies, &mut |address, bytes| {
            if let Some((original, buffer)) = memory.iter().find(|(original, _)| original.contains(&bytes.start)) {
                *address = buffer.address() + original.start % ALIGNMENT + (*address - original.start);
            }
        });
        Ok(Copies { specialisation: specialisation.checked_with(&dependencies), device, arguments, _memory: memory })
    }
}

fn holds_pointer(ty: &Type) -> bool {
    match ty {
        Type::Tuple(tuple) => tuple.items.iter().any(holds_pointer),
        Type::Optional(ty) => holds_pointer(ty),
        _ => matches!(ty, Type::Pointer(_)),
    }
}

fn merged(mut ranges: Vec<Range<u64>>) -> Vec<Range<u64>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let overlaps = next.start < last.end;
        last.end = if overlaps { last.end.max(next.end) } else { last.end };
        overlaps
    });
    ranges
}

fn copy(bytes: Range<u64>, source: &Device, device: &Device) -> Result<Buffer> {
    let (offset, size) = (bytes.start % ALIGNMENT, (bytes.end - bytes.start) as usize);
    let buffer = device.allocate(offset as usize + size, MemoryKind::Device)?;
    if source == device {
        device.copy(buffer.address() + offset, bytes.start, size, None)?;
    } else {
        let mut staged = vec![0; size];
        source.download(&mut staged, bytes.start, None)?;
        device.upload(buffer.address() + offset, &staged, None)?;
    }
    Ok(buffer)
}

/// Takes the address of an array or a record that is not empty, and the bytes that it spans.
type Visitor<'a> = &'a mut dyn FnMut(&mut u64, Range<u64>);

fn visit(arguments: &mut [Value], dependencies: &mut [Dependency], visitor: Visitor<'_>) {
    arguments.iter_mut().for_each(|value| visit_value(value, visitor));
    dependencies.iter_mut().flat_map(|it| &mut it.answer).for_each(|answer| visit_constant(answer, visitor));
}

fn visit_value(value: &mut Value, visitor: Visitor<'_>) {
    match value {
        Value::Array(array) => array.bytes().into_iter().for_each(|bytes| visitor(&mut array.address, bytes)),
        Value::Record(Type::Record(record), address) if record.size > 0 => {
            visitor(address, *address..*address + record.size)
        }
        Value::Tuple(items, _) => items.iter_mut().for_each(|item| visit_value(item, visitor)),
        _ => {}
    }
}

fn visit_constant(constant: &mut Constant, visitor: Visitor<'_>) {
    match constant {
        Constant::Array(array) if matches!(array.data, ArrayData::Device { .. }) => {
            if let CapturedArray { ty, shape, data: ArrayData::Device { address, strides } } = Arc::make_mut(array) {
                let (ty, shape) = (ArrayType::clone(ty), shape.iter().map(|extent| extent.cast_signed()).collect());
                let array = Array { ty, address: *address, shape, strides: strides[..].into() };
                array.bytes().into_iter().for_each(|bytes| visitor(address, bytes));
            }
        }
        Constant::Tuple(items, _) => Arc::make_mut(items).iter_mut().for_each(|item| visit_constant(item, visitor)),
        _ => {}
    }
}

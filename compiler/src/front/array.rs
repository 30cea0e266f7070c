//! An array's parts, and the addresses of its elements.

use super::{Fallible, Frame, Value, error};
use crate::ir::{self, Binary, Compare};
use crate::types::{ArrayType, Layout, Type};

#[derive(Clone)]
pub(crate) struct Array {
    pub ty: ArrayType,
    pub address: ir::Value,
    pub shape: ir::Values,
    /// In bytes. Read only if the layout is [`Layout::Any`]: see [`Array::strides`].
    pub strides: ir::Values,
}

impl Array {
    pub fn of(value: &Value) -> Fallible<Array> {
        let Type::Array(ty) = &value.ty else {
            return Err(error(format!("an array is needed here, not {}", value.ty)).about(value));
        };
        let (shape, strides) = value.parts[1..].split_at(ty.ndim);
        Ok(Array { ty: (**ty).clone(), address: value.part(), shape: shape.into(), strides: strides.into() })
    }

    pub fn writable(value: &Value) -> Fallible<Array> {
        let array = Array::of(value)?;
        if array.ty.readonly {
            let help = "an array from a global or a closure is a constant copy: pass it to the kernel as an argument";
            return Err(error("this array is read-only").about(value).help(help));
        }
        Ok(array)
    }

    pub fn value(self) -> Value {
        let strides = if self.ty.layout == Layout::Any { self.strides } else { ir::Values::new() };
        Value::new(self.ty, std::iter::once(self.address).chain(self.shape).chain(strides))
    }

    pub fn item_size(&self) -> u64 {
        self.ty.element.storage().map_or(0, |(size, _)| size)
    }

    pub fn alignment(&self) -> u64 {
        self.ty.element.storage().filter(|_| self.ty.aligned).map_or(1, |(_, align)| align.max(1))
    }

    pub fn size(&self, frame: &mut Frame) -> ir::Value {
        frame.product(&self.shape)
    }

    pub fn strides(&self, frame: &mut Frame) -> ir::Values {
        let item = frame.ir.i64(self.item_size() as i64);
        let mut stride = |inner: &[ir::Value]| {
            let count = frame.product(inner);
            frame.ir.binary(Binary::Mul, count, item)
        };
        match self.ty.layout {
            Layout::Any => self.strides.clone(),
            Layout::C => (0..self.ty.ndim).map(|axis| stride(&self.shape[axis + 1..])).collect(),
            Layout::F => (0..self.ty.ndim).map(|axis| stride(&self.shape[..axis])).collect(),
        }
    }

    /// The address of an element. There is an index for each axis, and each is in range.
    pub fn element(&self, frame: &mut Frame, indices: &[ir::Value]) -> ir::Value {
        let mut axes: Vec<usize> = (0..self.ty.ndim).collect();
        let zero = frame.ir.i64(0);
        let mut scaled = |index: ir::Value, scale: ir::Value, rest: ir::Value| {
            let product = if index == zero { zero } else { frame.ir.binary(Binary::Mul, index, scale) };
            frame.ir.binary(Binary::Add, product, rest)
        };
        if self.ty.layout == Layout::Any {
            let bytes = axes.into_iter().fold(zero, |sum, axis| scaled(indices[axis], self.strides[axis], sum));
            return frame.ir.offset(self.address, bytes, 1);
        }
        if self.ty.layout == Layout::F {
            axes.reverse();
        }
        let flat = axes.into_iter().fold(zero, |flat, axis| scaled(flat, self.shape[axis], indices[axis]));
        frame.ir.offset(self.address, flat, self.item_size())
    }

    /// The address of the element that comes at `index` in row-major order.
    pub fn flat_address(&self, frame: &mut Frame, index: ir::Value) -> ir::Value {
        if self.ty.layout == Layout::C {
            return frame.ir.offset(self.address, index, self.item_size());
        }
        let mut indices = ir::Values::from_elem(index, self.ty.ndim);
        for axis in (1..self.ty.ndim).rev() {
            indices[axis - 1] = frame.ir.binary(Binary::UDiv, indices[axis], self.shape[axis]);
            indices[axis] = frame.ir.binary(Binary::URem, indices[axis], self.shape[axis]);
        }
        self.element(frame, &indices)
    }

    pub fn load(&self, frame: &mut Frame, address: ir::Value) -> Value {
        frame.load(&self.ty.element, address, self.alignment())
    }

    pub fn store(&self, frame: &mut Frame, address: ir::Value, value: &Value) -> Fallible<()> {
        frame.store(&self.ty.element, address, self.alignment(), value)
    }

    /// `array[index]`, for an index that is in range.
    pub fn row(&self, frame: &mut Frame, index: ir::Value) -> Value {
        let mut indices = ir::Values::from_elem(frame.ir.i64(0), self.ty.ndim);
        indices[0] = index;
        let address = self.element(frame, &indices);
        if self.ty.ndim == 1 {
            return self.load(frame, address);
        }
        let layout = if self.ty.layout == Layout::C { Layout::C } else { Layout::Any };
        let ty = ArrayType { ndim: self.ty.ndim - 1, layout, ..self.ty.clone() };
        Array { ty, address, shape: self.shape[1..].into(), strides: self.strides(frame)[1..].into() }.value()
    }

    /// Calls `visit` with the indices of each element, in row-major order.
    pub fn for_each(
        &self,
        frame: &mut Frame,
        visit: &mut dyn FnMut(&mut Frame, &[ir::Value]) -> Fallible<()>,
    ) -> Fallible<()> {
        fn nest(
            frame: &mut Frame,
            shape: &[ir::Value],
            outer: &[ir::Value],
            visit: &mut dyn FnMut(&mut Frame, &[ir::Value]) -> Fallible<()>,
        ) -> Fallible<()> {
            let Some((&extent, inner)) = shape.split_first() else { return visit(frame, outer) };
            let turn = |frame: &mut Frame, index, _: &[ir::Value]| {
                nest(frame, inner, &[outer, &[index]].concat(), visit).map(|()| ir::Values::new())
            };
            frame.fold_over(extent, &[], turn).map(drop)
        }
        nest(frame, &self.shape, &[], visit)
    }

    /// `array[...] = value`, for a scalar, a tuple, or an array that broadcasts.
    pub fn assign(&self, frame: &mut Frame, value: &Value) -> Fallible<()> {
        let value = &frame.unwrap(value);
        match &value.ty {
            Type::Array(source) if source.ndim > 0 && self.ty.ndim == 0 => {
                let help = format!("give it an index for each of its axes, to get one {}", source.element);
                Err(error("a whole array cannot be stored in one element").about(value).help(help))
            }
            Type::Array(source) if source.ndim > 0 => self.copy_from(frame, value),
            Type::Tuple(tuple) if self.ty.ndim > 0 && self.ty.element.record().is_none() => {
                let differs = frame.ir.compare_with(Compare::Ne, self.shape[0], tuple.items.len() as i64);
                frame.check(differs, "ValueError", "cannot assign slice from input of different size");
                value.spread().iter().zip(0..).try_for_each(|(item, index)| {
                    let index = frame.ir.i64(index);
                    if self.ty.ndim > 1 {
                        return Array::of(&self.row(frame, index))?.assign(frame, item);
                    }
                    let address = self.element(frame, &[index]);
                    self.store(frame, address, item)
                })
            }
            _ => self.for_each(frame, &mut |frame, indices| {
                let address = self.element(frame, indices);
                self.store(frame, address, value)
            }),
        }
    }

    /// Where the two overlap, as in `a[1:] = a[:-1]`, it walks away from the overlap, as `memmove` does.
    fn copy_from(&self, frame: &mut Frame, value: &Value) -> Fallible<()> {
        let mut source = Array::of(value)?;
        let Some(added) = self.ty.ndim.checked_sub(source.ty.ndim) else {
            let message = format!("a {}-d array cannot be assigned to a {}-d slice", source.ty.ndim, self.ty.ndim);
            return Err(error(message).about(value));
        };
        let zero = frame.ir.i64(0);
        let mut strides = source.strides(frame);
        for ((stride, &have), &want) in strides.iter_mut().zip(&source.shape).zip(&self.shape[added..]) {
            let (is_one, differs) =
                (frame.ir.compare_with(Compare::Eq, have, 1), frame.ir.compare(Compare::Ne, have, want));
            let is_not_one = frame.ir.not(is_one);
            let is_wrong = frame.ir.binary(Binary::And, differs, is_not_one);
            frame.check(is_wrong, "ValueError", "cannot assign slice from input of different size");
            *stride = frame.ir.select(is_one, zero, *stride);
        }
        (source.strides, source.ty.layout) = (strides, Layout::Any);
        let [from, to] =
            [source.address, self.address].map(|address| frame.ir.cast(ir::Cast::Bits, address, ir::Ty::I64));
        let is_ahead = frame.ir.compare(Compare::ULt, from, to);
        let falls: ir::Values =
            self.strides(frame).iter().map(|&it| frame.ir.compare_with(Compare::SLt, it, 0)).collect();
        let backwards: ir::Values = falls.iter().map(|&falls| frame.ir.binary(Binary::Xor, is_ahead, falls)).collect();
        self.for_each(frame, &mut |frame, indices| {
            let turned = indices.iter().zip(&self.shape).zip(&backwards).map(|((&index, &extent), &backwards)| {
                let complement = frame.ir.not(index);
                let from_end = frame.ir.binary(Binary::Add, extent, complement);
                frame.ir.select(backwards, from_end, index)
            });
            let indices: ir::Values = turned.collect();
            let address = source.element(frame, &indices[added..]);
            let element = source.load(frame, address);
            let address = self.element(frame, &indices);
            self.store(frame, address, &value.with(element.ty, &element.parts))
        })
    }
}

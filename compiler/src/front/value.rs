//! Values, and how each type is split into scalars.

use std::sync::Arc;

use ruff_text_size::TextRange;

use crate::host::Constant;
use crate::ir::{self, Ty};
use crate::types::{Internal, Layout, Number, TupleClass, TupleType, Type};

#[derive(Clone, Debug)]
pub(crate) struct Value {
    pub ty: Type,
    pub parts: ir::Values,
    /// The expression that gave it.
    pub at: TextRange,
    /// For a variable's value, what was assigned. Otherwise the same as `at`.
    pub origin: TextRange,
}

impl Value {
    pub fn new(ty: impl Into<Type>, parts: impl IntoIterator<Item = ir::Value>) -> Value {
        Value {
            ty: ty.into(),
            parts: parts.into_iter().collect(),
            at: TextRange::default(),
            origin: TextRange::default(),
        }
    }

    pub fn scalar(ty: impl Into<Type>, part: ir::Value) -> Value {
        Value::new(ty, [part])
    }

    pub fn none() -> Value {
        Value::new(Type::None, [])
    }

    /// A value that exists only at compile time.
    pub fn fixed(constant: Constant) -> Value {
        Value::new(Type::Static(Arc::new(constant)), [])
    }

    pub fn tuple(items: impl IntoIterator<Item = Value>) -> Value {
        Value::named_tuple(items, None)
    }

    pub fn named_tuple(items: impl IntoIterator<Item = Value>, class: Option<Arc<TupleClass>>) -> Value {
        let (items, parts): (Vec<Type>, Vec<ir::Values>) = items.into_iter().map(|item| (item.ty, item.parts)).unzip();
        Value::new(Type::Tuple(Arc::new(TupleType { items, class })), parts.into_iter().flatten())
    }

    /// The scalar of a value that has one.
    pub fn part(&self) -> ir::Value {
        self.parts[0]
    }

    pub fn placed(self, at: TextRange) -> Value {
        Value { at, origin: at, ..self }
    }

    /// Another value from the same expression.
    pub fn with(&self, ty: impl Into<Type>, parts: &[ir::Value]) -> Value {
        Value { ty: ty.into(), parts: parts.into(), at: self.at, origin: self.origin }
    }

    /// The values of these types that lie side by side in this one.
    pub fn split<'a>(&self, types: impl IntoIterator<Item = &'a Type>) -> Vec<Value> {
        let mut start = 0;
        let next = |ty: &Type| {
            let end = start + ty.parts().len();
            self.with(ty.clone(), &self.parts[std::mem::replace(&mut start, end)..end])
        };
        types.into_iter().map(next).collect()
    }

    /// The items of a tuple.
    pub fn items(&self) -> Option<Vec<Value>> {
        match &self.ty {
            Type::Tuple(tuple) => Some(self.split(&tuple.items)),
            _ => None,
        }
    }

    /// The items of a tuple, or else the value alone, as in a shape or an index.
    pub fn spread(&self) -> Vec<Value> {
        self.items().unwrap_or_else(|| vec![self.clone()])
    }

    /// The result of `math.floor` or its kin as the float that it also is. Anything else stays as it is.
    pub fn as_float(&self) -> Value {
        match self.ty {
            Type::Internal(Internal::Rounded(float)) => self.with(float, &self.parts[1..]),
            _ => self.clone(),
        }
    }

    pub fn is_rounded(&self) -> bool {
        matches!(self.ty, Type::Internal(Internal::Rounded(_)))
    }

    pub fn text(&self) -> Option<&Arc<str>> {
        match self.ty.constant()? {
            Constant::Str(text) => Some(text),
            _ => None,
        }
    }
}

impl Number {
    /// The type of the scalar, or of each of a complex number's two.
    pub(crate) fn scalar(self) -> Ty {
        match self {
            Number::Bool => Ty::I1,
            Number::I8 | Number::U8 => Ty::I8,
            Number::I16 | Number::U16 => Ty::I16,
            Number::I32 | Number::U32 => Ty::I32,
            Number::I64 | Number::U64 => Ty::I64,
            Number::F16 => Ty::F16,
            Number::F32 | Number::C64 => Ty::F32,
            Number::F64 | Number::C128 => Ty::F64,
        }
    }

    /// The integer type that holds its bits in inline PTX, which has no registers of fewer than 16 bits.
    pub(crate) fn register(self) -> Ty {
        if self.size() == 1 { Ty::I16 } else { self.scalar().as_integer() }
    }
}

type Parts = smallvec::SmallVec<[Ty; 16]>;

impl Type {
    pub(crate) fn parts(&self) -> Parts {
        let mut parts = Parts::new();
        self.push_parts(&mut parts);
        parts
    }

    fn push_parts(&self, parts: &mut Parts) {
        let mut repeat = |ty: Ty, count: usize| parts.extend(std::iter::repeat_n(ty, count));
        match self {
            Type::None | Type::Static(_) | Type::Internal(Internal::Unknown | Internal::GridGroup) => {}
            Type::Internal(Internal::Rounded(float)) => {
                repeat(Ty::I64, 1);
                repeat(float.scalar(), 1);
            }
            Type::Number(number) | Type::Internal(Internal::Weak(number)) => {
                repeat(number.scalar(), 1 + usize::from(number.is_complex()));
            }
            Type::DateTime(_) | Type::TimeDelta(_) => repeat(Ty::I64, 1),
            Type::Chars { unicode, len } => repeat(if *unicode { Ty::I32 } else { Ty::I8 }, *len as usize),
            Type::Pointer(_) | Type::Record(_) => repeat(Ty::Ptr, 1),
            Type::Array(array) => {
                repeat(Ty::Ptr, 1);
                repeat(Ty::I64, array.ndim * if array.layout == Layout::Any { 2 } else { 1 });
            }
            Type::Tuple(tuple) => tuple.items.iter().for_each(|item| item.push_parts(parts)),
            Type::Enum(class) => class.value.push_parts(parts),
            Type::Vector(number, count) => repeat(number.scalar(), usize::from(*count)),
            Type::Optional(ty) => {
                repeat(Ty::I1, 1);
                ty.push_parts(parts);
            }
            Type::Internal(Internal::Range(number)) => repeat(number.scalar(), 3),
            Type::Internal(Internal::Slice(given)) => repeat(Ty::I64, given.iter().filter(|&&given| given).count()),
            Type::Internal(Internal::Enumerate(of)) => {
                repeat(Ty::I64, 1);
                of.push_parts(parts);
            }
            Type::Internal(Internal::Zip(all)) => all.iter().for_each(|each| each.push_parts(parts)),
            Type::Internal(Internal::Formatted(fields)) => fields.iter().for_each(|(ty, _)| ty.push_parts(parts)),
            Type::Internal(
                Internal::Reversed(of) | Internal::Flat(of) | Internal::Unrolled(of) | Internal::Method(_, of),
            ) => of.push_parts(parts),
            Type::Internal(Internal::Closure(closure)) => closure.slots().for_each(|slot| slot.ty.push_parts(parts)),
        }
    }

    /// How many types and characters it is made of, and how deeply those nest.
    pub(super) fn bulk(&self) -> (usize, usize) {
        let of = |inner: &mut dyn Iterator<Item = &Type>| {
            inner.map(Type::bulk).fold((1, 1), |(count, depth), each| (count + each.0, depth.max(each.1 + 1)))
        };
        match self {
            Type::Chars { len, .. } => (*len as usize, 1),
            Type::Tuple(tuple) => of(&mut tuple.items.iter()),
            Type::Internal(Internal::Zip(all)) => of(&mut all.iter()),
            Type::Internal(Internal::Formatted(fields)) => of(&mut fields.iter().map(|(ty, _)| ty)),
            Type::Internal(Internal::Closure(closure)) => of(&mut closure.slots().map(|slot| &slot.ty)),
            Type::Optional(inner)
            | Type::Internal(Internal::Enumerate(inner) | Internal::Reversed(inner) | Internal::Unrolled(inner)) => {
                of(&mut std::iter::once(&**inner))
            }
            _ => (1, 1),
        }
    }
}

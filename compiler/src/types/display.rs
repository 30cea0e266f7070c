//! Types as signatures spell them.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use super::{ArrayType, Internal, Layout, Signature, TupleType, Type};

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Type::None => f.write_str("none"),
            Type::Number(number) => number.fmt(f),
            Type::DateTime(unit) => write!(f, "datetime64[{}]", unit.code()),
            Type::TimeDelta(unit) => write!(f, "timedelta64[{}]", unit.code()),
            Type::Chars { unicode, len } => write!(f, "{}[{len}]", if *unicode { "str" } else { "bytes" }),
            Type::Array(array) => array.fmt(f),
            Type::Pointer(to) if **to == Type::None => f.write_str("voidptr"),
            Type::Pointer(to) => write!(f, "CPointer({to})"),
            Type::Tuple(tuple) => tuple.fmt(f),
            Type::Record(record) => {
                let fields = record.fields.iter().format_with(", ", |field, f| match field.shape.as_slice() {
                    [] => f(&format_args!("{}: {}", field.name, field.ty)),
                    shape => f(&format_args!("{}: {}[{}]", field.name, field.ty, shape.iter().format(", "))),
                });
                write!(f, "Record({fields})")
            }
            Type::Enum(class) => f.write_str(&class.name),
            Type::Vector(number, count) => write!(f, "{number}x{count}"),
            Type::Optional(ty) => write!(f, "{ty} | None"),
            Type::Static(constant) => constant.fmt(f),
            Type::Internal(internal) => internal.fmt(f),
        }
    }
}

impl Display for ArrayType {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let dense = match self.layout {
            Layout::C => self.ndim.checked_sub(1),
            Layout::F => Some(0),
            Layout::Any => None,
        };
        let axes = (0..self.ndim).map(|axis| if Some(axis) == dense { "::1" } else { ":" }).join(", ");
        let axes = if self.ndim == 0 { "()" } else { &axes };
        let readonly = if self.readonly { "readonly " } else { "" };
        let unaligned = if self.aligned { "" } else { "unaligned " };
        write!(f, "{readonly}{unaligned}{}[{axes}]", self.element)
    }
}

impl Display for TupleType {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (&self.class, self.items.as_slice()) {
            (Some(class), items) => {
                let fields = class.fields.iter().zip(items).map(|(name, ty)| format!("{name}: {ty}"));
                write!(f, "{}({})", class.name, fields.format(", "))
            }
            (None, [only]) => write!(f, "({only},)"),
            (None, items) if items.len() > 4 && items.iter().all_equal() => {
                write!(f, "UniTuple({}, {})", items[0], items.len())
            }
            (None, items) => write!(f, "({})", items.iter().format(", ")),
        }
    }
}

impl Display for Internal {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Internal::Unknown => f.write_str("?"),
            Internal::Rounded(_) => f.write_str("int64"),
            Internal::Weak(number) => write!(f, "weak {number}"),
            Internal::Range(number) => write!(f, "range[{number}]"),
            Internal::Slice(_) => f.write_str("slice"),
            Internal::Enumerate(of) => write!(f, "enumerate[{of}]"),
            Internal::Zip(of) => write!(f, "zip[{}]", of.iter().format(", ")),
            Internal::Reversed(of) => write!(f, "reversed[{of}]"),
            Internal::Unrolled(of) => of.fmt(f),
            Internal::Formatted(_) => f.write_str("f-string"),
            Internal::Flat(of) => write!(f, "flat[{of}]"),
            Internal::Closure(closure) => write!(f, "function {}", closure.definition.name()),
            Internal::Method(name, _) => write!(f, "method {name}"),
            Internal::GridGroup => f.write_str("GridGroup"),
        }
    }
}

impl Display for Signature {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.returns {
            Some(Type::None) => f.write_str("void")?,
            Some(ty) => ty.fmt(f)?,
            None => {}
        }
        write!(f, "({})", self.arguments.iter().format(", "))
    }
}

//! When one type may stand in for another, and the type that two may share.

use std::sync::Arc;

use super::{ArrayType, Conversion, Internal, Layout, Number, RecordType, Signature, TupleType, Type};
use crate::host::Constant;

impl Type {
    pub(crate) const UNKNOWN: Type = Type::Internal(Internal::Unknown);

    pub(crate) fn is_unknown(&self) -> bool {
        match self {
            Type::Tuple(tuple) => tuple.items.iter().any(Type::is_unknown),
            other => *other == Type::UNKNOWN,
        }
    }

    /// The number type that a value counts as in arithmetic.
    pub(crate) fn as_number(&self) -> Option<Number> {
        match self {
            Type::Number(number) | Type::Internal(Internal::Weak(number)) => Some(*number),
            Type::Internal(Internal::Rounded(_)) => Some(Number::I64),
            Type::Enum(class) if class.is_int => class.value.number(),
            Type::Optional(ty) => ty.as_number(),
            Type::Array(array) if array.ndim == 0 => array.element.number(),
            _ => None,
        }
    }

    /// The number type that a value counts as beside a float or complex `partner`.
    pub(crate) fn beside(&self, partner: Number) -> Option<Number> {
        match self {
            Type::Internal(Internal::Rounded(float)) => Some(*float),
            Type::Internal(Internal::Weak(Number::C128)) => Some(partner.unify(Number::C64)),
            Type::Internal(Internal::Weak(_)) => Some(partner.real()),
            other => other.as_number(),
        }
    }

    /// The type with nothing left to decide by what it meets: how a result leaves the language.
    pub(crate) fn settled(&self) -> Type {
        match self {
            Type::Internal(Internal::Rounded(_)) => Type::I64,
            Type::Internal(Internal::Weak(number)) => Type::Number(*number),
            Type::Tuple(tuple) => Type::Tuple(Arc::new(TupleType {
                items: tuple.items.iter().map(Type::settled).collect(),
                class: tuple.class.clone(),
            })),
            other => other.clone(),
        }
    }

    /// The cost of passing this type where `to` is declared, or `None` if that cannot be done.
    pub fn conversion(&self, to: &Type) -> Option<Conversion> {
        if self == to {
            return Some(Conversion::Exact);
        }
        let at_least_safe = |conversion: Conversion| conversion.max(Conversion::Safe);
        match (self, to) {
            (Type::Array(from), Type::Array(to)) => {
                let fits = from.element == to.element
                    && from.ndim == to.ndim
                    && (from.layout == to.layout || to.layout == Layout::Any)
                    && (to.readonly || !from.readonly)
                    && (from.aligned || !to.aligned);
                fits.then_some(Conversion::Safe)
            }
            (Type::Tuple(from), Type::Tuple(to)) if from.items.len() == to.items.len() => {
                let mut pairs = from.items.iter().zip(&to.items);
                pairs.try_fold(Conversion::Promote, |worst, (from, to)| Some(worst.max(from.conversion(to)?)))
            }
            (Type::None, Type::Optional(_)) => Some(Conversion::Promote),
            (Type::Optional(from), Type::Optional(to)) => from.conversion(to),
            (_, Type::Optional(to)) => self.conversion(to).map(at_least_safe),
            (Type::Optional(from), _) => from.conversion(to),
            (Type::Enum(_), Type::Number(to)) => self.as_number()?.conversion(*to).map(at_least_safe),
            (_, Type::Number(to)) => self.as_number()?.conversion(*to),
            (Type::DateTime(from), Type::DateTime(to)) | (Type::TimeDelta(from), Type::TimeDelta(to)) => {
                from.ratio(*to).map(|_| Conversion::Safe)
            }
            (Type::Pointer(_), Type::Pointer(to)) if **to == Type::None => Some(Conversion::Safe),
            (Type::Number(Number::U64 | Number::I64), Type::Pointer(_)) => Some(Conversion::Unsafe),
            (Type::Record(from), Type::Record(to)) => {
                (from.fields.starts_with(&to.fields) && from.align >= to.align && (to.readonly || !from.readonly))
                    .then_some(Conversion::Safe)
            }
            _ => None,
        }
    }

    /// The type of a variable that holds this type on one path and `other` on another.
    pub(crate) fn unify(&self, other: &Type) -> Option<Type> {
        use Internal::{Range, Rounded, Unknown, Weak};
        if self == other {
            return Some(self.clone());
        }
        Some(match (self, other) {
            (Type::Internal(Unknown), ty) | (ty, Type::Internal(Unknown)) => ty.clone(),
            (Type::None, Type::Optional(ty)) | (Type::Optional(ty), Type::None) => Type::Optional(ty.clone()),
            (Type::None, ty) | (ty, Type::None) => Type::Optional(Arc::new(ty.settled())),
            (Type::Optional(a), Type::Optional(b)) => Type::Optional(Arc::new(a.unify(b)?)),
            (Type::Optional(a), b) | (b, Type::Optional(a)) => Type::Optional(Arc::new(a.unify(b)?)),
            (Type::Array(a), Type::Array(b)) if a.element == b.element && a.ndim == b.ndim => Type::from(ArrayType {
                layout: if a.layout == b.layout { a.layout } else { Layout::Any },
                readonly: a.readonly || b.readonly,
                aligned: a.aligned && b.aligned,
                ..(**a).clone()
            }),
            (Type::Array(_), _) | (_, Type::Array(_)) => return None,
            (Type::Record(a), Type::Record(b)) if (&a.fields, a.size) == (&b.fields, b.size) => {
                let (align, readonly) = (a.align.min(b.align), a.readonly || b.readonly);
                Type::Record(Arc::new(RecordType { align, readonly, ..(**a).clone() }))
            }
            (Type::Tuple(a), Type::Tuple(b)) if a.items.len() == b.items.len() && a.class == b.class => {
                let items = a.items.iter().zip(&b.items).map(|(a, b)| a.unify(b)).collect::<Option<_>>()?;
                Type::Tuple(Arc::new(TupleType { items, class: a.class.clone() }))
            }
            (Type::DateTime(a), Type::DateTime(b)) => Type::DateTime(a.common(*b)?),
            (Type::TimeDelta(a), Type::TimeDelta(b)) => Type::TimeDelta(a.common(*b)?),
            (Type::Internal(Range(a)), Type::Internal(Range(b))) if a.unify(*b).is_integer() => {
                Range(a.unify(*b)).into()
            }
            (Type::Internal(Rounded(a)), Type::Internal(Rounded(b))) => Rounded(a.unify(*b)).into(),
            (Type::Internal(Weak(a)), Type::Internal(Weak(b))) => Weak(a.unify(*b)).into(),
            (Type::Number(a), b) | (b, Type::Number(a)) if a.real().is_float() => a.unify(b.beside(*a)?).into(),
            (a, b) => a.as_number()?.unify(b.as_number()?).into(),
        })
    }

    /// The compile-time value that this type stands for.
    pub fn constant(&self) -> Option<&Constant> {
        match self {
            Type::Static(constant) => Some(constant),
            _ => None,
        }
    }
}

/// Ranks a candidate as Numba does, by its counts of unsafe, safe and promoting conversions. Lower is better.
pub(crate) fn rating(conversions: impl Iterator<Item = Option<Conversion>>) -> Option<[u32; 3]> {
    let mut counts = [0; 3];
    for conversion in conversions {
        match conversion? {
            Conversion::Unsafe => counts[0] += 1,
            Conversion::Safe => counts[1] += 1,
            Conversion::Promote => counts[2] += 1,
            Conversion::Exact => {}
        }
    }
    Some(counts)
}

impl Signature {
    /// How well `arguments` fit, as counts of unsafe, safe and promoting conversions. Lower is better.
    pub fn rating(&self, arguments: &[Type]) -> Option<[u32; 3]> {
        let pairs = arguments.iter().zip(&self.arguments);
        rating(pairs.map(|(from, to)| from.conversion(to))).filter(|_| arguments.len() == self.arguments.len())
    }
}

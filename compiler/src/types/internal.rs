//! Types that a kernel's own expressions produce, and that no signature can name.

use std::sync::Arc;

use super::{Number, Type};
use crate::host::Function;
use crate::source::Definition;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Internal {
    /// The result of an expression that failed to type. It raises no further errors.
    Unknown,
    /// What `math.floor`, `ceil` and `trunc` give: an int64, and beside it the rounded float, for where it meets one.
    Rounded(Number),
    /// A Python number under `literals="weak"`, which takes the type of a float that it meets.
    Weak(Number),
    Range(Number),
    /// Which of start, stop and step were given.
    Slice([bool; 3]),
    Enumerate(Arc<Type>),
    Zip(Arc<[Type]>),
    Reversed(Arc<Type>),
    /// From `literal_unroll`: a loop over it is unrolled, so that each item may be a constant.
    Unrolled(Arc<Type>),
    /// An f-string: its fields, text among them, each with its format specification.
    Formatted(Arc<[(Type, Arc<str>)]>),
    /// `array.flat`.
    Flat(Arc<Type>),
    Closure(Arc<Closure>),
    /// A builtin method and the type of its receiver.
    Method(&'static str, Arc<Type>),
    GridGroup,
}

/// A function or lambda that is defined inside a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Closure {
    pub(crate) definition: Definition,
    /// The host function around it, whose globals and options it shares.
    pub(crate) scope: Arc<Function>,
    pub(crate) defaults: Vec<Slot>,
    /// The enclosing variables that it uses. They are read when it is called or passed on, as Python binds late.
    pub(crate) captures: Option<Vec<Slot>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slot {
    pub name: Arc<str>,
    pub ty: Type,
}

//! What inference decided at each place, as data.

use std::ops::Range;
use std::sync::Arc;

use crate::source::Definition;
use crate::types::Type;

/// One entry for each specialisation of each function that was typed. The entry function is first.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub functions: Vec<FunctionTrace>,
}

#[derive(Clone, Debug)]
pub struct FunctionTrace {
    pub definition: Definition,
    pub parameters: Vec<(Arc<str>, Type)>,
    /// `None` if the function failed to type.
    pub returns: Option<Type>,
    /// In the order of inference. A loop's body appears once, with its final types; an unrolled one, once per item.
    pub events: Vec<Event>,
    /// It was taken from a [`crate::Memo`], and not typed again.
    pub recalled: bool,
}

#[derive(Clone, Debug)]
pub struct Event {
    /// Byte offsets into the text of the definition's file.
    pub range: Range<usize>,
    /// The type that resulted.
    pub ty: Type,
    pub step: Step,
}

#[derive(Clone, Debug)]
pub enum Step {
    Literal,
    /// A local variable was read.
    Variable(Arc<str>),
    /// A global, a closure cell or an attribute of a host object was read, and frozen as a constant.
    Captured,
    /// An operator, index, attribute or builtin function, by its name in the table, with its arguments' types after
    /// any casts.
    Builtin {
        name: &'static str,
        arguments: Vec<Type>,
    },
    /// A device function, by its name, with its arguments' types.
    Call {
        name: String,
        arguments: Vec<Type>,
    },
    /// An implicit cast.
    Cast {
        from: Type,
    },
    /// A variable was bound: a parameter, an assignment or a loop's target.
    Assign(Arc<str>),
    /// Paths with different types met. `variable` is `None` for a conditional expression or the returned value.
    Join {
        variable: Option<Arc<str>>,
        from: Vec<Type>,
    },
    /// A loop's body gave a variable a wider type than it had on entry.
    Widen {
        variable: Arc<str>,
        from: Type,
    },
    /// A constant condition ruled this code out, so it was not typed.
    Pruned,
    /// An operation on float32 (or narrower) was done in float64 because of the operand at `range`, of type `culprit`.
    Float64 {
        culprit: Type,
    },
}

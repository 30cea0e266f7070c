//! The table of builtins.

/// How a kernel reaches a builtin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It is called: `cuda.grid`, `math.sqrt`, `builtins.len`, `operator.add`.
    Function,
    /// It is read: `cuda.threadIdx`, `cuda.laneid`.
    Variable,
    /// It is called on a value: `array.view`. No host object stands for it.
    Method,
    /// It is read from a value: `array.shape`. No host object stands for it.
    Attribute,
}

pub struct Builtin {
    /// The dotted path of the host object that stands for it.
    pub name: &'static str,
    pub doc: &'static str,
    pub kind: Kind,
}

impl Builtin {
    /// Each way to call it, such as `math.sqrt(float32) -> float32`.
    pub fn signatures(&self) -> Vec<String> {
        Vec::new()
    }
}

pub fn all() -> &'static [Builtin] {
    &[]
}

pub fn find(name: &str) -> Option<&'static Builtin> {
    None
}

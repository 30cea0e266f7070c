//! PTX's fundamental types.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    /// `f16`, `f32` and `f64`.
    Float,
    BrainFloat,
    /// `f16x2`
    FloatPair,
    /// `bf16x2`
    BrainFloatPair,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub class: Class,
    pub bits: u32,
}

macro_rules! types {
    ($($constant:ident $name:literal $class:ident $bits:literal,)*) => {
        impl Type {
            $(pub const $constant: Type = Type { class: Class::$class, bits: $bits };)*

            pub fn named(name: &str) -> Option<Type> {
                match name {
                    $($name => Some(Type::$constant),)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(Type::$constant => $name,)*
                    _ => "?",
                }
            }
        }
    };
}

types! {
    PRED "pred" Predicate 1,
    B8 "b8" Bits 8, B16 "b16" Bits 16, B32 "b32" Bits 32, B64 "b64" Bits 64,
    U8 "u8" Unsigned 8, U16 "u16" Unsigned 16, U32 "u32" Unsigned 32, U64 "u64" Unsigned 64,
    S8 "s8" Signed 8, S16 "s16" Signed 16, S32 "s32" Signed 32, S64 "s64" Signed 64,
    F16 "f16" Float 16, F32 "f32" Float 32, F64 "f64" Float 64, BF16 "bf16" BrainFloat 16,
    F16X2 "f16x2" FloatPair 32, BF16X2 "bf16x2" BrainFloatPair 32,
}

impl Type {
    pub fn bytes(self) -> u32 {
        self.bits / 8
    }

    pub fn is_signed(self) -> bool {
        self.class == Class::Signed
    }

    pub fn is_float(self) -> bool {
        matches!(self.class, Class::Float | Class::BrainFloat | Class::FloatPair | Class::BrainFloatPair)
    }

    pub fn with_bits(self, bits: u32) -> Type {
        Type { bits, ..self }
    }

    /// The type of each half of a packed pair.
    pub fn half(self) -> Option<Type> {
        match self.class {
            Class::FloatPair => Some(Type::F16),
            Class::BrainFloatPair => Some(Type::BF16),
            _ => None,
        }
    }
}

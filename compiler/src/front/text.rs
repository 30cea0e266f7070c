//! Values as text, for `print` and for the messages of exceptions.

use std::sync::Arc;

use ruff_python_ast::{self as ast, ConversionFlag, FStringPart, InterpolatedStringElement};
use ruff_text_size::Ranged;

use super::{Fallible, Frame, Value, error};
use crate::host::Constant;
use crate::ir::{self, Ty};
use crate::types::{Internal, Number, Type};

pub(crate) enum Fragment {
    Text(String),
    /// A real number, and its format specification from an f-string.
    Number(Number, ir::Value, Arc<str>),
}

impl Frame<'_> {
    /// An f-string is a list of values, each with its format. Only `print` and exceptions can use one.
    pub(super) fn formatted(&mut self, text: &ast::ExprFString) -> Fallible {
        let plain = |text: &str| (Value::fixed(Constant::Str(text.into())), Arc::<str>::from(""));
        let mut fields = Vec::new();
        for part in &text.value {
            let elements = match part {
                FStringPart::FString(inner) => &inner.elements,
                FStringPart::Literal(literal) => {
                    fields.push(plain(&literal.value));
                    continue;
                }
            };
            for element in elements {
                let field = match element {
                    InterpolatedStringElement::Interpolation(field) => field,
                    InterpolatedStringElement::Literal(literal) => {
                        fields.push(plain(&literal.value));
                        continue;
                    }
                };
                let format = field.format_spec.as_ref().map_or("", |spec| self.definition.text(spec.range())).into();
                if field.conversion != ConversionFlag::None {
                    return Err(error("conversions such as `!r` are not supported in a kernel").at(field.range));
                }
                fields.extend(field.debug_text.iter().map(|debug| plain(debug.as_str())));
                fields.push((self.expression(&field.expression)?, format));
            }
        }
        let parts = fields.iter().flat_map(|(value, _)| value.parts.clone()).collect::<ir::Values>();
        Ok(Value::new(
            Internal::Formatted(fields.into_iter().map(|(value, format)| (value.ty, format)).collect()),
            parts,
        ))
    }

    /// The characters of a string of this kind, constant or not.
    pub fn characters(&mut self, text: &Value, unicode: bool) -> Option<ir::Values> {
        Some(match (&text.ty, text.ty.constant()) {
            (&Type::Chars { unicode: kind, .. }, _) if kind == unicode => text.parts.clone(),
            (_, Some(Constant::Str(text))) if unicode => {
                text.chars().map(|c| self.ir.constant(Ty::I32, c.into())).collect()
            }
            (_, Some(Constant::Bytes(bytes))) if !unicode => {
                bytes.iter().map(|&c| self.ir.constant(Ty::I8, c.into())).collect()
            }
            _ => return None,
        })
    }

    pub fn fragments(&mut self, values: &[Value], separator: &str) -> Fallible<Vec<Fragment>> {
        let mut fragments = Vec::new();
        for (index, value) in values.iter().enumerate() {
            fragments.extend((index > 0).then(|| Fragment::Text(separator.into())));
            fragments.extend(self.spell(value, &"".into())?);
        }
        Ok(fragments)
    }

    fn spell(&mut self, value: &Value, format: &Arc<str>) -> Fallible<Vec<Fragment>> {
        let text = |text: &str| Fragment::Text(text.into());
        let value = &self.unwrap(value);
        if !format.is_empty() && value.ty.as_number().is_none() {
            return Err(error(format!("a kernel can format only numbers, not {}", value.ty)).at(value.at));
        }
        Ok(match (&value.ty, value.ty.constant(), value.ty.as_number()) {
            (Type::None, ..) => vec![text("None")],
            (_, Some(Constant::Str(string)), _) => vec![text(string)],
            (_, Some(Constant::Type(ty)), _) => vec![text(&ty.to_string())],
            (Type::Internal(Internal::Formatted(fields)), ..) => {
                let values = value.split(fields.iter().map(|(ty, _)| ty));
                let described = values.iter().zip(fields.iter()).map(|(value, (_, format))| self.spell(value, format));
                described.collect::<Fallible<Vec<_>>>()?.into_iter().flatten().collect()
            }
            (Type::Tuple(tuple), ..) => {
                let close = text(if tuple.items.len() == 1 { ",)" } else { ")" });
                std::iter::once(text("(")).chain(self.fragments(&value.spread(), ", ")?).chain([close]).collect()
            }
            (Type::Vector(number, _), ..) => {
                let items = value.parts.iter().map(|&part| Value::scalar(*number, part));
                self.spell(&Value::tuple(items), format)?
            }
            (Type::Enum(class), ..) => self.spell(&value.with(class.value.clone(), &value.parts), format)?,
            (.., Some(number)) => {
                let parts = self.convert(value, &number.into())?.parts;
                let mut parts = parts.iter().map(|&part| Fragment::Number(number.real(), part, format.clone()));
                match (parts.next(), parts.next()) {
                    (Some(real), Some(imaginary)) => vec![text("complex("), real, text(", "), imaginary, text(")")],
                    (real, _) => real.into_iter().collect(),
                }
            }
            (other, ..) => {
                let help = matches!(other, Type::Array(_))
                    .then_some("print its elements, or look at it afterwards with %show");
                return Err(error(format!("a kernel cannot print {other}")).about(value).help_if(help));
            }
        })
    }
}

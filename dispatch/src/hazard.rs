//! The hazards that the emulator saw, told in the terms of the kernel's source.

use itertools::Itertools;
use warpbook_compiler::diagnostic::Label;
use warpbook_compiler::{Diagnostic, Span};
use warpbook_device::emulator::{Access, AccessKind, Hazard, Location, MaskProblem, Place, Space};

use crate::lines::Lines;
use crate::{Array, Specialisation, Value};

pub(crate) struct Hazards<'a> {
    pub lines: Lines,
    pub specialisation: &'a Specialisation,
    pub arguments: &'a [Value],
}

impl Hazards<'_> {
    /// One for each source line.
    pub fn explain(&self, hazards: &[Hazard]) -> Vec<Diagnostic> {
        let line =
            |diagnostic: &Diagnostic| (diagnostic.primary.span.file.name().to_owned(), diagnostic.primary.span.line());
        hazards.iter().map(|hazard| self.hazard(hazard)).unique_by(line).collect()
    }

    fn hazard(&self, hazard: &Hazard) -> Diagnostic {
        match hazard {
            Hazard::Race { place, earlier, later } => self.race(place, earlier, later),
            Hazard::UninitialisedRead { place, read } => {
                let message = format!("uninitialised read of {}: nothing has written it", self.element(place));
                let help = match place.space {
                    Space::Shared => "shared memory holds leftovers on a GPU: write it, then call cuda.syncthreads()",
                    Space::Local => "a local array holds leftovers on a GPU: write each element before it is read",
                    _ => "cuda.device_array does not clear memory: fill it first, or use cuda.to_device(np.zeros(...))",
                };
                self.report(&read.location, message, format!("read by {}", read.thread), help)
            }
            Hazard::DivergentBarrier { location, arrived, expected, absent, elsewhere } => {
                let message = format!("divergent barrier: only {arrived} of the block's {expected} threads reach it");
                let label = format!("{absent} {}", if elsewhere.is_some() { "waits at another" } else { "has exited" });
                let help =
                    "every thread of a block must reach the same barrier: keep it out of branches and before returns";
                let mut diagnostic = self.report(location, message, label, help);
                diagnostic.related.extend(elsewhere.iter().map(|other| self.label(other, "it waits here".into())));
                diagnostic
            }
            Hazard::WrongMask { location, thread, mask, problem } => {
                let label = match problem {
                    MaskProblem::CallerNotNamed => format!("{thread} is not in the mask that it gives"),
                    MaskProblem::AbsentSource { lane } => format!("{thread} reads lane {lane}, which takes no part"),
                };
                let help = "the mask must name each lane that calls, and each lane that is read must call";
                self.report(location, format!("wrong mask {mask:#010x} in a warp operation"), label, help)
            }
        }
    }

    fn race(&self, place: &Place, earlier: &Access, later: &Access) -> Diagnostic {
        let help = if self.span(&earlier.location).range == self.span(&later.location).range {
            "if many threads update one element, use cuda.atomic; else give each thread an element of its own"
        } else if earlier.thread.block == later.thread.block {
            "put cuda.syncthreads() between the two accesses"
        } else {
            "blocks run in no fixed order: use cuda.atomic, a grid sync or two kernels"
        };
        let by = |access: &Access| {
            let verb = match access.kind {
                AccessKind::Read => "read",
                AccessKind::Write => "written",
                AccessKind::Atomic => "updated atomically",
            };
            format!("{verb} by {}", access.thread)
        };
        let message = format!("data race on {}: nothing orders these two accesses", self.element(place));
        let mut diagnostic = self.report(&later.location, message, by(later), help);
        diagnostic.related.push(self.label(&earlier.location, by(earlier)));
        diagnostic
    }

    fn report(&self, location: &Location, message: String, label: String, help: &str) -> Diagnostic {
        let primary = self.label(location, label);
        Diagnostic { help: Some(help.into()), primary: primary.clone(), ..Diagnostic::new(primary.span, message) }
    }

    fn label(&self, location: &Location, text: String) -> Label {
        let text = if location.text == 0 { text } else { format!("{text}, in linked code at {location}") };
        Label { span: self.span(location), text }
    }

    fn span(&self, location: &Location) -> Span {
        self.lines.find(location).unwrap_or_else(|| self.specialisation.function().definition.span())
    }

    /// `out[3, 1]` for an argument's element, else its position in its allocation.
    fn element(&self, place: &Place) -> String {
        let parameters = self.specialisation.trace().functions.first().map_or(&[][..], |entry| &entry.parameters);
        let in_argument = parameters.iter().zip(self.arguments).find_map(|((name, ty), value)| match value {
            Value::Array(array) if place.space == Space::Global && !matches!(ty, warpbook_compiler::Type::Tuple(_)) => {
                let index = index_of(array, place.base + place.offset)?;
                Some(format!("`{name}[{}]`", if index.is_empty() { "()".into() } else { index.iter().join(", ") }))
            }
            _ => None,
        });
        let position = place.offset / u64::from(place.bytes.max(1));
        in_argument.unwrap_or_else(|| format!("element {position} of an array in {} memory", place.space))
    }
}

/// The index of the element that holds the byte at `address`.
fn index_of(array: &Array, address: u64) -> Option<Vec<i64>> {
    let axes = || array.shape.iter().zip(&array.strides);
    let lowest: i64 = axes().map(|(extent, stride)| ((extent - 1) * stride).min(0)).sum();
    let mut rest = address.wrapping_sub(array.address).cast_signed().checked_sub(lowest).filter(|rest| *rest >= 0)?;
    let mut index = vec![0; array.shape.len()];
    for (axis, (&extent, &stride)) in axes().enumerate().sorted_by_key(|(_, (_, stride))| -stride.abs()) {
        let steps = rest.checked_div(stride.abs()).unwrap_or(0).min(extent - 1);
        rest -= steps * stride.abs();
        index[axis] = if stride < 0 { extent - 1 - steps } else { steps };
    }
    let (size, _) = array.ty.element.storage()?;
    (rest < size.cast_signed() && !array.shape.contains(&0)).then_some(index)
}

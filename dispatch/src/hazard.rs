//! The hazards that the emulator saw, told in the terms of the kernel's source.

use itertools::Itertools;
use warpbook_compiler::diagnostic::Label;
use warpbook_compiler::{Diagnostic, Span, Type};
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
        let races = || hazards.iter().filter_map(racers);
        // A read that comes before the write that it races with has one cause, and the race names it.
        let is_symptom = |hazard: &Hazard| {
            matches!(hazard, Hazard::UninitialisedRead { read, .. }
                if races().any(|[earlier, later]| earlier.location == read.location && later.kind != AccessKind::Read
                    && self.span(&later.location).range != self.span(&read.location).range))
        };
        let line = |span: &Span| (span.file.name().to_owned(), span.line());
        // A race between two lines is often seen in both orders.
        let lines = |found: &Diagnostic| {
            found.related.iter().chain([&found.primary]).map(|label| line(&label.span)).sorted().collect_vec()
        };
        let explained = hazards.iter().filter(|hazard| !is_symptom(hazard)).map(|hazard| self.hazard(hazard));
        explained.unique_by(lines).unique_by(|found| line(&found.primary.span)).collect()
    }

    fn hazard(&self, hazard: &Hazard) -> Diagnostic {
        match hazard {
            Hazard::Race { place, earlier, later } => self.race(place, earlier, later),
            Hazard::UninitialisedRead { place, read } => {
                let message = format!("uninitialised read of {}: nothing has written it", self.element(place, read));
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
        let (first, second) = (self.span(&earlier.location), self.span(&later.location));
        let help = if first.range == second.range {
            "if many threads update one element, use cuda.atomic; else give each thread an element of its own"
        } else if earlier.thread.block != later.thread.block {
            "blocks run in no fixed order: use cuda.atomic, a grid sync or two kernels"
        } else if first.line() == second.line() {
            "read into a variable, call cuda.syncthreads(), and then write; or use cuda.atomic"
        } else {
            "put cuda.syncthreads() between the two accesses"
        };
        let by = |access: &Access| {
            let verb = match access.kind {
                AccessKind::Read => "read",
                AccessKind::Write => "written",
                AccessKind::Atomic => "updated atomically",
            };
            format!("{verb} by {}", access.thread)
        };
        let message = format!("data race on {}: nothing orders these two accesses", self.element(place, later));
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

    /// `out[3, 1]` where the index is known, else the array as the access spells it.
    fn element(&self, place: &Place, access: &Access) -> String {
        let spell = |name: &str, index: &[i64]| {
            format!("`{name}[{}]`", if index.is_empty() { "()".into() } else { index.iter().join(", ") })
        };
        let known = match place.space {
            Space::Global => self.in_argument(place.base + place.offset),
            _ => self.in_shared_array(place),
        };
        let span = self.span(&access.location);
        let array = span.text().split_once('[').map(|(array, _)| array);
        match (known, array.filter(|array| array.chars().all(|c| c.is_alphanumeric() || "._".contains(c)))) {
            (Some((name, index)), _) => spell(name, &index),
            (None, Some(array)) => format!("an element of `{array}`, in {} memory", place.space),
            (None, None) => format!("an element in {} memory", place.space),
        }
    }

    fn in_argument(&self, address: u64) -> Option<(&str, Vec<i64>)> {
        let parameters = &self.specialisation.trace().functions.first()?.parameters;
        parameters.iter().zip(self.arguments).find_map(|((name, ty), value)| match (value, ty) {
            // A `*args` parameter lies beside its first item.
            (_, Type::Tuple(_)) => None,
            (Value::Array(array), _) => Some((&**name, index_of(array, address)?)),
            _ => None,
        })
    }

    fn in_shared_array(&self, place: &Place) -> Option<(&str, Vec<i64>)> {
        let (name, shape, bytes) = self.specialisation.program().ok()?.shared_array(place.variable.as_ref()?)?;
        let mut rest = (place.offset * shape.iter().product::<u64>()).checked_div(bytes)?;
        let mut index = vec![0; shape.len()];
        for (position, extent) in index.iter_mut().zip(shape).rev() {
            (*position, rest) = (rest.checked_rem(*extent)?.cast_signed(), rest / extent);
        }
        Some((name, index))
    }
}

fn racers(hazard: &Hazard) -> Option<[&Access; 2]> {
    match hazard {
        Hazard::Race { earlier, later, .. } => Some([earlier, later]),
        _ => None,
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

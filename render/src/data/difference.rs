//! `%show a b`: where two arrays differ, and by how much at worst.

use itertools::Itertools;

use super::array::{Array, Element, Scalar, index_text, shape_text};
use super::charts::{self, Field, Look, figure};
use super::show::ShowError;
use super::statistics::Statistics;
use crate::document::{Block, Document};
use crate::number;
use crate::plot::{Chart, ColourMap, Figure, Scale};
use crate::text::{Line, Style, counted};

/// Each array comes with the user's expression for it.
pub fn difference(
    (left_label, left): (&str, &Array),
    (right_label, right): (&str, &Array),
) -> Result<Document, ShowError> {
    if left.shape != right.shape {
        return Err(ShowError::Shapes(shape_text(left.shape), shape_text(right.shape)));
    }
    let title = Line::new(Style::Strong, left_label).with(Style::Faint, " minus ").with(Style::Strong, right_label);
    let about = format!("{} and {}, shape {}", left.element.name(), right.element.name(), shape_text(left.shape));
    let mut document = Document::from_iter([Block::Heading(title, about.into())]);
    if left.size() == 0 {
        document.push(Block::Figure(charts::blank()));
        return Ok(document);
    }
    let field = Field { shape: left.shape, element: &|at| subtract(left.get(at), right.get(at)) };
    let statistics = Statistics::of(&field);
    let differing = (0..left.size()).filter(|&at| field.value(at) != 0.0).count();
    let largest = statistics
        .extremes
        .map(|[least, greatest]| if -least.0.value() > greatest.0.value() { least } else { greatest });
    let odd = statistics.nans.places.first().or(statistics.infinities.places.first()).copied();
    let worst = odd.or(largest.map(|(_, at)| at)).filter(|_| differing > 0);
    if let Some(worst) = worst {
        let pair = |at| {
            let error = field.value(at).abs() / right.get(at).value().abs();
            let relative =
                if error.is_finite() { format!(", relative {}", number::general(error, 3)) } else { String::new() };
            Line::new(Style::Strong, format!("{:.3}", (field.element)(at)))
                .plain(format!(" at {}: {} against {}", index_text(left.shape, at), exact(left, at), exact(right, at)))
                .with(Style::Faint, relative)
        };
        let share = format!("{} of {}", number::grouped(differing as i128), counted(left.size(), "element"));
        let mut facts = vec![("differ", share.into()), ("worst", pair(worst))];
        let finite = largest.filter(|(size, at)| *at != worst && size.value() != 0.0);
        facts.extend(finite.map(|(_, at)| ("worst finite", pair(at))));
        document.push(Block::Facts(facts));
    } else {
        let equal = format!("Equal in every element, of {}.", number::grouped(left.size() as i128));
        document.push(Block::Paragraph(Line::new(Style::Good, equal)));
    }
    document.push(Block::Figure(picture([left, right], &field, &statistics, worst)));
    Ok(document)
}

/// Zero where both are the same NaN or infinity, and exact for integers.
fn subtract(left: Scalar, right: Scalar) -> Scalar {
    let part =
        |left: f64, right: f64| if left == right || (left.is_nan() && right.is_nan()) { 0.0 } else { left - right };
    let ((a, b), (c, d)) = (left.parts(), right.parts());
    match (left, right) {
        (Scalar::Whole(left), Scalar::Whole(right)) => Scalar::Whole(left - right),
        (Scalar::Complex(..), _) | (_, Scalar::Complex(..)) => Scalar::Complex(part(a, c), part(b, d)),
        _ => Scalar::Real(part(a, c)),
    }
}

/// With enough digits to tell it from its neighbours.
fn exact(array: &Array, at: usize) -> String {
    match (array.get(at), array.element) {
        (Scalar::Real(value), Element::F64) => format!("{value:?}").to_lowercase(),
        (Scalar::Real(value), _) => format!("{:?}", value as f32).to_lowercase(),
        (value, Element::C64) => format!("{value:.9}"),
        (value, _) => format!("{value:.17}"),
    }
}

fn picture(both: [&Array; 2], field: &Field, statistics: &Statistics, worst: Option<usize>) -> Figure {
    if field.shape.len() < 2 {
        let values =
            charts::lines(&["first".into(), "second".into()], field.size(), |side, at| both[side].get(at).value());
        let rings = worst.map(|at| (at as f64, field.value(at))).filter(|(_, value)| value.is_finite());
        let difference = charts::lines(&[String::new()], field.size(), |_, at| field.value(at));
        return figure(
            vec![values, Chart { title: "difference".into(), rings: rings.into_iter().collect(), ..difference }],
            1,
        );
    }
    let (low, high) = statistics.range();
    let reach = high.max(-low);
    let look = Look {
        scale: Scale::covering(-reach, reach),
        colours: ColourMap::Diverging,
        circled: worst.into_iter().chain(Look::of(statistics).circled).unique().collect(),
    };
    match field.shape {
        [_, _] => figure(vec![charts::heat(field, 0, &look)], 1),
        _ => charts::slices(field, statistics, &look, false),
    }
}

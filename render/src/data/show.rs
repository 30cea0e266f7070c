//! `%show`, and the display of a device array that ends a cell.

use itertools::Itertools;

use super::array::{Array, shape_text};
use super::charts::{self, Field, Look, MAX_LINES, figure};
use super::statistics::Statistics;
use crate::document::{Block, Document};
use crate::number;
use crate::plot::Figure;
use crate::text::{Line, Style};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// By shape: a line, a heat map, an RGB image or slices.
    Auto,
    Histogram,
    /// Each row of a matrix as a line, or each column if those are fewer.
    Lines,
    /// Slices, even of what looks like an image.
    Slices,
}

#[derive(Debug, thiserror::Error)]
pub enum ShowError {
    #[error("the arrays' shapes differ: {0} and {1}")]
    Shapes(String, String),
    #[error("--lines draws a matrix with at most {MAX_LINES} rows or columns, and this array's shape is {0}")]
    Lines(String),
    #[error("--slices needs three or more axes, and this array's shape is {0}")]
    Slices(String),
}

/// `label` is the user's expression, and `place` says where the array lives.
pub fn show(label: &str, place: &str, array: &Array, form: Form) -> Result<Document, ShowError> {
    match form {
        Form::Lines
            if array.shape.len() > 2 || (array.shape.len() == 2 && array.shape.iter().all(|&n| n > MAX_LINES)) =>
        {
            return Err(ShowError::Lines(shape_text(array.shape)));
        }
        Form::Slices if array.shape.len() < 3 => return Err(ShowError::Slices(shape_text(array.shape))),
        _ => {}
    }
    let about = format!("{}, shape {}, {place}", array.element.name(), shape_text(array.shape));
    let heading = Block::Heading(Line::new(Style::Strong, label), about.into());
    Ok(std::iter::once(heading).chain(body(array, form, false)).collect())
}

/// A device array, with as much of it as was worth fetching.
#[derive(Clone, Copy, Debug)]
pub struct Resident<'a> {
    pub dtype: &'a str,
    pub shape: &'a [usize],
    pub bytes: u64,
    pub place: &'a str,
    /// Its first and last values along each axis, as NumPy prints them.
    pub corners: &'a str,
    pub numbers: Option<Array<'a>>,
    /// Why there is less to see than usual.
    pub remark: Option<&'a str>,
}

pub fn resident(array: &Resident) -> Document {
    let title = Line::new(Style::Strong, "device array ").with(Style::Type, array.dtype);
    let about = format!("shape {}, {}, {}", shape_text(array.shape), number::bytes(array.bytes), array.place);
    let mut document = Document::from_iter([Block::Heading(title, about.into())]);
    document.blocks.extend(array.remark.map(Block::remark));
    let mut blocks = array.numbers.map(|numbers| body(&numbers, Form::Auto, true)).unwrap_or_default();
    if !array.corners.is_empty() && !array.shape.contains(&0) {
        blocks.insert(blocks.len().min(1), Block::code(array.corners.lines().map(Line::from)));
    }
    document.blocks.extend(blocks);
    document
}

/// The statistics, then the picture.
fn body(array: &Array, form: Form, small: bool) -> Vec<Block> {
    if array.size() == 0 {
        return vec![if small { Block::remark("It has no elements.") } else { Block::Figure(charts::blank()) }];
    }
    let field = Field { shape: array.shape, element: &|at| array.get(at) };
    let statistics = Statistics::of(&field);
    let mut blocks = vec![Block::Paragraph(match array.size() {
        1 => Line::new(Style::Faint, "value ").plain(array.get(0).to_string()),
        _ => statistics.line(array.shape, array.element.is_complex()),
    })];
    if !(small && array.size() == 1) {
        let (figure, remark) = picture(array, &field, &statistics, form, small);
        let is_dull = array.size() == 1 || statistics.extremes.is_none();
        blocks.push(Block::Figure(Figure { small: small || is_dull, ..figure }));
        blocks.extend(remark.filter(|_| !small).map(Block::remark));
    }
    blocks
}

fn picture(array: &Array, field: &Field, statistics: &Statistics, form: Form, small: bool) -> (Figure, Option<String>) {
    let (complex, size) = (array.element.is_complex(), array.size());
    let magnitudes = complex.then(|| "Complex values are drawn by their magnitude.".to_string());
    let one = |chart| figure(vec![chart], 1);
    let whole = |mut chart: crate::plot::Chart| {
        chart.y = chart.y.whole(array.element.is_whole() && chart.y.length() > 1.0);
        one(chart)
    };
    match (form, array.shape) {
        (Form::Histogram, _) => (one(charts::histogram(field, statistics)), magnitudes),
        (_, [] | [_]) if complex => {
            let part = |part, at| <[f64; 2]>::from(array.get(at).parts())[part];
            (one(charts::lines(&["real".into(), "imaginary".into()], size, part)), None)
        }
        (_, [] | [_]) => (whole(charts::lines(&[String::new()], size, |_, at| field.value(at))), None),
        (Form::Lines, &[rows, columns]) if rows <= columns => {
            let names = (0..rows).map(|row| format!("[{row}]")).collect_vec();
            (whole(charts::lines(&names, columns, |row, at| field.value(row * columns + at))), magnitudes)
        }
        (Form::Lines, &[rows, columns]) => {
            let names = (0..columns).map(|column| format!("[:, {column}]")).collect_vec();
            (whole(charts::lines(&names, rows, |column, at| field.value(at * columns + column))), magnitudes)
        }
        (_, [_, _]) if complex => (charts::magnitude_and_phase(field, statistics), None),
        (_, [_, _]) => (one(charts::heat(field, 0, &Look::of(statistics))), None),
        (Form::Auto, &[rows, columns, 3 | 4]) if !complex && rows.min(columns) > 4 => {
            let (chart, scale) = charts::image(field, statistics);
            let [black, full] = [0.0, 1.0].map(|end| scale.label(scale.at(end)));
            (
                one(chart),
                Some(format!("As an image, with channels from {black} to {full}. --slices draws planes instead.")),
            )
        }
        _ => {
            let figure = charts::slices(field, statistics, &Look::of(statistics), small);
            let all: usize = array.shape[..array.shape.len() - 2].iter().product();
            let some = (figure.charts.len() < all).then(|| {
                format!(
                    "{} of {all} slices, among them those with the extremes and any first NaN.",
                    figure.charts.len()
                )
            });
            (figure, some.into_iter().chain(magnitudes).reduce(|first, second| format!("{first} {second}")))
        }
    }
}

//! The extremes, mean and spread of an array, and its NaNs and infinities.

use super::array::{Scalar, index_text};
use super::charts::Field;
use crate::number;
use crate::plot::Scale;
use crate::text::{Line, Style};

/// The most NaNs, and infinities, whose places are kept.
pub(super) const FEW: usize = 8;

#[derive(Debug, Default)]
pub(super) struct Odd {
    pub count: usize,
    /// The first few.
    pub places: Vec<usize>,
}

/// Of magnitudes, if the elements are complex.
#[derive(Debug, Default)]
pub(super) struct Statistics {
    /// The least and the greatest finite element, each with its first place.
    pub extremes: Option<[(Scalar, usize); 2]>,
    pub mean: f64,
    pub deviation: f64,
    pub nans: Odd,
    pub infinities: Odd,
}

impl Statistics {
    pub fn of(field: &Field) -> Statistics {
        let mut all = Statistics::default();
        for at in 0..field.size() {
            let element = (field.element)(at);
            let value = element.value();
            if !value.is_finite() {
                let odd = if value.is_nan() { &mut all.nans } else { &mut all.infinities };
                odd.count += 1;
                odd.places.extend((odd.count <= FEW).then_some(at));
                continue;
            }
            let element = if matches!(element, Scalar::Whole(_)) { element } else { Scalar::Real(value) };
            let [least, greatest] = all.extremes.get_or_insert([(element, at); 2]);
            if element < least.0 {
                *least = (element, at);
            } else if element > greatest.0 {
                *greatest = (element, at);
            }
        }
        // Measured from the first element, in units of the largest, sums neither overflow nor cancel.
        let finite = || (0..field.size()).map(|at| field.value(at)).filter(|value| value.is_finite());
        let (low, high) = all.range();
        let unit = low.abs().max(high.abs()).max(f64::MIN_POSITIVE);
        let unit = f64::from_bits(unit.to_bits() & f64::INFINITY.to_bits());
        let origin = finite().next().unwrap_or(0.0) / unit;
        let count = (field.size() - all.nans.count - all.infinities.count) as f64;
        let offsets = finite().map(|value| value / unit - origin);
        let (sum, squares) =
            offsets.fold((0.0, 0.0), |(sum, squares), offset| (sum + offset, squares + offset * offset));
        all.mean = (origin + sum / count) * unit;
        all.deviation = (squares / count - (sum / count).powi(2)).max(0.0).sqrt() * unit;
        all
    }

    /// NaNs if no element is finite.
    pub fn range(&self) -> (f64, f64) {
        self.extremes.map_or((f64::NAN, f64::NAN), |[least, greatest]| (least.0.value(), greatest.0.value()))
    }

    pub fn scale(&self) -> Scale {
        let (low, high) = self.range();
        Scale::covering(low, high).whole(matches!(self.extremes, Some([(Scalar::Whole(_), _), _])) && low < high)
    }

    pub fn line(&self, shape: &[usize], of_magnitudes: bool) -> Line {
        let fact = |name: &str, value: String| Line::new(Style::Faint, format!("{name} ")).plain(value);
        let place = |word: &str, at| Line::new(Style::Faint, format!(" {word} {}", index_text(shape, at)));
        let mut facts = match self.extremes {
            None => vec![Line::from("no finite values")],
            Some([least, greatest]) if least.0 == greatest.0 => {
                let all = if self.nans.count + self.infinities.count == 0 { "all" } else { "all the rest" };
                vec![fact(all, least.0.to_string())]
            }
            Some([least, greatest]) => vec![
                fact("min", least.0.to_string()).then(place("at", least.1)),
                fact("max", greatest.0.to_string()).then(place("at", greatest.1)),
                fact("mean", number::general(self.mean, 6)),
                fact("std", number::general(self.deviation, 4)),
            ],
        };
        for (name, odd) in [("NaN", &self.nans), ("inf", &self.infinities)] {
            let text = format!("{} {name}", number::grouped(odd.count as i128));
            facts.push(match odd.places.first() {
                None => Line::new(Style::Faint, text),
                Some(&at) => Line::new(Style::Error, text).then(place(if odd.count == 1 { "at" } else { "from" }, at)),
            });
        }
        Line::new(Style::Faint, if of_magnitudes { "magnitude: " } else { "" }).then(Line::join(facts, ", "))
    }
}

//! The units of `datetime64` and `timedelta64`.

/// A unit as NumPy names it. Coarser units compare less.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TimeUnit(u8);

/// Each unit, and how many of it make the one before. Zero marks a step with no fixed ratio.
const UNITS: [(&str, i64); 14] = [
    ("", 0),
    ("Y", 0),
    ("M", 12),
    ("W", 0),
    ("D", 7),
    ("h", 24),
    ("m", 60),
    ("s", 60),
    ("ms", 1000),
    ("us", 1000),
    ("ns", 1000),
    ("ps", 1000),
    ("fs", 1000),
    ("as", 1000),
];

impl TimeUnit {
    /// No unit yet: it takes that of whatever it meets.
    pub const GENERIC: TimeUnit = TimeUnit(0);

    /// From NumPy's code, such as `"D"` or `"ns"`. The generic unit is `""` or `"generic"`.
    pub fn from_code(code: &str) -> Option<TimeUnit> {
        let code = if code == "generic" { "" } else { code };
        (0..).zip(UNITS).find(|(_, (name, _))| *name == code).map(|(index, _)| TimeUnit(index))
    }

    pub fn code(self) -> &'static str {
        UNITS[usize::from(self.0)].0
    }

    /// How many of `finer` make one of this unit, if that is a fixed whole number.
    pub fn ratio(self, finer: TimeUnit) -> Option<i64> {
        if self == Self::GENERIC {
            return Some(1);
        }
        let steps = UNITS.get(usize::from(self.0) + 1..=usize::from(finer.0))?;
        steps.iter().try_fold(1i64, |ratio, (_, step)| ratio.checked_mul(*step)).filter(|&ratio| ratio != 0)
    }

    /// The unit in which both can be expressed exactly.
    pub(crate) fn common(self, other: TimeUnit) -> Option<TimeUnit> {
        let finer = self.max(other);
        self.min(other).ratio(finer).map(|_| finer)
    }
}

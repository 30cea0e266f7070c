//! Numbers as people read them.

use itertools::Itertools;

/// Python's `%g`, with `digits` significant digits.
pub(crate) fn general(value: f64, digits: usize) -> String {
    if !value.is_finite() {
        return value.to_string().to_lowercase();
    }
    let trimmed = |text: &str| {
        if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }.to_string()
    };
    // Adding zero turns -0 into 0.
    let value = value + 0.0;
    let scientific = format!("{value:.*e}", digits - 1);
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    let exponent: i32 = exponent.parse().unwrap_or(0);
    if (-4..digits as i32).contains(&exponent) {
        trimmed(&format!("{value:.*}", (digits as i32 - 1 - exponent) as usize))
    } else {
        format!("{}e{exponent}", trimmed(mantissa))
    }
}

/// `1,048,576`.
pub(crate) fn grouped(value: i128) -> String {
    let digits = value.unsigned_abs().to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",");
    if value < 0 { format!("-{groups}") } else { groups }
}

/// `640 B`, `1.5 MiB`.
pub(crate) fn bytes(count: u64) -> String {
    const UNITS: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];
    let power = (count.max(1).ilog(1024) as usize).min(UNITS.len() - 1);
    let amount = count as f64 / 1024f64.powi(power as i32);
    format!("{} {}", general(amount, if amount < 999.0 { 3 } else { 4 }), UNITS[power])
}

//! Numbers as they are said to people.

/// `1 row` or `4,032 rows`.
pub fn counted(count: u64, noun: &str) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{} {noun}{}", groups.join(","), if count == 1 { "" } else { "s" })
}

/// `value` down to the second digit of `precision`, which is its spread or the step between it and its neighbours.
pub fn rounded(value: f64, precision: f64) -> String {
    let magnitude = |number: f64| number.abs().log10().floor() as i32;
    let size = value.abs().max(precision);
    if size == 0.0 {
        return "0".into();
    }
    let last_digit =
        if precision > 0.0 { (magnitude(precision) - 1).max(magnitude(size) - 12) } else { magnitude(size) - 3 };
    let text = if (1e-4..1e10).contains(&size) {
        format!("{value:.*}", (-last_digit).max(0) as usize)
    } else {
        format!("{value:.*e}", (magnitude(size) - last_digit).max(0) as usize)
    };
    if text.parse() == Ok(0.0) { text.trim_start_matches('-').into() } else { text }
}

/// A length of time in the largest unit that it holds twice: `90 seconds`, `14 days`.
pub fn spanned(seconds: f64) -> String {
    let units = [(31_557_600.0, "year"), (86_400.0, "day"), (3600.0, "hour"), (60.0, "minute")];
    let (length, unit) = units.into_iter().find(|(length, _)| seconds >= 2.0 * length).unwrap_or((1.0, "second"));
    counted((seconds / length).round() as u64, unit)
}

/// A mean with its standard deviation: `12.1 ± 1.4`.
pub fn plus_minus(mean: f64, variance: f64) -> String {
    let spread = variance.sqrt();
    format!("{} ± {}", rounded(mean, spread), rounded(spread, spread))
}

//! Numbers as people write them: `1,234.5`, `1.234,5`, `12 ms`, `NA`.

use smallvec::SmallVec;

const MISSING: [&str; 12] = ["", "na", "n/a", "#n/a", "nan", "null", "none", "nil", "undefined", "-", "?", "\\n"];
const MAX_UNIT_BYTES: usize = 10;

/// Whether `cell` is one of the ways to say that there is no value.
pub(super) fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

/// Whether `cell` is a number in any style, with any unit.
pub(super) fn is_number(cell: &str) -> bool {
    let (digits, _) = split_unit(cell);
    DecimalMark::Point.parse(digits).or_else(|| DecimalMark::Comma.parse(digits)).is_some()
}

/// The decimal mark. The other one, a space or an apostrophe may group thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// The mark that most of those `cells` have that can be read only one way.
    pub fn of<'a>(cells: impl Iterator<Item = &'a str>) -> Option<Self> {
        let votes = cells.map(|cell| split_unit(cell).0).map(|digits| {
            i64::from(Self::Point.parse(digits).is_some()) - i64::from(Self::Comma.parse(digits).is_some())
        });
        match votes.sum() {
            ..0_i64 => Some(Self::Comma),
            0 => None,
            _ => Some(Self::Point),
        }
    }

    fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }

    fn symbol(self) -> char {
        if self == Self::Point { '.' } else { ',' }
    }

    fn parse(self, text: &str) -> Option<f64> {
        let mut plain = SmallVec::<[u8; 48]>::new();
        // The digits since the last group mark or the start, and whether there has been a group mark.
        let (mut digits, mut grouped, mut in_whole_part) = (0, false, true);
        for letter in text.chars() {
            match letter {
                '0'..='9' => digits += 1,
                '-' | '+' | '\u{2212}' if plain.is_empty() => {}
                _ if in_whole_part
                    && (letter == self.other().symbol() || " '\u{a0}\u{202f}\u{2019}".contains(letter)) =>
                {
                    let fits = if grouped {
                        digits == 3
                    } else {
                        digits <= 3 && digits > 0 && plain[plain.len() - digits] != b'0'
                    };
                    (digits, grouped) = fits.then_some((0, true))?;
                    continue;
                }
                _ if letter == self.other().symbol() || (in_whole_part && grouped && digits != 3) => return None,
                _ => in_whole_part = false,
            }
            plain.push(match letter {
                ',' => b'.',
                '\u{2212}' => b'-',
                _ => letter.try_into().ok()?,
            });
        }
        if in_whole_part && grouped && digits != 3 { None } else { fast_float2::parse(plain).ok() }
    }
}

/// The digits of `cell`, and the unit after them or the currency before.
pub(super) fn split_unit(cell: &str) -> (&str, &str) {
    let priced = cell.trim_start_matches(['$', '€', '£', '¥']);
    if priced.len() < cell.len() {
        return (priced.trim_start(), &cell[..cell.len() - priced.len()]);
    }
    let digits = cell.trim_end_matches(|letter: char| !letter.is_ascii_digit());
    let unit = cell[digits.len()..].trim_start();
    if digits.is_empty() || unit == "." || unit.len() > MAX_UNIT_BYTES { (cell, "") } else { (digits, unit) }
}

/// How one column writes its numbers.
#[derive(Clone, Debug)]
pub(super) struct NumberStyle {
    pub mark: DecimalMark,
    pub unit: String,
}

impl NumberStyle {
    /// The number in `cell`, NaN if it is missing, or nothing if it is unreadable.
    #[inline]
    pub fn parse(&self, cell: &[u8]) -> Option<f64> {
        if self.mark == DecimalMark::Point
            && let Ok(number) = fast_float2::parse(cell)
        {
            return Some(number);
        }
        self.parse_styled(str::from_utf8(cell).ok()?)
    }

    fn parse_styled(&self, cell: &str) -> Option<f64> {
        let (digits, unit) = split_unit(cell);
        // A number that fits only the other mark is not ambiguous.
        let number = self.mark.parse(digits).or_else(|| self.mark.other().parse(digits));
        match number {
            Some(_) => number.filter(|_| unit.is_empty() || unit == self.unit),
            None if is_missing(cell) => Some(f64::NAN),
            None if cell.eq_ignore_ascii_case("true") => Some(1.0),
            None => cell.eq_ignore_ascii_case("false").then_some(0.0),
        }
    }
}

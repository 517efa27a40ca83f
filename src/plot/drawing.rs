//! The margins, colours and text that all parts of a plot share.

/// The margins on either side of the data.
pub const LEFT: f64 = 68.0;
pub const RIGHT_MARGIN: f64 = 28.0;
/// Okabe and Ito's colours, which the common kinds of colour blindness tell apart. Regimes carry their numbers too.
const COLOURS: [&str; 8] = ["#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#d55e00", "#3d8fd1", "#a6a6a6"];

/// The colour of a regime, the same in every plot.
pub fn colour(state: u32) -> &'static str {
    COLOURS[state as usize % COLOURS.len()]
}

/// A user's text cut to `letters`, without the characters that XML forbids.
pub fn label(text: &str, letters: usize) -> String {
    let is_forbidden = |letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}');
    let kept = text.chars().take(letters).map(|letter| if is_forbidden(letter) { '\u{fffd}' } else { letter });
    kept.chain(text.chars().nth(letters).map(|_| '…')).collect()
}

/// About how wide small text is. Fonts differ, so this errs on the wide side.
pub fn text_width(text: &str) -> f64 {
    text.chars().map(|letter| if letter < '\u{2e80}' { 6.6 } else { 12.0 }).sum()
}

/// A coordinate, to the tenth of a pixel that keeps files small.
pub fn px(coordinate: f64) -> f64 {
    (coordinate * 10.0).round() / 10.0
}

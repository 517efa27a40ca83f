//! Tables for people.

use std::io::{self, Write};

/// Writes rows in aligned columns, those in `numeric` to the right, and then an empty line.
pub fn table(rows: &[Vec<String>], numeric: std::ops::Range<usize>, out: &mut impl Write) -> io::Result<()> {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    for row in rows {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
            if numeric.contains(&column) { format!("  {cell:>width$}") } else { format!("  {cell:width$}") }
        });
        writeln!(out, "{}", cells.collect::<String>().trim_end().replace(char::is_control, "\u{fffd}"))?;
    }
    writeln!(out)
}

//! Tables for people.

use std::io::{self, Write};
use std::ops::Range;

use comfy_table::{CellAlignment, Table, presets};

/// Writes rows in aligned columns, those in `numeric` to the right, and then an empty line.
pub fn table(rows: &[Vec<String>], numeric: Range<usize>, out: &mut impl Write) -> io::Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.add_rows(rows.iter().map(|row| row.iter().map(|cell| cell.replace(char::is_control, "\u{fffd}"))));
    for (at, column) in table.column_iter_mut().enumerate() {
        let alignment = if numeric.contains(&at) { CellAlignment::Right } else { CellAlignment::Left };
        column.set_padding((2, 0)).set_cell_alignment(alignment);
    }
    writeln!(out, "{}\n", table.trim_fmt())
}

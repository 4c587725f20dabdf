//! A sheet as lines of text.

use super::sheet::Sheet;
use std::fmt::Write;

/// A wider grid continues below.
const LINE_WIDTH: usize = 132;

pub fn draw(sheet: &Sheet, colored: bool) -> String {
    let mut out = format!("{}\n{}\n", sheet.title, sheet.notes.join("\n"));
    let [rows, columns] = sheet.grid;
    let (margin, width) = (sheet.heading(0, rows - 1).len(), sheet.cell_width());
    let band = 1 << ((LINE_WIDTH - margin) / (width + 2)).max(1).ilog2();
    for (panel, first) in
        sheet.panels.iter().flat_map(|panel| (0..columns).step_by(band).map(move |first| (panel, first)))
    {
        let shown = first..columns.min(first + band as u32);
        let headings: String = shown.clone().map(|column| format!(" {:width$} ", sheet.heading(1, column))).collect();
        if !panel.name.is_empty() {
            _ = write!(out, "\n{}", panel.name);
        }
        _ = writeln!(out, "\n{:margin$} {}", "", headings.trim_end());
        for row in 0..rows {
            let mut line = format!("{:>margin$} ", sheet.heading(0, row));
            for cell in shown.clone().map(|column| &panel.cells[(row * columns + column) as usize]) {
                let [red, green, blue] = cell.tint.rgb();
                _ = match colored {
                    true => write!(line, "\x1b[30;48;2;{red};{green};{blue}m {:width$} \x1b[0m", cell.label),
                    false => write!(line, " {:width$} ", cell.label),
                };
            }
            _ = writeln!(out, "{}", line.trim_end());
        }
    }
    out
}

//! A sheet as an SVG image.

use super::sheet::Sheet;
use crate::markup::Escaped;
use std::fmt::Write;

/// An upper bound on the width of a character, in pixels.
const CHARACTER: usize = 7;
const LINE: usize = 18;
const MARGIN: usize = 16;
const NARROWEST: usize = 720;
const STYLE: &str = "text{font:11px ui-monospace,Menlo,Consolas,monospace;fill:#1f2933}.title{font-weight:bold}\
    .note,.row,.column{fill:#616e7c}.row{text-anchor:end}.column,.cells text{text-anchor:middle}";

pub fn draw(sheet: &Sheet) -> String {
    let [rows, columns] = sheet.grid.map(|cells| cells as usize);
    let (across, down) = (sheet.cell_width() * CHARACTER + 10, if sheet.cell[0] > 1 { 2 * LINE } else { LINE });
    let left = MARGIN + sheet.heading(0, sheet.grid[0] - 1).len() * CHARACTER + 6;
    let width = NARROWEST.max(left + columns * across + MARGIN);
    let (mut body, mut y) = (String::new(), MARGIN / 2);
    for (class, text) in [("title", &sheet.title)].into_iter().chain(sheet.notes.iter().map(|note| ("note", note))) {
        for line in wrapped(text, (width - 2 * MARGIN) / CHARACTER) {
            y += LINE;
            _ = writeln!(body, r#"<text class="{class}" x="{MARGIN}" y="{y}">{}</text>"#, Escaped(line));
        }
    }
    for panel in &sheet.panels {
        if !panel.name.is_empty() {
            y += 3 * LINE / 2;
            _ = writeln!(body, r#"<text class="title" x="{MARGIN}" y="{y}">{}</text>"#, panel.name);
        }
        y += 2 * LINE;
        let center = |row: usize, column: usize| (left + column * across + across / 2, y + row * down + down / 2 + 3);
        for column in 0..columns {
            let (x, heading) = (center(0, column).0, sheet.heading(1, column as u32));
            _ = writeln!(body, r#"<text class="column" x="{x}" y="{}">{heading}</text>"#, y - 6);
        }
        for row in 0..rows {
            let (y, heading) = (center(row, 0).1, sheet.heading(0, row as u32));
            _ = writeln!(body, r#"<text class="row" x="{}" y="{y}">{heading}</text>"#, left - 6);
        }
        body += "<g class=\"cells\">\n";
        for (index, cell) in panel.cells.iter().enumerate() {
            let (row, column) = (index / columns, index % columns);
            let (corner, (x, baseline)) = ((left + column * across, y + row * down), center(row, column));
            _ = write!(
                body,
                r#"<rect x="{}" y="{}" width="{}" height="{}" rx="2" fill="{}"/>"#,
                corner.0,
                corner.1,
                across - 1,
                down - 1,
                cell.tint
            );
            _ = writeln!(body, r#"<text x="{x}" y="{baseline}">{}</text>"#, cell.label);
        }
        body += "</g>\n";
        y += rows * down;
    }
    let height = y + MARGIN;
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">
<style>{STYLE}</style>
<rect width="{width}" height="{height}" rx="6" fill="#fff"/>
{body}</svg>
"##
    )
}

fn wrapped(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = vec![];
    for word in text.split_inclusive(' ') {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() <= width => *line += word,
            _ => lines.push(word.into()),
        }
    }
    lines
}

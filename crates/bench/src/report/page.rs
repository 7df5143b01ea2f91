//! Sets a report out as one HTML page that needs no other file.

use std::fmt::{self, Write};

use super::table::{Align, LEGEND, Table};
use super::{Omission, Report};

/// Text that is escaped for HTML and SVG.
pub(super) struct Escaped<'a>(pub &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(character)),
            // XML forbids most control characters, even escaped.
            _ if character.is_control() && character != '\n' => f.write_char(' '),
            _ => f.write_char(character),
        })
    }
}

struct Page<'a>(&'a Report);

impl Report {
    /// A self-contained HTML page with the [chart](Self::to_svg) and the tables.
    pub fn to_html(&self) -> String {
        Page(self).to_string()
    }
}

impl fmt::Display for Page<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(report) = self;
        writeln!(
            f,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width\">\n<title>isokern benchmarks</title>\n\
             <style>\n{}</style>\n<h1>isokern benchmarks</h1>\n<p>{}</p>",
            include_str!("page.css"),
            Escaped(&report.host.describe())
        )?;
        write_list(f, "Failed", report.failures.iter().map(Omission::describe).collect())?;
        writeln!(f, "<div class=\"wide\">\n{}</div>\n<p>{}</p>", report.to_svg(), Escaped(LEGEND))?;
        report.tables().iter().try_for_each(|table| write_table(f, table))?;
        write_list(f, "Absent", report.absences())?;
        writeln!(f, "</html>")
    }
}

fn write_table(f: &mut fmt::Formatter<'_>, table: &Table) -> fmt::Result {
    writeln!(f, "<h2>{}</h2>\n<div class=\"wide\"><table>", Escaped(&table.title))?;
    for (index, row) in [&table.header()].into_iter().chain(&table.rows).enumerate() {
        let tag = if index == 0 { "th" } else { "td" };
        // A row whose first cell is empty continues the one above.
        f.write_str(if row[0].is_empty() { "<tr>" } else { "<tr class=\"first\">" })?;
        for (cell, (_, align)) in row.iter().zip(&table.columns) {
            let class = if *align == Align::Right { " class=\"number\"" } else { "" };
            write!(f, "<{tag}{class}>{}</{tag}>", Escaped(cell))?;
        }
        writeln!(f, "</tr>")?;
    }
    writeln!(f, "</table></div>")
}

fn write_list(f: &mut fmt::Formatter<'_>, title: &str, items: Vec<String>) -> fmt::Result {
    if items.is_empty() {
        return Ok(());
    }
    writeln!(f, "<h2>{title}</h2>\n<ul>")?;
    items.iter().try_for_each(|item| writeln!(f, "<li>{}</li>", Escaped(item)))?;
    writeln!(f, "</ul>")
}

//! A table as Markdown, LaTeX or CSV, with users' names kept as text in each.

use super::comparison::{Cell, Comparison, KINDS, Row};
use crate::sml::{number, printable};

impl Comparison {
    /// A pipe table, as GitHub and Pandoc read it.
    pub fn markdown(&self) -> String {
        let line = |row: &Row| format!("| {} |\n", rounded(row, markdown_text, |x| x).join(" | "));
        let rule = format!("|:--|{}\n", "--:|".repeat(self.columns.len()));
        let body: String = self.sections.iter().flatten().map(line).collect();
        line(&self.header()) + &rule + &body
    }

    /// A `tabular` environment, which needs no package.
    pub fn latex(&self) -> String {
        let line = |row: &Row| rounded(row, latex_text, latex_number).join(" & ") + " \\\\\n";
        let mut text = format!(
            "\\begin{{tabular}}{{l{}}}\n",
            "r".repeat(self.columns.len())
        );
        for rows in std::iter::once(&vec![self.header()]).chain(&self.sections) {
            text += "\\hline\n";
            text.extend(rows.iter().map(line));
        }
        text + "\\hline\n\\end{tabular}\n"
    }

    /// Comma-separated values at full precision. A name that a spreadsheet would take for a formula
    /// gets a leading apostrophe.
    pub fn csv(&self) -> String {
        let headings = self
            .columns
            .iter()
            .map(|(fit, kind)| format!("{fit} {}", KINDS[*kind]));
        let header: Row = std::iter::once("name".into())
            .chain(headings)
            .map(Cell::Text)
            .collect();
        let mut bytes = Vec::new();
        let mut writer = csv::Writer::from_writer(&mut bytes);
        for row in std::iter::once(&header).chain(self.sections.iter().flatten()) {
            writer
                .write_record(row.iter().map(csv_field))
                .expect("rows are equally long, and in memory");
        }
        drop(writer);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// A fit's name stands over its estimates.
    fn header(&self) -> Row {
        let heading = |(fit, kind): &(String, usize)| match kind {
            0 => Cell::Text(fit.clone()),
            _ => Cell::Text(KINDS[*kind].into()),
        };
        std::iter::once(Cell::Empty)
            .chain(self.columns.iter().map(heading))
            .collect()
    }
}

fn rounded(row: &Row, escape: fn(char) -> String, style: fn(String) -> String) -> Vec<String> {
    let shown = |cell: &Cell| match *cell {
        Cell::Empty => String::new(),
        Cell::Text(ref text) => printable(text).chars().map(escape).collect(),
        Cell::Digits(value, digits) => style(number(value, digits)),
        Cell::Decimals(value, places) => style(format!("{value:.places$}")),
    };
    row.iter().map(shown).collect()
}

fn markdown_text(c: char) -> String {
    match c {
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '^' | '$' | '@' => format!("\\{c}"),
        _ => c.into(),
    }
}

fn latex_text(c: char) -> String {
    let command = match c {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => return format!("\\{c}"),
        // The line break before a row would take `[` or `*` for its own, and hyphens would join.
        '[' | ']' | '*' | '-' => return format!("{{{c}}}"),
        '"' => return "\\texttt{\\char34}".into(),
        '\\' => "backslash",
        '<' => "less",
        '>' => "greater",
        '|' => "bar",
        '~' => "asciitilde",
        '^' => "asciicircum",
        '`' => "asciigrave",
        '\'' => "quotesingle",
        _ => return c.into(),
    };
    format!("\\text{command}{{}}")
}

fn latex_number(text: String) -> String {
    match text.split_once('e') {
        Some((digits, exponent)) => format!("${digits} \\times 10^{{{exponent}}}$"),
        None => format!("${text}$"),
    }
}

fn csv_field(cell: &Cell) -> String {
    match cell {
        Cell::Text(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
            format!("'{text}")
        }
        Cell::Text(text) => text.clone(),
        Cell::Decimals(value, _) if value.is_finite() => value.to_string(),
        Cell::Digits(value, _) if value.is_finite() => format!("{value:?}"),
        _ => String::new(),
    }
}

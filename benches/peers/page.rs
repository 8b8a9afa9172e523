//! The marked blocks of docs/speed.md.

use crate::cases::Result;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/speed.md");

/// Replaces the block of this name, or adds it at the end of a page that has none.
pub fn write(name: &str, markdown: &str) -> Result<()> {
    let page = std::fs::read_to_string(PATH)?;
    let (open, close) = (format!("<!-- {name} -->"), format!("<!-- /{name} -->"));
    let block = format!("{open}\n\n{}\n\n{close}", markdown.trim());
    let page = match page.split_once(&open) {
        None => format!("{page}\n{block}\n"),
        Some((before, rest)) => {
            let (_, after) = rest
                .split_once(&close)
                .ok_or(format!("{PATH} lacks {close}"))?;
            format!("{before}{block}{after}")
        }
    };
    Ok(std::fs::write(PATH, page)?)
}

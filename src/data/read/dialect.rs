//! Finds a file's encoding and delimiter.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

/// The count of leading lines from which a file's layout is judged.
pub(super) const SAMPLE_LINES: usize = 100;

/// So much of a line shows its delimiter, and more would only slow the sniffer.
const SAMPLE_BYTES: usize = 1 << 14;

/// The text of a file, or `None` if it is not text.
pub(super) fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (text, malformed) = if let Some((encoding, _)) = Encoding::for_bom(bytes) {
        encoding.decode_with_bom_removal(bytes)
    } else if let Ok(text) = str::from_utf8(bytes) {
        (text.into(), false)
    } else {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        detector
            .guess(None, Utf8Detection::Deny)
            .decode_without_bom_handling(bytes)
    };
    (!malformed && !text.contains('\0')).then_some(text)
}

pub(super) fn delimiter(text: &str) -> u8 {
    let lines: Vec<&str> = text
        .split(['\r', '\n'])
        .map(|line| line.trim_matches(' '))
        .filter(|line| !line.is_empty())
        .take(SAMPLE_LINES)
        .map(|line| &line[..line.floor_char_boundary(SAMPLE_BYTES)])
        .collect();
    let sniffed = csv_nose::Sniffer::new()
        .sniff_bytes(lines.join("\n").as_bytes())
        .map_or(b',', |metadata| metadata.dialect.delimiter);
    if b"\t;|".contains(&sniffed) {
        return sniffed;
    }
    // Decimal commas and spaces around cells can outscore the true delimiter.
    let separates = |&delimiter: &u8| {
        let mut split = lines
            .iter()
            .skip_while(|line| !line.contains(delimiter as char));
        let in_data = lines[lines.len() / 2..]
            .iter()
            .all(|line| line.contains(delimiter as char));
        // Unless the header has it too, it is part of a text column.
        in_data && split.any(|line| !line.split([delimiter as char, ',']).any(is_number))
    };
    // Columns lined up with runs of spaces would be split at every one of them.
    let single_spaces = sniffed == b' ' && !lines.iter().any(|line| line.contains("  "));
    let fallback = if single_spaces { b' ' } else { b',' };
    b"\t;,".iter().copied().find(separates).unwrap_or(fallback)
}

fn is_number(cell: &str) -> bool {
    cell.trim().parse::<f64>().is_ok()
}

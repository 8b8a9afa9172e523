//! Reading files as people save them, and refusing those that cannot be right.

use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use simlik::data::{Choices, Panel, Table};
use simlik::{Error, Result};

use crate::support::refused;

pub const RESTART: &str = include_str!("../fixtures/restart.csv");
const CLEAN: &str =
    "id,mode,cost,time\n1,café,1.5,10\n1,métro,0.25,20\n2,café,1.125,30\n2,métro,-3,40\n";

pub fn read(bytes: impl AsRef<[u8]>) -> Result<Table> {
    static FILES: AtomicUsize = AtomicUsize::new(0);
    let (process, file) = (std::process::id(), FILES.fetch_add(1, Ordering::Relaxed));
    let path = format!("{}/data-{process}-{file}.csv", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, bytes).unwrap();
    let table = Table::read_csv(&path);
    std::fs::remove_file(path).unwrap();
    table
}

fn cells(table: &Table, name: &str) -> Vec<String> {
    table
        .text(name)
        .unwrap()
        .map(|cell| cell.unwrap_or_default().into())
        .collect()
}

/// Replaces a line, counted from 1.
pub fn edit(text: &str, line: usize, new: &str) -> String {
    let mut lines: Vec<_> = text.lines().collect();
    lines[line - 1] = new;
    lines.join("\n")
}

pub fn each_line(text: &str, change: impl Fn(usize, &str) -> String) -> String {
    text.lines()
        .enumerate()
        .map(|(at, line)| change(at, line) + "\n")
        .collect()
}

/// The ways in which people save a clean file, in each encoding.
fn as_saved(clean: &str) -> Vec<Vec<u8>> {
    let european = clean.replace(',', ";").replace('.', ",");
    let quoted = |line: &str, delimiter| format!("\"{}\"", line.replace(',', delimiter));
    let mut variants = vec![
        clean.to_owned(),
        clean.replace(',', " "),
        clean.replace("cost", "COST"),
        european.replace(';', "\t"),
        each_line(clean, |_, line| quoted(line, "\",\"")),
        each_line(clean, |_, line| quoted(line, "\", \"")),
        each_line(clean, |_, line| {
            quoted(line, "\",\"")
                .replace('.', ",")
                .replace("1,125", "1,1250")
        }),
        format!("Survey, wave 2\n{clean}"),
    ];
    for (text, d) in [
        (clean.to_owned(), ","),
        (clean.replace(',', "\t"), "\t"),
        (european, ";"),
    ] {
        let index = |first: &str| {
            each_line(&text, |at, line| match at {
                0 => format!("{first}{line}"),
                _ => format!("\"{at}\"{d}{line}"),
            })
        };
        variants.extend([
            format!("\u{feff}{text}"),
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            text.replace('\n', "\n\n"),
            text.replace('\n', &format!("\n{d}{d}{d}\n  \n")),
            text.replace('\n', &format!("{d}{d}\n")),
            text.replace(d, &format!(" {d} ")),
            format!("Travel survey\n{text}"),
            format!("# Travel survey\nSpring 2024\n\n{text}"),
            format!("Travel survey{d}{d}{d}\n{text}"),
            index(d),
            index(&format!("\"\"{d}")),
            index(""),
            format!("Travel survey\n{}", index(d)),
        ]);
    }
    let encoded = |text: String| {
        let utf16 = format!("\u{feff}{}", text.trim_start_matches('\u{feff}'));
        [
            text.into_bytes(),
            utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            utf16.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            utf16.chars().skip(1).map(|latin| latin as u8).collect(),
        ]
    };
    variants.into_iter().flat_map(encoded).collect()
}

#[test]
fn files_as_people_save_them_read_alike() {
    for bytes in as_saved(CLEAN) {
        let text = String::from_utf8_lossy(&bytes);
        let table = read(&bytes).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!(table.names().len(), 4, "{text:?}");
        assert_eq!(
            table.numbers("id").unwrap(),
            [1.0, 1.0, 2.0, 2.0],
            "{text:?}"
        );
        assert_eq!(
            table.numbers("cost").unwrap(),
            [1.5, 0.25, 1.125, -3.0],
            "{text:?}"
        );
        assert_eq!(
            cells(&table, "mode"),
            ["café", "métro", "café", "métro"],
            "{text:?}"
        );

        let long = Choices::long(&table).situation("id").alternative("mode");
        assert_eq!(long.build().unwrap().situations(), 2, "{text:?}");
        let panel = Panel::new(&table).person("id").outcome("cost");
        assert_eq!(panel.build().unwrap().people(), 2, "{text:?}");
        let wide = Choices::wide(&table)
            .alternatives(["métro", "café"])
            .choice("mode");
        let wide = wide.attribute("x", ["time", "cost"]).build().unwrap();
        let numbers = |name| wide.table().numbers(name).unwrap();
        assert_eq!(
            numbers("x"),
            [10.0, 1.5, 20.0, 0.25, 30.0, 1.125, 40.0, -3.0],
            "{text:?}"
        );
        assert_eq!(
            numbers("chosen"),
            [0, 1, 1, 0, 0, 1, 1, 0].map(f64::from),
            "{text:?}"
        );
    }
}

#[test]
fn a_long_file_keeps_its_rows_and_lines() {
    let rows: String = (0..40_000).map(|row| format!("{row},a\n")).collect();
    let table = read(format!("x,y\n{rows}")).unwrap();
    assert!(
        table
            .numbers("x")
            .unwrap()
            .iter()
            .copied()
            .eq((0..40_000).map(f64::from))
    );
    refused(read(format!("x,y\n{rows}\n1\n")), &["line 40003"]);
}

#[test]
fn a_row_of_totals_is_not_a_person() {
    let table = read("id,y\n1,2\n1,3\nTotal,5\n").unwrap();
    refused(
        Panel::new(&table).person("id").build(),
        &["line 4", "totals"],
    );
}

#[test]
fn the_delimiter_is_not_confused_with_the_cells() {
    let table = read("Survey\na;b\n1,5;2,5\n3,5;4,5\n5,5;6,5\n").unwrap();
    assert_eq!(table.numbers("b").unwrap(), [2.5, 4.5, 6.5]);
    let table = read("id,tags,x\n1,a;b,2\n2,c;d,3\n3,e;f,4\n").unwrap();
    assert_eq!(table.numbers("x").unwrap(), [2.0, 3.0, 4.0]);
    assert_eq!(
        read("x\n1.5\n2\n").unwrap().numbers("x").unwrap(),
        [1.5, 2.0]
    );
}

#[test]
fn a_mostly_blank_last_column_keeps_its_name() {
    let table = read("id,x,note\n1,5,\n2,6,\n3,7,late\n").unwrap();
    assert_eq!(cells(&table, "note"), ["", "", "late"]);
}

#[test]
fn malformed_files_are_refused() {
    assert!(matches!(
        Table::read_csv("no-such-file.csv"),
        Err(Error::Io { .. })
    ));
    refused(read(" \n\n"), &["empty"]);
    refused(read(b"PK\x03\x04\0\0"), &["not text"]);
    refused(read("1,2\n3,4\n"), &["no header"]);
    refused(read(edit(RESTART, 2, "1,1,1")), &["line 2", "has 3"]);
    refused(read(edit(RESTART, 5, "1,2,2,0,0,5")), &["line 5", "has 6"]);
    refused(read(edit(RESTART, 5, "1,2,2,0,\"0")), &["line 5", "quote"]);
    refused(read("id,x\n1,1,5\n1,2,5\n2,3,5\n"), &["line 2", "has 3"]);
}

#[test]
fn a_mark_that_may_separate_thousands_needs_evidence() {
    let x = |text: &str| read(text).unwrap().numbers("x").map(<[f64]>::to_vec);
    refused(
        x("id,x\n1,\"1,250\"\n2,980\n"),
        &["line 2", "1,250", "thousands"],
    );
    refused(x("id\tx\n1\t980\n2\t1,250\n"), &["line 3", "thousands"]);
    refused(x("y;x\n0,5;1.250\n1,5;980\n"), &["line 2", "thousands"]);
    refused(
        x("id;x\n1;0,5\n2;0.5\n"),
        &["line 3", "both points and commas"],
    );
    assert_eq!(x("y\tx\n0,5\t1,250\n1,5\t980\n").unwrap(), [1.25, 980.0]);
    assert_eq!(x("y;x\n0.5;1.250\n1.5;980\n").unwrap(), [1.25, 980.0]);
}

#[test]
fn missing_cells_are_nan_and_junk_is_refused_with_its_line() {
    let text = "Title\n\nx,y,note\nNA,1,\"two\nlines\"\n\n.,2,a\n,3o,b\n4,4,c\n";
    for text in [text.to_owned(), text.replace('\n', "\r\n")] {
        let table = read(text).unwrap();
        assert_eq!(
            format!("{:?}", table.numbers("x").unwrap()),
            "[NaN, NaN, NaN, 4.0]"
        );
        refused(table.numbers("y"), &["line 8", "\"y\"", "\"3o\""]);
    }
    let table = Table::new().with_text("x", ["1", "no"]).unwrap();
    refused(table.numbers("x"), &["row 2", "\"no\""]);
}

#[test]
fn names_are_found_or_explained() {
    let table = read("price,Time,TIME,z,z\n1,2,3,4,5\n").unwrap();
    assert_eq!(table.numbers("TIME").unwrap(), [3.0]);
    refused(table.numbers("pirce"), &["did you mean \"price\""]);
    refused(table.numbers("income"), &["columns are", "Time"]);
    refused(table.numbers("time"), &["2 columns"]);
    refused(table.numbers("z"), &["2 columns"]);
}

#[test]
fn columns_are_replaced_in_place_and_must_fit() {
    let table = read(CLEAN).unwrap().with_numbers("mode", [1.0; 4]).unwrap();
    assert_eq!(
        Vec::from_iter(table.names()),
        ["id", "mode", "cost", "time"]
    );
    assert_eq!(table.numbers("mode").unwrap(), [1.0; 4]);
    refused(
        table.with_text("note", ["a"]),
        &["\"note\"", "1 values for 4 rows"],
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn ids_keep_their_spelling(ids in prop::collection::vec(r"-?[017]{1,2}(\.[01]{1,2})?", 1..5)) {
        let rows: String = ids.iter().map(|id| format!("{id},a,b\n")).collect();
        prop_assert_eq!(cells(&read(format!("id,u,v\n{rows}")).unwrap(), "id"), ids);
    }

    #[test]
    fn no_file_causes_a_panic(text in "(a,b\n)?[ab01.,,;\t \"\n\n\ré-]{0,40}") {
        if let Ok(table) = read(text) {
            for name in table.names() {
                if let Ok(values) = table.numbers(name) {
                    prop_assert_eq!(values.len(), table.rows());
                }
            }
            if let Ok(choices) = Choices::long(&table).situation("a").alternative("b").build() {
                prop_assert!((1..=table.rows()).contains(&choices.situations()));
            }
        }
    }

    #[test]
    fn no_damage_causes_a_panic(
        damage in prop::collection::vec((0..RESTART.len(), prop::sample::select(&b"012,;.\n\"- ae\xe9"[..])), 0..4),
        roles in prop::array::uniform4(0..5_usize),
        odd in prop::num::f64::ANY,
    ) {
        let mut bytes = RESTART.as_bytes().to_vec();
        for (at, byte) in damage {
            bytes[at] = byte;
        }
        if let Ok(table) = read(bytes) {
            build_every_way(&table, roles.map(|at| ["id", "situation", "alt", "choice", "x"][at]), odd);
        }
    }
}

fn build_every_way(table: &Table, [a, b, c, d]: [&str; 4], odd: f64) {
    let edited = [
        Ok(table.clone()),
        table.filter([a, b], |v| v[0] > v[1]),
        table.filter_text(c, |cell| cell != "1"),
        table.derive(d, [a], |v| v[0] * odd),
        table.drop_missing([a, d]).map(|(kept, _)| kept),
    ];
    for table in edited.iter().flatten() {
        let long = Choices::long(table)
            .person("id")
            .situation("situation")
            .alternative("alt");
        let wide = Choices::wide(table)
            .alternatives(["1", "2"])
            .attribute("z", [a, ""]);
        let built = [
            long.clone().choice(d).build(),
            long.clone().rank(a).available(b).weight(c).build(),
            long.drop_missing([a])
                .and_then(|(long, _)| long.choice(b).worst(c).build()),
            wide.clone().person(a).choice(b).available([c, ""]).build(),
            wide.situation(a).chosen([b, c]).cluster(d).build(),
        ];
        for choices in built.iter().flatten() {
            assert!((1..=table.rows()).contains(&choices.situations()));
        }
        if let Ok(panel) = Panel::new(table)
            .person(a)
            .outcome(b)
            .exposure(c)
            .trials(d)
            .build()
        {
            assert_eq!(panel.observations(), table.rows());
        }
    }
}

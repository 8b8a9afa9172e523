//! Reading files as people save them, and refusing data that cannot be right.

use std::fmt::Debug;
use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use simlik::data::{Choices, LongFormat, Sample, Table};
use simlik::{Error, Result};

const RESTART: &str = include_str!("fixtures/restart.csv");
const UNAVAILABLE: &str = include_str!("fixtures/unavailable.csv");
const WEIGHTS: &str = include_str!("fixtures/weights.csv");
const CLEAN: &str =
    "id,mode,cost,time\n1,café,1.5,10\n1,métro,0.25,20\n2,café,1.125,30\n2,métro,-3,40\n";

fn read(bytes: impl AsRef<[u8]>) -> Result<Table> {
    static FILES: AtomicUsize = AtomicUsize::new(0);
    let (process, file) = (std::process::id(), FILES.fetch_add(1, Ordering::Relaxed));
    let path = format!("{}/data-{process}-{file}.csv", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, bytes).unwrap();
    let table = Table::read_csv(&path);
    std::fs::remove_file(path).unwrap();
    table
}

fn long(text: &str) -> LongFormat {
    let table = read(text).unwrap();
    Choices::long(&table)
        .person("id")
        .situation("situation")
        .alternative("alt")
        .choice("choice")
}

fn cells(table: &Table, name: &str) -> Vec<String> {
    table
        .text(name)
        .unwrap()
        .map(|cell| cell.unwrap_or_default().into())
        .collect()
}

/// Replaces a line, counted from 1.
fn edit(text: &str, line: usize, new: &str) -> String {
    let mut lines: Vec<_> = text.lines().collect();
    lines[line - 1] = new;
    lines.join("\n")
}

fn each_line(text: &str, change: impl Fn(usize, &str) -> String) -> String {
    text.lines()
        .enumerate()
        .map(|(at, line)| change(at, line) + "\n")
        .collect()
}

#[track_caller]
fn refused(result: Result<impl Debug>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(
        parts.iter().all(|part| message.contains(part)),
        "{parts:?} not in: {message}"
    );
}

#[test]
fn files_as_people_save_them_read_alike() {
    let european = CLEAN.replace(',', ";").replace('.', ",");
    let quoted = |line: &str, delimiter| format!("\"{}\"", line.replace(',', delimiter));
    let mut variants = vec![
        CLEAN.to_owned(),
        CLEAN.replace(',', " "),
        CLEAN.replace("cost", "COST"),
        european.replace(';', "\t"),
        each_line(CLEAN, |_, line| quoted(line, "\",\"")),
        each_line(CLEAN, |_, line| quoted(line, "\", \"")),
        each_line(CLEAN, |_, line| {
            quoted(line, "\",\"")
                .replace('.', ",")
                .replace("1,125", "1,1250")
        }),
        format!("Survey, wave 2\n{CLEAN}"),
    ];
    for (text, d) in [
        (CLEAN.to_owned(), ","),
        (CLEAN.replace(',', "\t"), "\t"),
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
    for text in variants {
        let utf16 = format!("\u{feff}{}", text.trim_start_matches('\u{feff}'));
        let encodings = [
            text.clone().into_bytes(),
            utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            utf16.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            utf16.chars().skip(1).map(|latin| latin as u8).collect(),
        ];
        for bytes in encodings {
            let table = read(bytes).unwrap_or_else(|error| panic!("{text:?}: {error}"));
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
        }
    }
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

#[test]
fn situations_are_pairs_of_ids() {
    for text in [RESTART, include_str!("fixtures/odd_ids.csv")] {
        let choices = long(text).build().unwrap();
        assert_eq!((choices.people(), choices.situations()), (4, 8));
    }
    let anonymous = Choices::long(&read(RESTART).unwrap())
        .situation("situation")
        .alternative("alt");
    refused(anonymous.build(), &["situation 1", "repeated", ".person"]);
}

#[test]
fn ids_that_are_equal_only_as_numbers_stay_distinct() {
    let people = |a, b| long(&format!("id,situation,alt,choice\n{a},1,1,1\n{b},2,1,1\n")).build();
    for (a, b) in [
        ("1.1", "1.10"),
        ("007", "7"),
        ("1e+05", "100000"),
        ("9007199254740992", "9007199254740993"),
    ] {
        assert_eq!(people(a, b).unwrap().people(), 2);
        assert_eq!(people(b, a).unwrap().people(), 2);
    }
    refused(
        people("0.10000000000000001", "0.1"),
        &["line 2", "cannot serve as an id"],
    );
}

#[test]
fn choices_may_be_words() {
    let table = read("s,a,c,av\n1,1,Yes,TRUE\n1,2,no,true\n1,3,?,False\n").unwrap();
    let format = Choices::long(&table)
        .situation("s")
        .alternative("a")
        .choice("c");
    refused(format.build(), &["line 4", "\"?\""]);
    assert_eq!(format.available("av").build().unwrap().situations(), 1);
    assert_eq!(table.numbers("av").unwrap(), [1.0, 1.0, 0.0]);
}

#[test]
fn invalid_situations_are_refused_by_name() {
    for (line, new, cause) in [
        (2, "1,1,1,0,1", "no alternative is chosen"),
        (3, "1,1,2,1,0", "more than one"),
        (2, "1,1,1,2,1", "\"2\""),
        (2, "1,1,1,-1,1", "\"-1\""),
        (2, "1,1,1,0.5,1", "\"0.5\""),
        (2, "1,1,1,,1", "missing"),
        (3, "1,1,1,0,0", "repeated"),
        (3, "1,1,NA,0,0", "expected an id"),
    ] {
        let place = format!("line {line}");
        refused(
            long(&edit(RESTART, line, new)).build(),
            &[&place, "person 1, situation 1", cause],
        );
    }
    refused(
        long(&edit(RESTART, 3, ",1,2,0,0")).build(),
        &["line 3", "\"id\"", "missing"],
    );
    refused(long("id,situation,alt,choice\n").build(), &["no rows"]);
    refused(Choices::long(&Table::new()).build(), &[".situation"]);
}

#[test]
fn availability_must_agree_with_the_choice() {
    let build = |line, new| {
        long(&edit(UNAVAILABLE, line, new))
            .available("available")
            .build()
    };
    refused(
        build(4, "1,1,3,1,0,0"),
        &["person 1, situation 1", "3 is chosen but unavailable"],
    );
    refused(
        build(4, "1,1,3,0,0,"),
        &["line 4", "\"available\"", "missing"],
    );
    refused(
        build(4, "1,9,3,0,0,0"),
        &["situation 9", "no alternative is available"],
    );
    assert_eq!(build(4, "NA,NA,NA,NA,NA,0").unwrap().situations(), 7);
}

#[test]
fn bad_weights_and_clusters_are_refused() {
    for weight in ["-1", "inf", "", "2"] {
        let format = long(&edit(WEIGHTS, 4, &format!("1,2,1,1,1,{weight}")));
        refused(
            format.weight("w").build(),
            &["line 4", "person 1, situation 2"],
        );
    }
    let zeros = each_line(RESTART, |at, line| {
        format!("{line},{}", if at == 0 { "w" } else { "0" })
    });
    refused(
        long(&zeros).frequency("w").build(),
        &["\"w\"", "above zero"],
    );
    refused(
        long(WEIGHTS).cluster("situation").build(),
        &["line 4", "every row of person 1"],
    );
    refused(
        long(WEIGHTS).weight("w").frequency("w").build(),
        &["not both"],
    );
    refused(
        Sample::new().with_sampling_weights([1.0, f64::NAN]),
        &["index 1"],
    );
    let counted = Sample::new().with_frequencies([1.0]).unwrap();
    refused(counted.with_sampling_weights([1.0]), &["not both"]);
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
}

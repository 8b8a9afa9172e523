//! What models see of a table. The public behaviour is tested in `tests/data.rs`.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::column::Cells;
use super::grouping::sort_keys;
use super::{Choices, LongFormat, Sample, Table, Weighting};

fn fixture(name: &str) -> Table {
    Table::read_csv(format!(
        "{}/tests/fixtures/{name}.csv",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

fn long(table: &Table) -> LongFormat {
    Choices::long(table)
        .person("id")
        .situation("situation")
        .alternative("alt")
        .choice("choice")
}

/// Each situation's person, values of x and chosen position.
fn contents(choices: &Choices) -> Vec<(String, Vec<f64>, Option<usize>)> {
    let x = choices.people.attribute("x").unwrap();
    let mut contents = Vec::new();
    for person in 0..choices.people() {
        for situation in choices.situations_of(person) {
            let values = choices
                .rows_of(situation)
                .iter()
                .map(|&row| x[row as usize])
                .collect();
            contents.push((
                choices.people.label(person),
                values,
                choices.chosen(situation),
            ));
        }
    }
    contents
}

#[test]
fn odd_ids_are_kept_apart_and_sorted_naturally() {
    let choices = long(&fixture("odd_ids")).build().unwrap();
    let people = ["9007199254740992", "9007199254740993", "p9", "p10"];
    let expected: Vec<_> = [0, 1, 1, 0, 0, 0, 0, 0]
        .into_iter()
        .enumerate()
        .map(|(at, chosen)| {
            (
                format!("person {}", people[at / 2]),
                vec![1.0, 0.0],
                Some(chosen),
            )
        })
        .collect();
    assert_eq!(contents(&choices), expected);
}

#[test]
fn unavailable_rows_are_left_out_whatever_they_hold() {
    let padded = fixture("unavailable");
    let mut x: Vec<_> = padded.text("x").unwrap().flatten().collect();
    (x[2], x[5], x[8]) = ("n/a".into(), "".into(), "inf".into());
    let padded = padded.clone().with_text("x", x).unwrap();
    let masked = long(&padded).available("available").build().unwrap();
    assert_eq!(
        contents(&masked),
        contents(&long(&fixture("ragged")).build().unwrap())
    );
    assert_eq!(masked.people.table().rows(), 21);

    let error = long(&padded)
        .build()
        .unwrap()
        .people
        .attribute("x")
        .unwrap_err()
        .to_string();
    let end =
        r#"line 4, column "x" (person 1, situation 1): expected a finite number, found "n/a""#;
    assert!(error.ends_with(end), "{error}");
}

#[test]
fn an_attribute_must_be_finite_on_available_rows() {
    for (value, shown) in [(f64::NAN, "a missing value"), (f64::INFINITY, "\"inf\"")] {
        let x = (0..16).map(|row| if row == 6 { value } else { 0.0 });
        let choices = long(&fixture("restart").with_numbers("x", x).unwrap())
            .build()
            .unwrap();
        let error = choices.people.attribute("x").unwrap_err().to_string();
        assert!(
            error.contains("person 2, situation 2") && error.ends_with(shown),
            "{error}"
        );
    }
}

#[test]
fn a_design_needs_neither_people_nor_choices() {
    let design = Choices::long(&fixture("ragged"))
        .situation("situation")
        .alternative("alt");
    let last = contents(&design.build().unwrap()).pop().unwrap();
    assert_eq!(last, ("situation 7".into(), vec![1.0, 0.0, 0.0], None));
}

#[test]
fn weights_and_clusters_are_taken_per_person() {
    let regions = ["r10", "r9", "r10", "r2"]
        .into_iter()
        .flat_map(|region| [region; 4]);
    let table = fixture("weights").with_text("region", regions).unwrap();
    let choices = long(&table).weight("w").cluster("region").build().unwrap();
    let sample = choices.people.sample();
    assert_eq!(
        [0, 1, 2, 3].map(|person| sample.weight(person)),
        [1.0, 1.0, 3.0, 3.0]
    );
    assert_eq!(sample.weighting(), Weighting::Sampling);
    assert_eq!(sample.clusters().unwrap(), [2, 1, 2, 0]);
    let counted = long(&table).frequency("w").build().unwrap();
    assert_eq!(counted.people.sample().weighting(), Weighting::Frequency);
}

#[test]
fn a_sample_must_match_the_observations() {
    assert_eq!(Sample::new().weight(9), 1.0);
    let weighted = Sample::new().with_frequencies([1.0, 2.0]).unwrap();
    for sample in [weighted, Sample::new().with_clusters([7, 3])] {
        assert!(sample.check_length(2).is_ok());
        assert!(sample.check_length(3).is_err());
    }
}

#[test]
fn regular_numbers_are_not_stored_as_text() {
    let path = std::env::temp_dir().join(format!("simlik-storage-{}.csv", std::process::id()));
    let text = "a,b,c,d\n1.25,1.0,0.12345678901234568,0e0\n1.50,2.25,1,1.5e-3\nNA,3.0,.5,2\n";
    std::fs::write(&path, text).unwrap();
    let table = Table::read_csv(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    for name in table.names() {
        assert!(
            matches!(table.column(name).unwrap().cells, Cells::Numbers { .. }),
            "{name}"
        );
    }
    assert_eq!(table.numbers("d").unwrap(), [0.0, 1.5e-3, 2.0]);
}

/// Positions in the order of their ids.
fn order(table: &Table, name: &str) -> Vec<usize> {
    let keys = sort_keys(table, name).unwrap();
    let mut order: Vec<usize> = (0..keys.len()).collect();
    order.sort_by_key(|&row| keys[row]);
    order
}

#[test]
fn natural_order_is_total() {
    let sorted = [
        "-10", "-2", "1.1", "1.10", "1.5", "007", "7", "10", "a", "p09", "p9", "p9b", "p10",
    ];
    let table = Table::new().with_text("id", sorted.iter().rev()).unwrap();
    assert_eq!(order(&table, "id"), Vec::from_iter((0..sorted.len()).rev()));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn numbers_sort_alike_as_text(quarters in prop::collection::vec(-60..60, 1..30)) {
        let ids = || quarters.iter().map(|&quarter| f64::from(quarter) / 4.0);
        let table = Table::new().with_numbers("number", ids()).unwrap();
        let table = table.with_text("text", ids().map(|id| id.to_string())).unwrap();
        prop_assert_eq!(order(&table, "number"), order(&table, "text"));
    }

    #[test]
    fn row_order_does_not_matter(rows in Just(Vec::from_iter(0..16_usize)).prop_shuffle()) {
        let table = fixture("odd_ids").with_numbers("x", (0..16).map(f64::from)).unwrap();
        let mut shuffled = Table::new();
        for name in table.names() {
            let cells: Vec<_> = table.text(name).unwrap().flatten().collect();
            shuffled = shuffled.with_text(name, rows.iter().map(|&row| &cells[row])).unwrap();
        }
        let [before, after] = [table, shuffled].map(|table| contents(&long(&table).build().unwrap()));
        prop_assert_eq!(before, after);
    }
}

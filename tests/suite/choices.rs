//! Grouping rows into choices, and refusing those that cannot be right.

use simlik::data::{Choices, LongFormat, Sample, Table};
use simlik::models::{Coefficients, MixedLogit};
use simlik::sml::Estimator;

use crate::data::{RESTART, each_line, edit, read};
use crate::support::{assert_within, refused};

const UNAVAILABLE: &str = include_str!("../fixtures/unavailable.csv");
const WEIGHTS: &str = include_str!("../fixtures/weights.csv");

fn long(text: &str) -> LongFormat {
    let table = read(text).unwrap();
    Choices::long(&table)
        .person("id")
        .situation("situation")
        .alternative("alt")
        .choice("choice")
}

#[test]
fn situations_are_pairs_of_ids() {
    for text in [RESTART, include_str!("../fixtures/odd_ids.csv")] {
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
fn choices_may_be_repeated_labels() {
    let labelled = |[a, b]: [&str; 2], choices: [&str; 6]| {
        let rows = (0..6).map(|row| {
            format!(
                "1,{},{},{},{}\n",
                row / 2,
                [a, b][row % 2],
                choices[row],
                row % 2
            )
        });
        long(&format!(
            "id,situation,alt,choice,x\n{}",
            String::from_iter(rows)
        ))
        .build()
    };
    for [a, b] in [["bus", "car"], ["1", "2"], ["0", "1"]] {
        let choices = labelled([a, b], [b, b, a, a, b, b]).unwrap();
        let model = MixedLogit::new(&choices, Coefficients::new().fixed(["x"])).unwrap();
        // The second alternative is chosen twice as often as the first.
        let estimate = Estimator::new().fit(&model).unwrap().estimates()[0];
        assert_within("the log odds", estimate, 2_f64.ln(), 1e-4);
    }
    let ab = ["a", "b"];
    refused(
        labelled(ab, ["a", "a", "b", "b", "a", "b"]),
        &["line 7", "every row"],
    );
    refused(
        labelled(ab, ["a", "a", "c", "c", "b", "b"]),
        &["line 4", "\"c\""],
    );
    refused(
        labelled(["0", "1"], ["0"; 6]),
        &["no alternative is chosen"],
    );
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

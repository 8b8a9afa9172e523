//! Choice data with one row per situation.

use simlik::data::{Choices, WideFormat};
use simlik::models::{Coefficients, MixedLogit};

use crate::data::{edit, read};
use crate::support::refused;

const TRIPS: &str =
    "id,pick,t_car,t_bus,av,age\n9,0,1,1,1,1\n2,1,10,20,1,30\n1,2,NA,40,0,50\n1,2,5,6,1,50\n";

fn wide(text: &str) -> WideFormat {
    let table = read(text).unwrap().filter(["pick"], |v| v[0] != 0.0);
    Choices::wide(&table.unwrap())
        .person("id")
        .alternatives(["car", "bus"])
        .choice("pick")
        .codes([1, 2])
        .attribute("time", ["t_car", "t_bus"])
        .available(["av", ""])
}

#[test]
fn rows_follow_the_table_and_the_alternatives_as_named() {
    let choices = wide(TRIPS)
        .attribute("wait", ["", "t_bus"])
        .build()
        .unwrap();
    assert_eq!((choices.people(), choices.situations()), (2, 3));
    for (name, expected) in [
        ("wait", [0, 20, 0, 40, 0, 6]),
        ("chosen", [1, 0, 0, 1, 0, 1]),
        ("available", [1, 1, 0, 1, 1, 1]),
        ("situation", [2, 2, 3, 3, 4, 4]),
        ("age", [30, 30, 50, 50, 50, 50]),
    ] {
        assert_eq!(
            choices.table().numbers(name).unwrap(),
            expected.map(f64::from)
        );
    }
}

#[test]
fn errors_name_the_original_line_and_column() {
    let model =
        |text: &str| MixedLogit::new(&wide(text).build()?, Coefficients::new().fixed(["time"]));
    model(TRIPS).unwrap();
    for (row, cause) in [
        ("1,2,5,,1,50", "\"t_bus\""),
        ("1,2,five,6,1,50", "\"t_car\""),
        ("1,2,5,\"1,250\",1,50", "\"t_bus\": \"1,250\" is ambiguous"),
        ("1,2,5,6,2,50", "\"av\""),
        ("1,3,5,6,1,50", "\"pick\""),
        ("1,1,5,6,0,50", "car is chosen but unavailable"),
    ] {
        refused(model(&edit(TRIPS, 5, row)), &["line 5", cause]);
    }
    refused(wide(TRIPS).available(["av"]).build(), &["1 entries for 2"]);
    refused(wide(TRIPS).codes([1, 1]).build(), &["twice"]);
    refused(wide(TRIPS).chosen(["av", ""]).build(), &["only one"]);
    refused(
        wide(TRIPS).person("situation").build(),
        &["not in the table"],
    );
}

#[test]
fn answers_may_have_a_column_for_each_alternative() {
    let table = read("a,b,ra,rb\nyes,0,1,2\nno,1,2,1\nyes,1,1,1\n").unwrap();
    let valid = table.filter_mask([true, true, false]).unwrap();
    let format = |table| Choices::wide(table).alternatives(["a", "b"]);
    format(&valid).chosen(["a", "b"]).build().unwrap();
    format(&valid).ranks(["ra", "rb"]).build().unwrap();
    refused(
        format(&table).chosen(["a", "b"]).build(),
        &["line 4", "more than one"],
    );
    refused(
        format(&table).ranks(["ra", "rb"]).build(),
        &["line 4", "ranked"],
    );
}

//! Filters, derived columns, and columns from memory.

use simlik::data::{Choices, Table};

use crate::data::read;
use crate::support::refused;

const GAPS: &str = "s,alt,x,av,junk\n1,a,1,1,1\n1,b,NA,0,2\n\n2,a,3,1,3\n2,b,.,1,?\n";

fn shown(table: &Table, name: &str) -> String {
    format!("{:?}", table.numbers(name).unwrap())
}

#[test]
fn missing_cells_are_dropped_only_when_asked() {
    let table = read(GAPS).unwrap();
    refused(table.filter(["x"], |_| true), &["line 3", "drop_missing"]);
    refused(
        table.filter_text("x", |_| true),
        &["line 3", "drop_missing"],
    );
    let derived = table.derive("y", ["s", "x"], |v| v[0].max(v[1])).unwrap();
    assert_eq!(shown(&derived, "y"), "[1.0, NaN, 3.0, NaN]");
    let (kept, dropped) = table.drop_missing(["x"]).unwrap();
    assert_eq!((shown(&kept, "x"), dropped), ("[1.0, 3.0]".into(), 2));

    let long = Choices::long(&table).situation("s").alternative("alt");
    assert_eq!(long.drop_missing(["x"]).unwrap().1, 2);
    let (long, dropped) = long.available("av").drop_missing(["x"]).unwrap();
    assert_eq!(dropped, 1);
    assert_eq!(shown(long.build().unwrap().table(), "s"), "[1.0, 1.0]");
}

#[test]
fn filtered_tables_keep_their_lines_and_their_doubts() {
    let table = read(GAPS)
        .unwrap()
        .filter_text("alt", |alt| alt == "b")
        .unwrap();
    refused(table.filter_mask([true]), &["1 values for 2 rows"]);
    refused(
        table.filter_mask([false, true]).unwrap().numbers("junk"),
        &["line 6"],
    );
    let table = read("x\ty\n1,250\t1\n2,500\t2\n").unwrap();
    let table = table.filter(["y"], |v| v[0] > 1.0).unwrap();
    refused(table.numbers("x"), &["line 2", "ambiguous"]);
}

#[test]
fn columns_come_from_many_types() -> simlik::Result<()> {
    let table = Table::new()
        .with_numbers("a", [1.5_f32, 2.0].iter())?
        .with_numbers("b", [Some(7_u64), None])?
        .with_numbers("c", [true, false])?
        .with_text("d", [None, Some("4")])?;
    let columns = ["a", "b", "c", "d"].map(|name| shown(&table, name));
    assert_eq!(
        columns,
        ["[1.5, 2.0]", "[7.0, NaN]", "[1.0, 0.0]", "[NaN, 4.0]"]
    );
    refused(table.with_numbers("id", [1, u64::MAX]), &["rounded"]);
    Ok(())
}

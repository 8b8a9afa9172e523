//! Swissmetro from the file as it is distributed.

use simlik::data::Choices;
use simlik::models::MixedLogit;

use crate::default_fit::check_model;
use crate::references::{Case, table};

#[test]
#[ignore = "needs the reference data"]
fn the_wide_swissmetro_file_reaches_the_exact_fit() -> simlik::Result<()> {
    let mut table = table("swissmetro_wide.dat")
        .filter(["PURPOSE", "CHOICE"], |v| {
            [1.0, 3.0].contains(&v[0]) && v[1] != 0.0
        })?
        .derive("one", ["ID"], |_| 1.0)?;
    for name in ["TRAIN_CO", "SM_CO"] {
        table = table.derive(name, [name, "GA"], |v| v[0] * (1.0 - v[1]))?;
    }
    let times = ["TRAIN_TT", "SM_TT", "CAR_TT"];
    let costs = ["TRAIN_CO", "SM_CO", "CAR_CO"];
    for name in times.into_iter().chain(costs) {
        table = table.derive(name, [name], |v| v[0] / 100.0)?;
    }
    let choices = Choices::wide(&table)
        .person("ID")
        .alternatives(["train", "sm", "car"])
        .choice("CHOICE")
        .codes(["1", "2", "3"])
        .attribute("time", times)
        .attribute("cost", costs)
        .attribute("asc_train", ["one", "", ""])
        .attribute("asc_car", ["", "", "one"])
        .available(["TRAIN_AV", "SM_AV", "CAR_AV"])
        .build()?;
    assert_eq!((choices.people(), choices.situations()), (752, 6768));
    let case = Case::named("swissmetro");
    check_model(&case, &MixedLogit::new(&choices, case.coefficients())?);
    Ok(())
}

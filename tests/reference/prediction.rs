//! Predictions for real data.

use simlik::data::{Choices, Table};
use simlik::models::{Coefficients, MixedLogit};
use simlik::sml::Estimator;

use crate::references::{Case, table};
use crate::support::{assert_within, long, refused};

#[test]
#[ignore = "needs the reference data"]
fn new_data_may_have_fewer_brands_but_no_new_one() {
    let yogurt = table("yogurt.csv");
    let brands: Vec<_> = yogurt.text("brand").unwrap().take(4).flatten().collect();
    let offer = |rows: [usize; 2], names: [&str; 2]| {
        let table = Table::new()
            .with_numbers("situation", [1.0, 1.0])
            .unwrap()
            .with_text("brand", names)
            .unwrap();
        let copy = |table: Table, name| {
            table
                .with_numbers(name, rows.map(|row| yogurt.numbers(name).unwrap()[row]))
                .unwrap()
        };
        let table = ["alt", "price", "feat"].into_iter().fold(table, copy);
        Choices::long(&table)
            .situation("situation")
            .alternative("alt")
            .build()
            .unwrap()
    };
    let rows =
        ["hiland", "dannon"].map(|name| brands.iter().position(|brand| brand == name).unwrap());
    for base in ["dannon", "yoplait"] {
        let coefficients = Coefficients::new()
            .fixed(["price", "feat"])
            .dummies("brand", base);
        let model = MixedLogit::new(&long(&yogurt).build().unwrap(), coefficients.clone()).unwrap();
        let fit = Estimator::new().fit(&model).unwrap();
        let (all, pair) = (
            model.predict(&fit).unwrap().values,
            offer(rows, ["hiland", "dannon"]),
        );
        let alone = if base == "dannon" {
            pair.clone()
        } else {
            pair.with_levels(&fit.description().levels)
        };
        for model in [model.on(&pair), MixedLogit::new(&alone, coefficients)] {
            let found = model.unwrap().predict(&fit).unwrap().values;
            for (found, row) in found.into_iter().zip(rows) {
                assert_within(base, found, all[row] / (all[rows[0]] + all[rows[1]]), 1e-12);
            }
        }
        refused(
            model.on(&offer(rows, ["hiland", "oatly"])),
            &["oatly", "row 2"],
        );
    }
}

#[test]
#[ignore = "needs the reference data"]
fn the_held_out_likelihood_of_the_fitted_data_is_the_exact_one() {
    let case = Case::named("electricity");
    let model = case.mixed_logit();
    let found = Estimator::new()
        .fit(&model)
        .unwrap()
        .held_out(&model)
        .unwrap();
    assert!(found.simulation_error < 0.25);
    assert_within(
        "ln L",
        found.log_likelihood,
        case.log_likelihood,
        4.0 * found.simulation_error,
    );
    assert_within(
        "the people's",
        found.observations.iter().sum(),
        found.log_likelihood,
        1e-9,
    );
}

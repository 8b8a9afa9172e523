//! Sizes beyond the documented limits are refused before they are allocated.

use simlik::data::{Choices, Panel, Table};
use simlik::mc::{Draws, Integrator};
use simlik::models::{Coefficients, Custom, Family, MixedLogit, Probit, RandomEffects, Simulator};
use simlik::sml::{Estimator, Latent, ParameterSpec};

use crate::data::read;
use crate::support::{cross_section, refused};

/// One situation with so many alternatives.
fn offering(count: usize) -> simlik::Result<Choices> {
    let table = Table::new()
        .with_numbers("situation", vec![1; count])?
        .with_numbers("alt", 0..count)?
        .with_numbers("choice", (0..count).map(|alt| alt == 1))?;
    cross_section(&table).build()
}

#[test]
fn tables_are_limited() {
    refused(
        read("a,".repeat(100_000) + "a\n"),
        &["at most 100000 columns"],
    );
    let table = Table::new().with_numbers("x", 0..1 << 16).unwrap();
    let wide = Choices::wide(&table).alternatives((0..1 << 16).map(|alt| alt.to_string()));
    refused(wide.build(), &["fewer than 4294967295 rows"]);
}

#[test]
fn levels_parameters_and_alternatives_are_limited() {
    let logit = |count, coefficients| MixedLogit::new(&offering(count)?, coefficients);
    let new = Coefficients::new;
    refused(
        logit(1001, new().dummies("alt", "0")),
        &["1001 levels", "1000"],
    );
    refused(logit(1001, new().constants("0")), &["1001 levels", "1000"]);
    refused(
        logit(2, new().fixed((0..1001).map(|k| k.to_string()))),
        &["1000 parameters"],
    );
    refused(
        Probit::new(&offering(13).unwrap(), new().fixed(["alt"])),
        &["at most 12"],
    );
    refused(
        Probit::independent(&offering(101).unwrap(), new().fixed(["alt"])),
        &["at most 100"],
    );
}

#[test]
fn closures_are_limited() {
    let chain = |coefficients: usize, length: usize| {
        let names = (0..coefficients).map(|k| k.to_string());
        let model = Custom::new(1, Coefficients::new().fixed(names), |_, beta| {
            (0..length).fold(beta[coefficients - 1], |x, _| x.sin())
        });
        model.map(drop)
    };
    refused(chain(1, 1 << 24), &["at most 16777216 operations"]);
    // Each step keeps a row for every coefficient up to the last that it depends on.
    refused(chain(1000, 34_000), &["at most 33554432 working rows"]);
    chain(1000, 30_000).unwrap();
}

#[test]
fn draws_are_limited() {
    let model =
        MixedLogit::new(&offering(3).unwrap(), Coefficients::new().normal(["alt"])).unwrap();
    for count in [0, usize::MAX] {
        for draws in [
            Draws::halton(count),
            Draws::sobol(count).adapted(),
            Draws::sobol(count).shared(),
        ] {
            refused(Estimator::new().draws(draws).fit(&model), &["4294967296"]);
        }
    }
}

#[test]
fn dimensions_and_categories_are_limited() {
    let simulator = |dimension| {
        let parameters = [ParameterSpec::new("a", 0.0)];
        Simulator::new(2, parameters, Latent::normal(dimension), |_, theta, u| {
            theta[0] * u[0]
        })
    };
    refused(simulator(100_001), &["100000 latent"]);
    let adapted = Draws::sobol(64).adapted();
    refused(
        Estimator::new()
            .draws(adapted)
            .fit(&simulator(101).unwrap()),
        &["at most 100 "],
    );
    refused(
        Integrator::normal(101).draws(adapted).integrate(|x| x[0]),
        &["at most 100 "],
    );
    let table = Table::new().with_numbers("y", 0..201).unwrap();
    let table = table
        .with_numbers("id", (0..201).map(|row| row / 3))
        .unwrap();
    let panel = Panel::new(&table)
        .person("id")
        .outcome("y")
        .build()
        .unwrap();
    refused(
        RandomEffects::new(&panel, Family::OrderedLogit, Coefficients::new()),
        &["201, not 2 to 200"],
    );
}

//! Weights and clusters, in the criterion and in each covariance.

use simlik::data::{LongFormat, Table};
use simlik::mc::Draws;
use simlik::models::{Coefficients, MixedLogit};
use simlik::sml::{Covariance, Estimator, Fit};

use crate::support::design::Shape;
use crate::support::{
    assert_relative, assert_within, cross_section, fixture, long, refused, rescaled,
};

const KINDS: [Covariance; 4] = [
    Covariance::Sandwich,
    Covariance::SmallSample,
    Covariance::Hessian,
    Covariance::OuterProduct,
];

fn fit(format: LongFormat) -> Fit {
    let model =
        MixedLogit::new(&format.build().unwrap(), Coefficients::new().fixed(["x"])).unwrap();
    Estimator::new().fit(&model).unwrap()
}

fn error(fit: &Fit, kind: Covariance) -> f64 {
    fit.with_covariance(kind).unwrap().parameters()[0].std_error
}

#[test]
fn sampling_weights_move_the_estimate_and_their_scale_leaves_the_sandwich() {
    let weighted = fit(long(&fixture("weights")).weight("w"));
    assert_within(
        "x",
        weighted.parameters()[0].estimate,
        (5f64 / 3.0).ln(),
        1e-7,
    );
    assert_within(
        "log likelihood",
        weighted.log_likelihood(),
        -10.585012,
        5e-7,
    );
    assert_within(
        "Hessian",
        error(&weighted, Covariance::Hessian),
        0.516398,
        5e-7,
    );
    for factor in [1.0, 1e3, 1e-9] {
        let scaled = fit(long(&rescaled(&fixture("weights"), "w", factor)).weight("w"));
        assert_within("sandwich", error(&scaled, Covariance::Sandwich), 0.4, 1e-7);
        assert_relative(
            "default",
            scaled.parameters()[0].std_error,
            weighted.parameters()[0].std_error,
            1e-7,
        );
    }
    assert!(weighted.to_string().contains("sampling weights"));
}

#[test]
fn frequencies_are_repeated_people() {
    let table = fixture("weights");
    let column = |name: &str| table.numbers(name).unwrap();
    let copies: Vec<_> = (0..table.rows())
        .flat_map(|row| (0..column("w")[row] as u8).map(move |copy| (row, copy)))
        .collect();
    let repeated = table.names().fold(Table::new(), |repeated, name| {
        let offset = if name == "id" { 100.0 } else { 0.0 };
        repeated
            .with_numbers(
                name,
                copies
                    .iter()
                    .map(|&(row, copy)| column(name)[row] + offset * f64::from(copy)),
            )
            .unwrap()
    });
    let (weighted, repeated) = (fit(long(&table).frequency("w")), fit(long(&repeated)));
    assert_relative("BIC", weighted.bic(), repeated.bic(), 1e-12);
    assert_relative(
        "ρ²",
        weighted.rho_squared().unwrap(),
        repeated.rho_squared().unwrap(),
        1e-12,
    );
    for kind in KINDS {
        assert_relative(
            &kind.to_string(),
            error(&weighted, kind),
            error(&repeated, kind),
            1e-7,
        );
    }
}

#[test]
fn situations_clustered_by_person_have_the_panels_errors() {
    let table = fixture("restart");
    let (ids, situations) = (
        table.numbers("id").unwrap(),
        table.numbers("situation").unwrap(),
    );
    let unique: Vec<_> = ids
        .iter()
        .zip(situations)
        .map(|(id, situation)| 10.0 * id + situation)
        .collect();
    let table = table.with_numbers("situation", unique).unwrap();
    let (clustered, panel) = (fit(cross_section(&table).cluster("id")), fit(long(&table)));
    assert_within(
        "sandwich",
        error(&clustered, Covariance::Sandwich),
        2.0 / 3.0,
        1e-7,
    );
    for kind in KINDS {
        assert_relative(
            &kind.to_string(),
            error(&clustered, kind),
            error(&panel, kind),
            1e-7,
        );
    }
    assert!(clustered.to_string().contains("4 clusters"));
}

#[test]
fn weights_that_are_negative_or_vary_within_a_person_are_refused() {
    refused(
        long(&rescaled(&fixture("weights"), "w", -1.0))
            .weight("w")
            .build(),
        &["person 1"],
    );
    refused(
        long(&fixture("weights")).weight("situation").build(),
        &["person 1"],
    );
}

#[test]
fn a_frequency_does_not_average_out_simulation_error() {
    let coefficients = Coefficients::new().normal(["x0"]);
    let table = Shape::balanced(200, 6, 3, 1).design(1).simulated(
        &coefficients,
        &[("x0", 1.0), ("sd.x0", 1.0)],
        1,
    );
    let table = table
        .clone()
        .with_numbers("n", vec![9.0; table.rows()])
        .unwrap();
    let [once, nine_times] = [long(&table), long(&table).frequency("n")].map(|format| {
        let model = MixedLogit::new(&format.build().unwrap(), coefficients.clone()).unwrap();
        Estimator::new()
            .draws(Draws::pseudo_random(50))
            .fit(&model)
            .unwrap()
            .parameter("x0")
            .unwrap()
    });
    let data_variance =
        |p: &simlik::sml::Parameter| p.std_error.powi(2) - p.simulation_error.powi(2);
    assert_relative(
        "simulation",
        nine_times.simulation_error,
        once.simulation_error,
        1e-5,
    );
    assert_relative(
        "data",
        data_variance(&nine_times),
        data_variance(&once) / 9.0,
        1e-5,
    );
}

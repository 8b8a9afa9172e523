//! The logit's variants against other programs' answers.

use simlik::data::Choices;
use simlik::mc::Draws;
use simlik::models::{Coefficients, MixedLogit};
use simlik::sml::{Covariance, Estimator};

use crate::default_fit::check_model;
use crate::inference::WILLINGNESS_TO_PAY;
use crate::references::{Case, table};
use crate::support::{assert_relative, assert_within, long};

const ELECTRICITY: [&str; 6] = ["pf", "cl", "loc", "wk", "tod", "seas"];

fn choices(file: &str) -> Choices {
    long(&table(file)).build().unwrap()
}

#[test]
#[ignore = "needs the reference data"]
fn two_latent_classes_reach_the_exact_fit_from_any_seed() {
    let case = Case::named("electricity_latent_class");
    let builder = MixedLogit::builder(&choices(&case.file), Coefficients::new().fixed(ELECTRICITY))
        .classes(2);
    check_model(&case, &builder.build().unwrap());
    for seed in 0..5 {
        let model = builder.clone().class_starts(3, seed).build().unwrap();
        let fit = Estimator::new().fit(&model).unwrap();
        let share = fit.parameter(&case.derived[0].name).unwrap().estimate;
        assert_within("share", share, case.derived[0].estimate, 1e-5);
    }
}

/// The expected values are those of mlogit 1.1-3, whose search stops a little short.
#[test]
#[ignore = "needs the reference data"]
fn nested_logits_match_mlogit() {
    let coefficients = Coefficients::new()
        .fixed(["gcost", "wait", "income_air"])
        .constants("car");
    let builder = MixedLogit::builder(&choices("travelmode.csv"), coefficients);
    let one = builder.clone().nest("ground", ["train", "bus", "car"]);
    let two = builder
        .nest("public", ["train", "bus"])
        .nest("other", ["air", "car"]);
    let of_one = [
        -0.01506367,
        -0.05978931,
        0.01466870,
        2.671792,
        2.143070,
        2.621666,
        0.5170810,
    ];
    let of_two = [
        -0.02689767,
        -0.1091146,
        0.03762718,
        4.754525,
        4.450133,
        5.350288,
        0.9596606,
        2.370531,
    ];
    for (builder, log_likelihood, expected) in [
        (one, -194.9439394, &of_one[..]),
        (two, -193.5713253, &of_two),
    ] {
        let fit = Estimator::new().fit(&builder.build().unwrap()).unwrap();
        assert_within("log likelihood", fit.log_likelihood(), log_likelihood, 1e-6);
        assert_eq!(fit.parameters().len(), expected.len());
        for (found, &expected) in fit.parameters().iter().zip(expected) {
            assert_relative(&found.name, found.estimate, expected, 1e-4);
        }
    }
}

#[test]
#[ignore = "needs the reference data"]
fn willingness_to_pay_space_is_the_plain_logit_in_other_terms() {
    let model = MixedLogit::builder(
        &choices("electricity.csv"),
        Coefficients::new().fixed(&ELECTRICITY[1..]),
    );
    let model = model.willingness_to_pay("pf").build().unwrap();
    let fit = Estimator::new()
        .fit(&model)
        .and_then(|fit| fit.with_covariance(Covariance::Hessian))
        .unwrap();
    assert_within("log likelihood", fit.log_likelihood(), -4958.649119, 1e-6);
    let scale = ("scale", 0.625228, 0.023222);
    for (name, estimate, std_error) in WILLINGNESS_TO_PAY.into_iter().chain([scale]) {
        let found = fit.parameter(name).unwrap();
        assert_within(name, found.estimate, estimate, 1e-6);
        assert_within(name, found.std_error, std_error, 1e-6);
    }
}

#[test]
#[ignore = "needs the reference data"]
fn equal_halton_draws_reach_the_peers_likelihoods_or_better() {
    let brands = Coefficients::new()
        .normal(["feat", "brand"])
        .dummies("brand", "dannon");
    let yogurt = MixedLogit::builder(&choices("yogurt.csv"), brands).willingness_to_pay("price");
    let correlated = Case::named("electricity_correlated").mixed_logit();
    for (model, draws, peers) in [
        (yogurt.build().unwrap(), 200, -1250.86404),
        (correlated, 100, -3721.92973),
    ] {
        let fit = Estimator::new()
            .draws(Draws::halton(draws))
            .fit(&model)
            .unwrap();
        assert!(fit.log_likelihood() >= peers - 1e-5, "{fit}");
    }
}

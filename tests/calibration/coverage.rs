//! Many data sets: how often 95% intervals hold the truth.

use simlik::mc::Draws;
use simlik::sml::{Covariance, Estimator, Fit, Model};

use crate::panel::{Panel, TRUTH};
use crate::{allowance, is_full, mean, replicate};

fn fit(model: &dyn Model, draws: Draws, seed: u64) -> Fit {
    Estimator::new().draws(draws).seed(seed).fit(model).unwrap()
}

/// The share of fits whose interval holds each true value.
fn coverage(what: &str, fits: &[Fit]) -> [f64; 3] {
    let shares = TRUTH.map(|(name, truth)| {
        let intervals = fits
            .iter()
            .map(|fit| fit.parameter(name).unwrap().interval(0.95).unwrap());
        mean(intervals.map(|(low, high)| f64::from(low < truth && truth < high)))
    });
    println!(
        "\n| {what} |{}",
        shares
            .map(|share| format!(" {:.1} |", 100.0 * share))
            .concat()
    );
    shares
}

#[track_caller]
fn assert_nominal(shares: &[f64], replications: usize) {
    let slack = 0.02 + 1e-9 + allowance((0.95 * 0.05 / replications as f64).sqrt());
    assert!(
        shares.iter().all(|share| (share - 0.95).abs() <= slack),
        "{shares:?}"
    );
}

#[test]
fn intervals_cover_with_ample_draws() {
    let fits = replicate(300, 1000, |seed| {
        fit(
            &Panel::independent(300, 8, seed).model(),
            Draws::sobol(256),
            seed,
        )
    });
    assert_nominal(&coverage("ample draws", &fits), fits.len());
}

#[test]
fn correction_restores_coverage_where_the_bias_is_half_a_standard_error() {
    let fits = replicate(200, 1000, |seed| {
        fit(
            &Panel::independent(2000, 8, seed).model(),
            Draws::pseudo_random(24),
            seed,
        )
    });
    let bias = |fits: &[Fit]| {
        let slopes = fits.iter().map(|fit| &fit.parameters()[0]);
        mean(slopes.map(|slope| (slope.estimate - TRUTH[0].1) / slope.std_error))
    };
    let corrected: Vec<_> = fits.iter().map(Fit::bias_corrected).collect();
    let (before, after) = (bias(&fits), bias(&corrected));
    coverage(
        &format!("slope biased by {before:.2} standard errors"),
        &fits,
    );
    assert_nominal(
        &coverage(&format!("the same, corrected to {after:.2}"), &corrected),
        fits.len(),
    );
    assert!(before < -0.35 && after.abs() < 0.2, "{before}, {after}");
}

#[test]
fn intervals_cover_with_shared_draws() {
    let draws = Draws::pseudo_random(128).shared();
    let fits = replicate(60, 1000, |seed| {
        fit(&Panel::independent(300, 6, seed).model(), draws, seed)
    });
    assert_nominal(&coverage("shared draws", &fits), fits.len());
    let intercept = &fits[0].parameters()[1];
    assert!(
        intercept.simulation_error > 0.5 * intercept.std_error,
        "the draws should matter here"
    );
}

#[test]
fn intervals_cover_with_weights_and_clusters() {
    let both = replicate(300, 1000, |seed| {
        let panel = Panel::survey(200, 8, seed);
        [
            panel.model_with(|layout| layout.weight("weight").cluster("cluster")),
            panel.model_with(|layout| layout.weight("weight")),
        ]
        .map(|model| fit(&model, Draws::sobol(64), seed))
    });
    let (fits, unclustered): (Vec<_>, Vec<_>) = both.into_iter().map(|[a, b]| (a, b)).unzip();
    assert_nominal(&coverage("weights and clusters", &fits), fits.len());
    assert!(coverage("the same, clusters ignored", &unclustered)[1] < 0.93);
}

#[test]
fn the_default_covers_means_with_few_people() {
    for people in if is_full() {
        &[8, 15, 30, 60, 100, 200][..]
    } else {
        &[30]
    } {
        let fits = replicate(1000, 4000, |seed| {
            fit(
                &Panel::independent(*people, 12, seed).model(),
                Draws::sobol(128),
                seed,
            )
        });
        let under = |kind| {
            fits.iter()
                .map(|fit| fit.with_covariance(kind).unwrap())
                .collect::<Vec<_>>()
        };
        coverage(
            &format!("{people} people, sandwich"),
            &under(Covariance::Sandwich),
        );
        assert_nominal(
            &coverage(&format!("{people} people, default"), &fits)[..2],
            fits.len(),
        );
        assert_eq!(
            fits[0].to_string().contains("small-sample sandwich"),
            *people < 100
        );
    }
}

//! Estimates and integrals against closed forms.

use std::f64::consts::{E, PI};
use std::sync::atomic::{AtomicUsize, Ordering};

use approx::assert_relative_eq;
use proptest::num::f64::{NEGATIVE, NORMAL, POSITIVE, SUBNORMAL, ZERO};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use simlik::Error;
use simlik::mc::{Draws, Estimate, Integrator};

fn designs(count: usize) -> [Draws; 5] {
    [
        Draws::pseudo_random,
        Draws::antithetic,
        Draws::latin_hypercube,
        Draws::halton,
        Draws::sobol,
    ]
    .map(|design| design(count))
}

fn exp_of_sum(x: &[f64]) -> f64 {
    x.iter().sum::<f64>().exp()
}

#[track_caller]
fn assert_close(value: f64, expected: f64) {
    assert_relative_eq!(value, expected, epsilon = 0.0, max_relative = 1e-11);
}

// The values 1, 2 and 4 have mean 7/3 and sample variance 7/3.

#[test]
fn an_estimate_is_right_at_any_scale() {
    let t = 0.95 / (2.0 * 0.975 * 0.025f64).sqrt();
    for scale in [1.0, 1e-200, 1e200, 1e-310, 1e307] {
        let estimate = Estimate::from_values(&[scale, 2.0 * scale, 4.0 * scale]).unwrap();
        assert_close(estimate.value(), 7.0 / 3.0 * scale);
        assert_close(estimate.std_error(), 7f64.sqrt() / 3.0 * scale);
        let (low, high) = estimate.interval(0.95).unwrap();
        assert_close(low, (7.0 - t * 7f64.sqrt()) / 3.0 * scale);
        assert_close(high, (7.0 + t * 7f64.sqrt()) / 3.0 * scale);
        assert_close(estimate.log().unwrap().variance(), 1.0 / 7.0);
    }
}

#[test]
fn variances_survive_a_large_offset() {
    let estimate = Estimate::from_values(&[1e9 + 1.0, 1e9 + 2.0, 1e9 + 4.0]).unwrap();
    assert_close(estimate.sample_variance(), 7.0 / 3.0);
    assert_close(estimate.mean_squared_error(), 7.0 / 9.0);
}

#[test]
fn log_values_give_the_log_of_the_mean() {
    for offset in [0.0, -3000.0, 3000.0] {
        let logs = [1.0, 2.0, 4.0].map(|x: f64| offset + x.ln());
        let log = Estimate::from_log_values(&logs).unwrap().log().unwrap();
        assert_close(log.value(), offset + (7f64 / 3.0).ln());
        assert_close(log.std_error(), 7f64.sqrt().recip());
        assert_close(log.bias(), -1.0 / 14.0);
        assert_close(log.corrected(), offset + (7f64 / 3.0).ln() + 1.0 / 14.0);
    }
}

#[test]
fn zeros_and_vanishing_values_count_but_add_nothing() {
    let mut estimate = Estimate::from_log_values(&[f64::NEG_INFINITY, -1e300, -3000.0]).unwrap();
    estimate.push(0.0).unwrap();
    assert_close(estimate.log().unwrap().value(), -3000.0 - 4f64.ln());
    assert_eq!(
        estimate.to_string(),
        "exp(-3001.386294) (relative standard error 1.0e0)"
    );
}

#[test]
fn unusable_values_are_errors() {
    for values in [&[][..], &[1.0], &[1.0, f64::NAN], &[1.0, f64::INFINITY]] {
        assert!(Estimate::from_values(values).is_err());
        assert!(Estimate::from_log_values(values).is_err());
    }
    let mut estimate = Estimate::from_values(&[-1.0, 1.0]).unwrap();
    assert!(estimate.push(f64::NEG_INFINITY).is_err() && estimate.push_log(f64::NAN).is_err());
    assert_eq!(estimate.count(), 2);
    for level in [0.0, 1.0, 95.0, f64::NAN] {
        assert!(estimate.interval(level).is_err());
    }
    assert!(estimate.log().unwrap_err().to_string().contains("zero"));
    estimate.push(-1.0).unwrap();
    assert!(estimate.log().unwrap_err().to_string().contains("negative"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn pushing_and_merging_match_the_textbook_formulas(
        logs in prop::collection::vec(-40.0..40.0f64, 6..60),
    ) {
        let values: Vec<f64> = logs.iter().map(|log| log.exp()).collect();
        let n = values.len() as f64;
        let mean = values.iter().sum::<f64>() / n;
        let variance = values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / (n - 1.0);

        let mut estimate = Estimate::from_log_values(&logs[..2]).unwrap();
        estimate.push(values[2]).unwrap();
        estimate.push_log(logs[3]).unwrap();
        estimate.merge(&Estimate::from_values(&values[4..]).unwrap());
        assert_eq!(estimate.count(), values.len());
        assert_close(estimate.value(), mean);
        assert_close(estimate.sample_variance(), variance);
    }

    #[test]
    fn finite_values_never_give_nan(
        values in prop::collection::vec(NORMAL | SUBNORMAL | ZERO | POSITIVE | NEGATIVE, 2..6),
    ) {
        assert!(Estimate::from_values(&values).unwrap().value().is_finite());
        let estimates = [Estimate::from_values(&values), Estimate::from_log_values(&values)];
        for estimate in estimates.into_iter().flatten() {
            assert!(!estimate.value().is_nan() && estimate.std_error() >= 0.0);
            assert!(estimate.log().ok().is_none_or(|log| log.value().is_finite()));
        }
    }
}

#[test]
fn reported_errors_match_the_actual_spread_for_every_design() {
    let (truth, seeds) = ((E - 1.0).powi(3), 1000);
    for draws in designs(256) {
        let (mut actual, mut reported, mut covered) = (0.0, 0.0, 0);
        for seed in 0..seeds {
            let estimate = Integrator::uniform(3)
                .draws(draws)
                .seed(seed)
                .integrate(exp_of_sum)
                .unwrap();
            let (low, high) = estimate.interval(0.95).unwrap();
            actual += (estimate.value() - truth).powi(2);
            reported += estimate.mean_squared_error();
            covered += u32::from(low < truth && truth < high);
        }
        // Each limit is about four standard errors.
        assert!(
            ((reported / actual).sqrt() - 1.0).abs() < 0.1,
            "{draws}: {reported} for {actual}"
        );
        assert!((920..=980).contains(&covered), "{draws}: {covered}");
    }
}

#[test]
fn normal_expectations_match_a_closed_form() {
    for draws in designs(5002) {
        let estimate = Integrator::normal(2)
            .draws(draws)
            .integrate(|x| (x[0] + x[1]).abs())
            .unwrap();
        assert!(
            (estimate.value() - 2.0 / PI.sqrt()).abs() < 5.0 * estimate.std_error(),
            "{draws}"
        );
        assert!(estimate.std_error() < 0.02);
    }
}

#[test]
fn counts_of_calls_and_replicates_are_as_documented() {
    let expected = [
        (2050, 2050),
        (2050, 1025),
        (32_800, 16),
        (32_800, 16),
        (32_800, 16),
    ];
    for (draws, expected) in designs(2050).into_iter().zip(expected) {
        let calls = AtomicUsize::new(0);
        let estimate = Integrator::uniform(1).draws(draws).integrate(|x| {
            calls.fetch_add(1, Ordering::Relaxed);
            x[0]
        });
        assert_eq!((calls.into_inner(), estimate.unwrap().count()), expected);
    }
}

#[test]
fn results_and_errors_do_not_depend_on_threads() {
    let run = |threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        pool.install(|| {
            designs(20_000).map(|draws| {
                let integrator = Integrator::normal(2).draws(draws);
                let error = integrator.integrate(|x| (3.0 - x[0]).ln()).unwrap_err();
                (integrator.integrate(exp_of_sum).unwrap(), error.to_string())
            })
        })
    };
    assert_eq!(run(1), run(3));
}

#[test]
fn a_small_job_stays_on_the_calling_thread() {
    let caller = std::thread::current().id();
    let on_caller = |_: &[f64]| f64::from(std::thread::current().id() == caller);
    let estimate = Integrator::uniform(2)
        .draws(Draws::sobol(64))
        .integrate(on_caller)
        .unwrap();
    assert_eq!(estimate.value(), 1.0);
}

#[test]
fn a_value_that_is_not_finite_is_refused_with_its_point() {
    for bad in [f64::NAN, f64::INFINITY] {
        let result = Integrator::uniform(1).integrate(|x| if x[0] < 0.01 { bad } else { 1.0 });
        let Err(Error::NotFinite { place, .. }) = result else {
            panic!("{result:?}")
        };
        let point: f64 = place.split(['[', ']']).nth(1).unwrap().parse().unwrap();
        assert!(point < 0.01);
    }
}

#[test]
fn an_integrand_that_never_varied_says_so() {
    for draws in designs(4096) {
        let with_base = |base: f64| {
            Integrator::uniform(1)
                .draws(draws)
                .integrate(|x| base + f64::from(x[0] < 1e-12))
        };
        assert!(
            with_base(0.0)
                .unwrap_err()
                .to_string()
                .contains("zero at every point")
        );
        let estimate = with_base(0.1).unwrap();
        assert_eq!(estimate.value(), 0.1);
        assert!(estimate.nothing_varied() && estimate.to_string().contains("nothing varied"));
    }
}

#[test]
fn unusable_settings_are_errors() {
    let cases = [
        (0, Draws::sobol(8), "at least one variable"),
        (1, Draws::sobol(0), "from 1 to"),
        (1, Draws::halton(usize::MAX), "from 1 to"),
        (1, Draws::antithetic(7), "even"),
        (1, Draws::antithetic(2), "at least 2"),
        (1, Draws::pseudo_random(1), "at least 2"),
        (257, Draws::halton(8), "at most 256"),
        (21_202, Draws::sobol(8), "at most 21201"),
        (usize::MAX, Draws::latin_hypercube(8), "at most 100000"),
    ];
    for (dimension, draws, cause) in cases {
        let error = Integrator::uniform(dimension)
            .draws(draws)
            .integrate(|x| x[0])
            .unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

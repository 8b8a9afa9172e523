//! Normal probabilities of boxes and their gradients, against closed forms and quadrature.

use std::f64::consts::{LN_2, PI, SQRT_2, TAU};

use simlik::Error;
use simlik::mc::{Draws, NormalBox};
use simlik::nalgebra::{DMatrix, DVector, dmatrix};

const INF: f64 = f64::INFINITY;

fn equicorrelated(dimension: usize, rho: f64) -> DMatrix<f64> {
    DMatrix::from_fn(dimension, dimension, |i, j| if i == j { 1.0 } else { rho })
}

fn below(covariance: &DMatrix<f64>, limit: f64) -> NormalBox {
    let dimension = covariance.nrows();
    NormalBox::new(covariance, &vec![-INF; dimension], &vec![limit; dimension]).unwrap()
}

#[track_caller]
fn assert_log(normal_box: &NormalBox, exact: f64, rounding: f64) -> f64 {
    let log = normal_box.probability().unwrap().log().unwrap();
    let gap = (log.value() - exact).abs();
    assert!(
        gap <= 4.0 * log.std_error() + rounding,
        "{log:?} against {exact}"
    );
    log.std_error()
}

/// ln p in two dimensions, by Simpson's rule over the first. The arguments are its limits, the
/// second's limits, the two variances and the covariance.
fn by_quadrature([a, b, c, d, first, second, between]: [f64; 7]) -> f64 {
    const STEPS: u32 = 4000;
    let (slope, rest) = (between / first, (second - between * between / first).sqrt());
    let term = |i: u32| {
        let x = a + (b - a) * f64::from(i) / f64::from(STEPS);
        let tail = |limit: f64| 0.5 * libm::erfc((limit - slope * x) / rest / SQRT_2);
        let weight = if i.is_multiple_of(STEPS) {
            1
        } else {
            2 + 2 * (i % 2)
        };
        f64::from(weight) * ((a * a - x * x) / first / 2.0).exp() * (tail(c) - tail(d))
    };
    let sum: f64 = (0..=STEPS).map(term).sum();
    (sum * (b - a) / f64::from(3 * STEPS) / (TAU * first).sqrt()).ln() - a * a / first / 2.0
}

#[test]
fn independent_coordinates_are_exact_however_unlikely() {
    let identity = |dimension| DMatrix::identity(dimension, dimension);
    assert_eq!(
        assert_log(&below(&identity(1100), 0.0), -1100.0 * LN_2, 1e-10),
        0.0
    );
    assert_eq!(
        assert_log(&below(&identity(2), -40.0), -1609.216884, 1e-6),
        0.0
    );
    let central = NormalBox::new(&dmatrix![4.0], &[-2.0], &[2.0]).unwrap();
    assert_eq!(
        assert_log(&central, libm::erf(1.0 / SQRT_2).ln(), 1e-14),
        0.0
    );
}

#[test]
fn coordinates_without_limits_drop_out() {
    let covariance = equicorrelated(3, 0.7);
    let whole = below(&covariance, INF).gradient().unwrap();
    assert_eq!(whole.probability.value(), 1.0);
    assert_eq!(whole.value.covariance, DMatrix::zeros(3, 3));
    let half = NormalBox::new(&covariance, &[-INF, 0.0, -INF], &[INF; 3]).unwrap();
    assert_eq!(assert_log(&half, -LN_2, 1e-14), 0.0);
}

#[test]
fn half_correlated_orthants_have_one_chance_in_one_more_than_the_dimension() {
    for (dimension, tolerance) in [(2, 1e-5), (9, 1e-4), (40, 1e-3), (1000, 3e-2)] {
        let orthant = below(&equicorrelated(dimension, 0.5), 0.0).relative_tolerance(tolerance);
        assert!(assert_log(&orthant, -(dimension as f64 + 1.0).ln(), 0.0) <= tolerance);
    }
}

#[test]
fn nearly_singular_orthants_match_sheppards_formula() {
    for rho in [-0.999_999_f64, -0.9, 0.9, 0.9999, 0.999_999] {
        let exact = ((-rho).acos() / TAU).ln();
        let orthant = below(&equicorrelated(2, rho), 0.0);
        let misses = (1..=40).filter(|&seed| {
            let log = orthant
                .clone()
                .seed(seed)
                .probability()
                .unwrap()
                .log()
                .unwrap();
            (log.value() - exact).abs() > 4.0 * log.std_error() + 1e-9
        });
        assert!(misses.count() <= 2, "{rho}");
    }
}

#[test]
fn a_tiny_box_has_its_volume_times_the_density() {
    let (corner, width) = ([60.0, -20.0], 2f64.powi(-45));
    let tiny = NormalBox::new(&equicorrelated(2, 0.6), &corner, &corner.map(|x| x + width));
    let exact = 2.0 * width.ln() - (TAU * 0.8).ln() - (3600.0 + 1440.0 + 400.0) / 1.28;
    assert_log(&tiny.unwrap(), exact, 1e-10);
}

#[test]
fn the_gradient_matches_differences_of_quadrature() {
    for at in [
        [-1.0, 2.0, 0.5, 3.0, 2.0, 3.0, -1.2],
        [1.0, 1.001, 0.5, INF, 0.5, 3.0, 0.9],
        [80.0, 80.5, 45.0, INF, 1.0, 1.0, 0.5],
        [0.5, 3.0, -1e300, 1.0, 1.0, 2.0, 0.0],
    ] {
        let covariance = dmatrix![at[4], at[6]; at[6], at[5]];
        let normal_box = NormalBox::new(&covariance, &[at[0], at[2]], &[at[1], at[3]]).unwrap();
        assert_log(&normal_box, by_quadrature(at), 1e-9);
        let gradient = normal_box.relative_tolerance(1e-5).gradient().unwrap();
        let [values, errors] = [gradient.value, gradient.std_error].map(|one| {
            let (lower, upper, matrix) = (one.lower, one.upper, one.covariance);
            [
                lower[0],
                upper[0],
                lower[1],
                upper[1],
                matrix[0],
                matrix[3],
                matrix[1] + matrix[2],
            ]
        });
        for k in 0..7 {
            let moved = |step: f64| {
                by_quadrature(std::array::from_fn(|i| at[i] + step * f64::from(i == k)))
            };
            let exact = (moved(1e-6) - moved(-1e-6)) / 2e-6;
            let (gap, scale) = ((values[k] - exact).abs(), 1.0 + exact.abs());
            assert!(
                gap < 4.0 * errors[k] + 1e-6 * scale,
                "{at:?}, {k}: {values:?}, {exact}"
            );
            assert!(errors[k] < 3e-3 * scale, "{at:?}: {errors:?}");
        }
    }
}

#[test]
fn a_trivariate_orthant_has_the_gradient_of_its_arcsines() {
    let covariance: DMatrix<f64> = dmatrix![1.0, 0.3, -0.4; 0.3, 1.0, 0.6; -0.4, 0.6, 1.0];
    let pairs = [(0, 1), (0, 2), (1, 2)];
    let exact = 0.125 + pairs.iter().map(|&at| covariance[at].asin()).sum::<f64>() / (4.0 * PI);
    let gradient = below(&covariance, 0.0)
        .relative_tolerance(1e-5)
        .gradient()
        .unwrap();
    for at in pairs {
        let slope = 1.0 / (8.0 * PI * exact * (1.0 - covariance[at].powi(2)).sqrt());
        let error = gradient.std_error.covariance[at];
        assert!((gradient.value.covariance[at] - slope).abs() < 4.0 * error && error < 1e-3);
    }
}

#[test]
fn the_gradient_in_twenty_dimensions_has_honest_errors() {
    // With every correlation ½, the coordinates are (Zᵢ + T)/√2: one integral over T.
    let limits: Vec<_> = (0..20)
        .map(|i| f64::from(i * 7 % 20) / 10.0 - 2.0)
        .collect();
    let (mut total, mut slopes) = (0.0, DMatrix::<f64>::zeros(20, 20));
    for t in (-300..300).map(|step| f64::from(step) / 25.0) {
        let z = DVector::from_fn(20, |i, _| SQRT_2 * limits[i] - t);
        let cdf = z.map(|z| 0.5 * libm::erfc(-z / SQRT_2));
        let hazards = z.zip_map(&cdf, |z, cdf| (-z * z / 2.0).exp() / PI.sqrt() / cdf);
        let weight = (-t * t / 2.0).exp() * cdf.product();
        // Limits on the diagonal, and by Plackett's identity covariances off it.
        let mut terms = &hazards * hazards.transpose() / 2.0;
        terms.set_diagonal(&hazards);
        (total, slopes) = (total + weight, slopes + terms * weight);
    }
    let normal_box = NormalBox::new(&equicorrelated(20, 0.5), &[-INF; 20], &limits).unwrap();
    let gradient = normal_box.gradient().unwrap();
    let [values, errors] = [gradient.value, gradient.std_error].map(|mut one| {
        one.covariance.set_diagonal(&one.upper);
        one.covariance
    });
    let misses = (values - slopes / total).component_div(&errors);
    let spread = misses.norm() / 20.0;
    assert!(
        (0.7..1.5).contains(&spread) && errors.max() < 0.02,
        "{spread}"
    );
}

#[test]
fn threads_do_not_change_the_bits() {
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        let normal_box = below(&equicorrelated(20, 0.4), -1.0).draws(Draws::sobol(512));
        pool.install(|| normal_box.gradient().unwrap())
    });
    assert_eq!(one, three);
}

#[test]
fn a_missed_tolerance_is_an_error() {
    let capped = below(&equicorrelated(5, 0.5), 0.0)
        .relative_tolerance(1e-9)
        .max_evaluations(1024);
    assert!(matches!(capped.probability(), Err(Error::Inexact { .. })));
}

#[test]
fn refusals_name_the_place() {
    let refuses = |covariance: &DMatrix<f64>, lower: &[f64], upper: &[f64], words: &str| {
        let message = NormalBox::new(covariance, lower, upper)
            .unwrap_err()
            .to_string();
        assert!(message.contains(words), "{message}");
    };
    let (good, zeros, ones) = (equicorrelated(2, 0.5), [0.0; 2], [1.0; 2]);
    refuses(
        &good,
        &[0.0, 2.0],
        &ones,
        "coordinate 1: its limits, 2 and 1, are reversed",
    );
    refuses(
        &good,
        &[1.0, 0.0],
        &ones,
        "coordinate 0: its limits, 1 and 1, are equal",
    );
    refuses(
        &good,
        &zeros,
        &[1.0, f64::NAN],
        "coordinate 1: its limits, 0 and NaN",
    );
    refuses(
        &good,
        &[0.0, 1e200],
        &[INF; 2],
        "coordinate 1: its limits are so remote",
    );
    refuses(&good, &[0.0], &ones, "1 lower and 2 upper");
    refuses(
        &dmatrix![1.0, 0.5; 0.4, 1.0],
        &zeros,
        &ones,
        "not symmetric",
    );
    refuses(
        &equicorrelated(2, 1.0),
        &zeros,
        &ones,
        "not positive definite",
    );
    refuses(
        &equicorrelated(3, -0.6),
        &[-INF; 3],
        &[INF; 3],
        "not positive definite",
    );
    refuses(&DMatrix::zeros(0, 0), &[], &[], "not 0");
    refuses(
        &DMatrix::zeros(2001, 2001),
        &[0.0; 2001],
        &[1.0; 2001],
        "not 2001",
    );
}

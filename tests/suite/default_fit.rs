//! The default fit reaches the exact maximum, whatever the model, its units and its constraints.

use simlik::data::Table;
use simlik::models::{Coefficients, MixedLogit};
use simlik::sml::{Block, Covariance, Estimator, Fit, Latent, Model, ParameterSpec, Status};

use crate::measurements::Measurements;
use crate::support::design::Shape;
use crate::support::user_model::UserModel;
use crate::support::{assert_relative, assert_within, long, on_threads, rescaled, shuffled};

const TARGET: f64 = 0.05;

#[track_caller]
fn assert_fits_exactly(model: &dyn Model, data: &Measurements, likelihood_offset: f64) -> Fit {
    let fit = Estimator::new()
        .fit(model)
        .and_then(|fit| fit.with_covariance(Covariance::Hessian))
        .unwrap();
    data.assert_reached(&fit, data.maximum(), TARGET, likelihood_offset);
    for (found, expected) in fit.parameters().iter().zip(data.std_errors()) {
        assert_relative(&found.name, found.std_error, expected, 1.5 * TARGET);
    }
    fit
}

#[test]
fn a_users_model_reaches_its_closed_form_with_or_without_roles_in_any_units() {
    for has_roles in [true, false] {
        for unit in [1.0, 1e6, 1e-6] {
            let data = Measurements {
                has_roles,
                ..Measurements::new(100, unit)
            };
            assert_fits_exactly(&data, &data, 0.0);
        }
    }
}

#[test]
fn draws_that_contribute_zero_leave_the_closed_form() {
    // An unrelated normal must exceed 1, which it does with this probability.
    let (data, share) = (Measurements::new(100, 1.0), 0.158_655_253_931_457_f64);
    let model = UserModel::new(100, 2, data.parameters(), |i, theta, u, gradient| {
        if u[1] > 1.0 {
            return data.log_value(i, theta, u[0], gradient);
        }
        gradient.fill(f64::NAN);
        f64::NEG_INFINITY
    });
    assert_fits_exactly(&model, &data, 100.0 * share.ln());
}

/// Each measurement comes with a count of 0 to 4, which is Poisson with the mean eᵃ(−ln w) for a
/// uniform w, and so geometric with the mean eᵃ.
struct WithCounts(Measurements);

impl Model for WithCounts {
    fn observations(&self) -> usize {
        self.0.observations()
    }

    fn parameters(&self) -> Vec<ParameterSpec> {
        [self.0.parameters(), vec![ParameterSpec::new("a", 0.0)]].concat()
    }

    fn latent(&self) -> Latent {
        Latent::normal(1).and_uniform(1)
    }

    fn evaluate(&self, i: usize, theta: &[f64], block: &mut Block) {
        let (count, factorial) = ((i % 5) as f64, [1.0, 1.0, 2.0, 6.0, 24.0f64][i % 5]);
        block.for_each_draw(|u, gradient| {
            let mean = -theta[2].exp() * u[1].ln();
            gradient[2] = count - mean;
            self.0.log_value(i, theta, u[0], gradient) + count * mean.ln() - mean - factorial.ln()
        });
    }
}

#[test]
fn uniform_variables_beside_normal_ones_reach_the_closed_form() {
    let model = WithCounts(Measurements::new(100, 1.0));
    let of_counts = 100.0 * (2.0 * 2f64.ln() - 3.0 * 3f64.ln());
    let a = assert_fits_exactly(&model, &model.0, of_counts)
        .parameter("a")
        .unwrap();
    let std_error = (1.5f64 / 100.0).sqrt();
    assert_within("a", a.estimate, 2f64.ln(), 3.0 * TARGET * std_error);
    assert_relative("its error", a.std_error, std_error, 1.5 * TARGET);
}

#[test]
fn weights_give_the_weighted_closed_form_and_a_zero_hides_an_outlier() {
    let mut data = Measurements::new(120, 1.0);
    data.values[0] = 1e9;
    let weight = |(i, &y): (usize, &f64)| {
        if i % 6 == 0 {
            0.0
        } else if y > 1.0 {
            2.0
        } else {
            0.5
        }
    };
    data.weights = Some(data.values.iter().enumerate().map(weight).collect());
    assert_fits_exactly(&data, &data, 0.0);
}

#[test]
fn bounds_and_held_values_give_the_constrained_closed_form() {
    let data = Measurements::new(100, 1.0);
    let (mean, new) = (data.mean(), Estimator::new);
    for (estimator, exact, p, status) in [
        (
            new().bound("sigma", 0.0, 1.5),
            [mean, 1.5],
            1,
            Status::AtBound,
        ),
        (
            new().bound("sigma", 3.0, 9.0),
            [mean, 3.0],
            1,
            Status::AtBound,
        ),
        (
            new().bound("mu", 2.0, 9.0),
            [2.0, data.spread(2.0)],
            0,
            Status::AtBound,
        ),
        (
            new().hold("mu", -1.0),
            [-1.0, data.spread(-1.0)],
            0,
            Status::Held,
        ),
        (new().hold("sigma", 1.0), [mean, 1.0], 1, Status::Held),
        (new().hold("sigma", 0.0), [mean, 0.0], 1, Status::Held),
    ] {
        let fit = estimator
            .fit(&data)
            .unwrap_or_else(|error| panic!("{exact:?}: {error}"));
        assert_eq!(
            (fit.estimates()[p], fit.parameters()[p].status),
            (exact[p], status)
        );
        data.assert_reached(&fit, exact, TARGET, 0.0);
    }
}

#[test]
fn correcting_a_default_fit_subtracts_its_bias_and_keeps_the_closed_form() {
    let data = Measurements::new(100, 1.0);
    let fit = Estimator::new().fit(&data).unwrap();
    let corrected = fit.bias_corrected();
    for (before, after) in fit.parameters().iter().zip(corrected.parameters()) {
        assert_eq!(after.estimate, before.estimate - before.simulation_bias);
        assert_eq!(after.simulation_bias, 0.0);
    }
    assert!(corrected.log_likelihood() > fit.log_likelihood());
    data.assert_reached(&corrected, data.maximum(), TARGET, 0.0);
}

#[test]
fn a_default_fits_integrated_sandwich_has_its_closed_form() {
    // At the mean of y the curvature in μ is 1/(σ² + τ²), whose average over σ is an arctangent.
    let data = Measurements::new(100, 1.0);
    let ([mean, spread], noise) = (data.maximum(), data.noise);
    let fit = Estimator::new().fit(&data).unwrap();
    for from in [0.8 * spread, 1.2 * spread] {
        let curvature = ((spread / noise).atan() - (from / noise).atan()) / noise / (spread - from);
        let expected = (100.0 * (spread.powi(2) + noise.powi(2))).sqrt().recip() / curvature;
        let integrated = fit.with_integrated_sandwich(&data, &[mean, from]).unwrap();
        assert_relative(
            "error",
            integrated.parameters()[0].std_error,
            expected,
            1.5 * TARGET,
        );
    }
}

fn logit(table: &Table) -> Fit {
    let model = MixedLogit::new(&long(table).build().unwrap(), mixing().correlated()).unwrap();
    Estimator::new().fit(&model).unwrap()
}

fn mixing() -> Coefficients {
    Coefficients::new().normal(["x0", "x1"]).fixed(["x2"])
}

fn survey() -> Table {
    let truth = [
        ("x0", 1.0),
        ("x1", -0.5),
        ("x2", 0.5),
        ("sd.x0", 1.0),
        ("sd.x1", 1.5),
    ];
    Shape::balanced(150, 8, 3, 3)
        .design(1)
        .simulated(&mixing(), &truth, 2)
}

#[test]
fn threads_and_row_order_change_no_bit_of_a_default_fit() {
    let table = survey();
    let first = on_threads(1, || logit(&table));
    for threads in [2, 8] {
        assert!(
            on_threads(threads, || logit(&table)) == first,
            "{threads} threads"
        );
    }
    assert!(logit(&shuffled(&table, 1)) == first, "shuffled rows");
}

#[test]
fn badly_scaled_variables_keep_a_default_fits_z_values() {
    let table = survey();
    let (before, after) = (
        logit(&table),
        logit(&rescaled(&rescaled(&table, "x0", 1e6), "x1", 1e-6)),
    );
    assert_within(
        "log likelihood",
        after.log_likelihood(),
        before.log_likelihood(),
        1e-5,
    );
    for (before, after) in before.parameters().iter().zip(after.parameters()) {
        assert_within(
            &before.name,
            after.estimate / after.std_error,
            before.estimate / before.std_error,
            1e-4,
        );
    }
}

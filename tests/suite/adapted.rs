//! The criterion on adapted draws, away from the point at which they were adapted.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use simlik::mc::{Draws, Estimate};
use simlik::models::{Coefficients, MixedLogit};
use simlik::nalgebra::{DVector, Matrix2, Vector2};
use simlik::sml::{Criterion, Model, ParameterSpec};

use crate::support::design::Shape;
use crate::support::user_model::UserModel;
use crate::support::{assert_within, long};

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn derivatives_off_the_anchor_match_finite_differences(
        is_correlated: bool,
        is_lognormal: bool,
        seed: u64,
        anchor in prop::collection::vec(0.5..1.2f64, 10),
        shift in prop::collection::vec(-0.25..0.25f64, 10),
    ) {
        let declared = Coefficients::new().normal(["x0"]).fixed(["x1"]).normal(["x2"]);
        let declared = if is_lognormal { declared.negative_lognormal(["x3"]) } else { declared.normal(["x3"]) };
        let declared = if is_correlated { declared.correlated() } else { declared };
        let table = Shape::balanced(4, 15, 3, 4).design(seed).table();
        let model = MixedLogit::new(&long(&table).build().unwrap(), declared).unwrap();
        let size = model.parameters().len();
        let mut criterion = Criterion::new(&model, Draws::sobol(64).adapted(), seed).unwrap();
        criterion.adapt(&anchor[..size]).unwrap();

        let theta = DVector::from_fn(size, |p, _| anchor[p] + shift[p]);
        let (at, step) = (criterion.evaluate(theta.as_slice()).unwrap(), 1e-5);
        for p in 0..size {
            let [up, down] = [step, -step].map(|step| {
                let mut moved = theta.clone();
                moved[p] += step;
                criterion.value_and_gradient(moved.as_slice()).unwrap()
            });
            let (slope, column) = ((up.0 - down.0) / (2.0 * step), (up.1 - down.1) / (2.0 * step));
            prop_assert!((slope - at.gradient[p]).abs() <= 1e-6 * at.gradient.norm(), "gradient {p}");
            prop_assert!((column - at.hessian.column(p)).norm() <= 1e-6 * at.hessian.norm(), "Hessian {p}");
        }
    }
}

#[test]
fn the_likelihood_off_the_anchor_is_unbiased() {
    // y = μ + Lu + e/2 in two dimensions, which is normal with the covariance LL′ + I/4.
    let gap = |theta: &[f64]| Vector2::new(1.5 - theta[0], -1.0 - theta[1]);
    let factor = |theta: &[f64]| Matrix2::new(theta[2], 0.0, theta[3], theta[4]);
    let spec = |name| ParameterSpec::new(name, 1.0);
    let specs = vec![
        spec("m0").mean_of(0),
        spec("m1").mean_of(1),
        spec("l00").loading(0, 0),
        spec("l10").loading(1, 0),
        spec("l11").loading(1, 1),
    ];
    let model = UserModel::new(1, 2, specs, |_, theta, u, gradient| {
        let e = 4.0 * (gap(theta) - factor(theta) * Vector2::new(u[0], u[1]));
        gradient.copy_from_slice(&[e[0], e[1], e[0] * u[0], e[1] * u[0], e[1] * u[1]]);
        4f64.ln() - e.norm_squared() / 8.0
    });
    let anchor = [0.0, 0.0, 1.0, 0.5, 1.2];
    for theta in [
        anchor,
        [0.5, -0.4, 1.5, -0.2, 0.9],
        [-0.3, 0.3, 0.7, 0.9, 2.0],
        [0.0, 0.0, -1.0, -0.5, 1.2],
    ] {
        let covariance = factor(&theta) * factor(&theta).transpose() + Matrix2::identity() / 4.0;
        let distance = gap(&theta).dot(&(covariance.try_inverse().unwrap() * gap(&theta)));
        let exact = -0.5 * (distance + covariance.determinant().ln());
        let ratio = |seed| {
            let mut criterion = Criterion::new(&model, Draws::sobol(32).adapted(), seed).unwrap();
            criterion.adapt(&anchor).unwrap();
            (criterion.value_and_gradient(&theta).unwrap().0 - exact).exp()
        };
        let mean = Estimate::from_values(&(0..2000).map(ratio).collect::<Vec<_>>()).unwrap();
        assert!(mean.std_error() < 0.02, "{theta:?}: {mean:?}");
        assert_within(
            &format!("{theta:?}"),
            mean.value(),
            1.0,
            4.0 * mean.std_error(),
        );
    }
}

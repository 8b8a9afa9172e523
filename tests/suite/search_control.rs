//! Steering the default fit: its accuracy, its observer and its starts.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use simlik::Error;
use simlik::sml::{Estimator, ParameterSpec, Stage};

use crate::measurements::Measurements;
use crate::support::user_model::UserModel;
use crate::support::{assert_within, refused, rms};

#[test]
fn a_finer_accuracy_is_met_with_more_draws() {
    let data = Measurements {
        has_roles: false,
        ..Measurements::new(50, 1.0)
    };
    let [coarse, fine] = [0.05, 0.002].map(|target| {
        let fit = |seed| {
            Estimator::new()
                .accuracy(target)
                .seed(seed)
                .fit(&data)
                .unwrap()
        };
        let fits: Vec<_> = (0..20).map(fit).collect();
        for p in 0..2 {
            let distance = rms(fits
                .iter()
                .map(|fit| fit.estimates()[p] - data.maximum()[p]));
            assert_within(
                "distance",
                distance / data.std_errors()[p],
                0.0,
                1.5 * target,
            );
        }
        fits.iter()
            .map(|fit| fit.draws().unwrap().count())
            .sum::<usize>()
    });
    assert!(fine > 2 * coarse, "{fine} and {coarse}");
}

#[test]
fn an_impossible_accuracy_or_cap_is_refused() {
    let data = Measurements::new(10, 1.0);
    for target in [0.0, -0.1, f64::NAN, f64::INFINITY] {
        refused(Estimator::new().accuracy(target).fit(&data), &["accuracy"]);
    }
    refused(Estimator::new().max_draws(0).fit(&data), &["cap on draws"]);
    refused(Estimator::new().multistart(&data, 0), &["starts"]);
}

type Seen = Arc<Mutex<Vec<(Stage, usize, Vec<f64>)>>>;

/// An estimator that records its progress, and cancels at this call.
fn watched(last_call: usize) -> (Estimator, Seen) {
    let seen = Seen::default();
    let record = Arc::clone(&seen);
    let estimator = Estimator::new().on_progress(move |progress| {
        let mut seen = record.lock().unwrap();
        seen.push((
            progress.stage,
            progress.iteration,
            progress.estimates.to_vec(),
        ));
        if seen.len() == last_call {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    (estimator, seen)
}

#[test]
fn an_observer_sees_every_step_in_order_and_changes_nothing() {
    let (data, (estimator, seen)) = (Measurements::new(50, 1.0), watched(usize::MAX));
    let fit = estimator.fit(&data).unwrap();
    assert!(fit == Estimator::new().fit(&data).unwrap());
    let seen = seen.lock().unwrap();
    assert_eq!(seen[0], (Stage::Approaching, 0, vec![0.0, 1.0]));
    assert_eq!(seen.last().unwrap().0, Stage::Refining);
    let mut steps: Vec<_> = seen.iter().map(|call| call.1).collect();
    steps.dedup();
    assert_eq!(steps, (0..=fit.iterations()).collect::<Vec<_>>());
}

#[test]
fn cancelling_at_any_call_ends_the_fit_there() {
    let (data, (estimator, all)) = (Measurements::new(50, 1.0), watched(usize::MAX));
    estimator.fit(&data).unwrap();
    for (call, (.., theta)) in (1..).zip(all.lock().unwrap().iter()) {
        let (estimator, seen) = watched(call);
        let Err(Error::Cancelled { estimates }) = estimator.fit(&data) else {
            panic!("call {call} did not cancel")
        };
        assert_eq!(
            estimates,
            [("mu".into(), theta[0]), ("sigma".into(), theta[1])]
        );
        assert_eq!(seen.lock().unwrap().len(), call);
    }
    assert!(matches!(
        watched(2).0.multistart(&data, 3),
        Err(Error::Cancelled { .. })
    ));
}

#[test]
fn multistart_finds_both_maxima_and_puts_the_higher_first() {
    // y = a + u + e ∓ 6, with the odds 7 to 3. The humps are too far apart to move each other.
    let model = UserModel::new(
        4,
        1,
        vec![ParameterSpec::new("a", -5.0)],
        |i, theta, u, gradient| {
            let residuals =
                [6.0, -6.0].map(|shift| [-0.2, -0.1, 0.1, 0.2][i] + shift - theta[0] - u[0]);
            let logs = [0, 1].map(|k| [0.7, 0.3f64][k].ln() - 0.5 * residuals[k].powi(2));
            let largest = logs[0].max(logs[1]);
            let [high, low] = logs.map(|log| (log - largest).exp());
            gradient[0] = (high * residuals[0] + low * residuals[1]) / (high + low);
            largest + (high + low).ln()
        },
    );
    let optima = Estimator::new().multistart(&model, 40).unwrap();
    let near = |centre: f64| {
        let mut found = optima
            .found
            .iter()
            .filter(|optimum| (optimum.fit.estimates()[0] - centre).abs() < 0.1);
        let optimum = found.next().unwrap();
        assert!(found.next().is_none());
        optimum
    };
    let (high, low) = (near(6.0), near(-6.0));
    assert!(optima.best() == &high.fit);
    assert_eq!(
        (optima.found.len(), high.starts + low.starts),
        (2, 40),
        "{:?}",
        optima.failures
    );
    let noise = high
        .fit
        .log_likelihood_error()
        .hypot(low.fit.log_likelihood_error());
    let gap = high.fit.log_likelihood() - low.fit.log_likelihood();
    assert_within("gap", gap, 4.0 * (7f64 / 3.0).ln(), 4.0 * noise + 1e-4);
    assert!(Estimator::new().multistart(&model, 40).unwrap().best() == optima.best());
}

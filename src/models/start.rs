//! Starting values, from a fit in which no coefficient varies.

use super::Coefficients;
use super::coefficients::Distribution;
use super::mixed::Mixed;
use super::mixing::Mixing;
use crate::mc::{DEFAULT_SEED, Draws};
use crate::sml::{Criterion, Estimator, ParameterSpec, Status, Stop};
use crate::{Error, Result};

/// Each random coefficient starts by spreading the kernel's index this much: far from the
/// stationary point at zero, and about what real panels show.
const SPREAD: f64 = 0.6;

/// Gaps between staggered starts. The small ones are for slopes on data in large units.
const GAPS: [f64; 8] = [1.0, -1.0, 0.1, -0.1, 1e-3, -1e-3, 1e-6, -1e-6];

/// Where the likelihood is not finite at the start, staggers the coefficients that do not vary.
///
/// Equal cut points leave a category no probability, and a scale of zero gives NaN.
fn make_finite(model: Mixed, specs: &mut [ParameterSpec]) -> Result<()> {
    let criterion = Criterion::new(&model, Draws::sobol(32), DEFAULT_SEED)?;
    let value = |theta: &[f64]| criterion.value_and_gradient(theta).ok().map(|at| at.0);
    let start: Vec<f64> = specs.iter().map(|spec| spec.start).collect();
    if value(&start).is_some() {
        return Ok(());
    }
    let (declared, coefficients) = (model.mixing.parameters(), &model.mixing.coefficients);
    // A start that differs from the declared one is the user's.
    let movable = (0..coefficients.len())
        .filter(|&k| !coefficients[k].distribution.is_random() && start[k] == declared[k].start);
    let staggered = |gap: f64| {
        let mut theta = start.clone();
        for (k, rank) in movable.clone().zip(1..) {
            theta[k] = (start[k] + gap * f64::from(rank)).clamp(specs[k].lower, specs[k].upper);
        }
        Some((value(&theta)?, theta))
    };
    if let Some((_, theta)) = GAPS
        .into_iter()
        .filter_map(staggered)
        .max_by(|a, b| a.0.total_cmp(&b.0))
    {
        for (spec, start) in specs.iter_mut().zip(theta) {
            spec.start = start;
        }
    }
    Ok(())
}

pub(super) fn from_fixed_fit(model: Mixed, specs: &mut [ParameterSpec]) -> Result<()> {
    let (coefficients, is_concave) = (&model.mixing.coefficients, model.kernel.is_concave());
    if !is_concave {
        make_finite(model, specs)?;
    }
    if model.mixing.dimension() == 0 {
        return Ok(());
    }
    let mut estimator = Estimator::new();
    for (coefficient, spec) in coefficients.iter().zip(&*specs) {
        estimator = match coefficient.distribution {
            Distribution::Lognormal { sign } if spec.is_held() && spec.start.exp().is_finite() => {
                estimator.hold(&spec.name, sign * spec.start.exp())
            }
            Distribution::Lognormal { .. } if is_concave => estimator,
            Distribution::Lognormal { sign } => {
                let (lower, upper) = if sign > 0.0 {
                    (0.0, f64::INFINITY)
                } else {
                    (f64::NEG_INFINITY, 0.0)
                };
                estimator
                    .bound(&spec.name, lower, upper)
                    .start(&spec.name, sign * spec.start.exp().min(f64::MAX))
            }
            _ => estimator
                .bound(&spec.name, spec.lower, spec.upper)
                .start(&spec.name, spec.start),
        };
    }
    let fixed = Mixing::new(
        &Coefficients::new().fixed(coefficients.iter().map(|coefficient| &coefficient.name)),
    )?;
    let fit = match estimator.fit(&Mixed {
        mixing: &fixed,
        ..model
    }) {
        Ok(fit) => fit,
        Err(Error::NotConverged { fit }) => match fit.stop() {
            // What leaves a concave kernel without a maximum leaves its means without one.
            Stop::NotIdentified { .. } | Stop::Separation { .. } if is_concave => {
                return Err(Error::NotConverged { fit });
            }
            Stop::Separation { .. } | Stop::Stalled { .. } => return Ok(()),
            _ => *fit,
        },
        // The likelihood may be zero at the means, and still positive on other draws.
        Err(Error::NotFinite { .. }) if !is_concave => return Ok(()),
        Err(error) => return Err(error),
    };
    let curvature = fit.error_report().curvature;
    for (k, (coefficient, found)) in coefficients.iter().zip(fit.parameters()).enumerate() {
        let unit = (model.kernel.terms_per_person() / curvature[(k, k)]).sqrt();
        let unit = if unit.is_finite() { unit } else { 1.0 };
        let mut spread = SPREAD * unit;
        // A bound may be a trap, as a scale of zero is for the coefficients that it multiplies.
        if found.status != Status::AtBound || is_concave {
            specs[k].start = found.estimate;
        }
        if let Distribution::Lognormal { sign } = coefficient.distribution {
            let size = (sign * found.estimate).max(0.1 * unit);
            specs[k].start = size.ln();
            spread = (spread / size).min(1.0);
            if let (Some(note), Some(z)) = (&mut specs[k].note, found.z())
                && sign * z < -2.0
            {
                let other = if sign > 0.0 {
                    "negative_lognormal"
                } else {
                    "lognormal"
                };
                *note += &format!(
                    "; warning: the data want the other sign (z = {z:.1} when it is fixed), so consider `{other}`"
                );
            }
        }
        if let Some((own, _)) = coefficient.loadings().next_back() {
            specs[own].start = spread;
        }
    }
    Ok(())
}

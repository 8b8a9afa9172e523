//! Starting values, from a fit in which no coefficient varies.

use super::declaration::Declaration;
use super::distribution::Distribution;
use super::kernel::{Kernel, Population};
use super::mixed::Mixed;
use super::mixing::{Coefficient, Mixing};
use crate::mc::{DEFAULT_SEED, Draws};
use crate::sml::{Criterion, Estimator, Fit, Parameter, ParameterSpec, Status, Stop};
use crate::{Error, Result};

/// Each random coefficient starts by spreading the kernel's index this much: far from the
/// stationary point at zero, and about what real panels show.
const SPREAD: f64 = 0.6;

/// Gaps between staggered starts. The small ones are for slopes on data in large units.
const GAPS: [f64; 8] = [1.0, -1.0, 0.1, -0.1, 1e-3, -1e-3, 1e-6, -1e-6];

/// A kernel's fit with these fixed coefficients, from their starts as they are.
pub(super) fn fit_fixed(
    kernel: &dyn Kernel,
    population: &Population,
    coefficients: &[ParameterSpec],
) -> Result<Fit> {
    let mixing = &Mixing::new(
        coefficients
            .iter()
            .cloned()
            .map(Declaration::fixed)
            .collect(),
    )?;
    let mut specs = coefficients.to_vec();
    for (k, spec) in specs.iter_mut().enumerate() {
        spec.start = spec.clamp(spec.start);
        if kernel.is_fragile(k) {
            (spec.lower, spec.upper) = (spec.start, spec.start);
        }
    }
    let estimator = match kernel.uniforms() {
        0 => Estimator::new(),
        _ => Estimator::new().draws(Draws::sobol(32)),
    };
    estimator.fit_from(
        &Mixed {
            mixing,
            kernel,
            population,
        },
        Some(specs),
    )
}

/// That fit, wherever it ended, or nothing if that says nothing of a good start.
pub(super) fn pilot(
    kernel: &dyn Kernel,
    population: &Population,
    coefficients: &[ParameterSpec],
) -> Result<Option<Fit>> {
    match fit_fixed(kernel, population, coefficients) {
        Ok(fit) => Ok(Some(fit)),
        Err(Error::NotConverged { fit }) => match fit.stop() {
            // What leaves a concave kernel without a maximum leaves its means without one.
            stop if stop.is_hopeless() && kernel.is_concave() => Err(Error::NotConverged { fit }),
            Stop::Separation { .. } | Stop::Stalled { .. } => Ok(None),
            _ => Ok(Some(*fit)),
        },
        // The likelihood may be zero at the means, and still positive on other draws.
        Err(Error::NotFinite { .. }) if !kernel.is_concave() => Ok(None),
        Err(error) => Err(error),
    }
}

pub(super) fn from_fixed_fit(model: Mixed, specs: &mut [ParameterSpec]) -> Result<()> {
    let Mixed {
        mixing,
        kernel,
        population,
    } = model;
    let as_fixed = |specs: &[ParameterSpec]| -> Vec<_> {
        let each = mixing.coefficients.iter();
        each.map(|one| as_fixed(one, specs, kernel.is_concave()))
            .collect()
    };
    let mut fixed = as_fixed(specs);
    let unmoved = fixed.clone();
    kernel.start(population, &mut fixed)?;
    for ((coefficient, moved), unmoved) in mixing.coefficients.iter().zip(&fixed).zip(unmoved) {
        if let Some(p) = coefficient
            .mean()
            .filter(|&p| moved.start != unmoved.start && is_ours(model, specs, p))
        {
            specs[p].start = specs[p].clamp(
                coefficient
                    .distribution
                    .start(moved.start, 0.1 * moved.start.abs() + 1e-8)
                    .0,
            );
        }
    }
    if !kernel.is_concave() {
        make_finite(model, specs)?;
    }
    if mixing.dimension == 0 {
        return Ok(());
    }
    let Some(fit) = pilot(kernel, population, &as_fixed(specs))? else {
        return Ok(());
    };
    let curvature = fit.error_report().curvature;
    for (k, (coefficient, found)) in mixing.coefficients.iter().zip(fit.parameters()).enumerate() {
        let unit = (population.terms_each / curvature[(k, k)]).sqrt();
        let spread = SPREAD * if unit.is_finite() { unit } else { 1.0 };
        let (mu, sigma) = coefficient.distribution.start(found.estimate, spread);
        if let Some(p) = coefficient.spread() {
            specs[p].start = sigma;
        }
        let Some(p) = coefficient.mean() else {
            continue;
        };
        // A bound may be a trap, as a scale of zero is for the coefficients that it multiplies.
        if found.status != Status::AtBound
            || kernel.is_concave()
            || coefficient.distribution.sign().is_some()
        {
            specs[p].start = mu;
        }
        if let Some(note) = &mut specs[p].note {
            note.extend(sign_warning(coefficient.distribution, found));
        }
    }
    Ok(())
}

/// A start that differs from the declared one is the user's.
fn is_ours(model: Mixed, specs: &[ParameterSpec], p: usize) -> bool {
    specs[p].start == model.mixing.parameters[p].start
}

/// The coefficient with no variation, under the bounds and start of its μ.
fn as_fixed(coefficient: &Coefficient, specs: &[ParameterSpec], is_concave: bool) -> ParameterSpec {
    let at = |value: f64| ParameterSpec::new(&coefficient.name, value);
    let Some(spec) = coefficient.mean().map(|p| &specs[p]) else {
        let known = coefficient.known.unwrap_or(0.0);
        return at(known).bounded(known, known);
    };
    let median = coefficient.distribution.moments(spec.start, 0.0)[1];
    let limited = median.clamp(f64::MIN, f64::MAX);
    match coefficient.distribution.sign() {
        None => at(spec.start).bounded(spec.lower, spec.upper),
        Some(_) if spec.is_held() && median.is_finite() => at(median).bounded(median, median),
        // Left free, it shows whether the data want the other sign.
        Some(_) if is_concave => at(0.0),
        Some(sign) if sign > 0.0 => at(limited).bounded(0.0, f64::INFINITY),
        Some(_) => at(limited).bounded(f64::NEG_INFINITY, 0.0),
    }
}

fn sign_warning(distribution: Distribution, fixed: &Parameter) -> Option<String> {
    let (sign, z) = (distribution.sign()?, fixed.z()?);
    let remedy = match distribution {
        Distribution::Lognormal { .. } if sign > 0.0 => "`negative_lognormal`",
        Distribution::Lognormal { .. } => "`lognormal`",
        _ => "negating its column",
    };
    (sign * z < -2.0).then(|| format!("; warning: the data want the other sign (z = {z:.1} when it is fixed), so consider {remedy}"))
}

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
    let steady = model
        .mixing
        .coefficients
        .iter()
        .filter(|one| one.draw.is_none());
    let movable = steady
        .filter_map(Coefficient::mean)
        .filter(|&p| is_ours(model, specs, p));
    let staggered = |gap: f64| {
        let mut theta = start.clone();
        for (p, rank) in movable.clone().zip(1..) {
            theta[p] = specs[p].clamp(start[p] + gap * f64::from(rank));
        }
        Some((value(&theta)?, theta))
    };
    let best = GAPS
        .into_iter()
        .filter_map(staggered)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    for (spec, start) in specs.iter_mut().zip(best.map_or(start, |(_, theta)| theta)) {
        spec.start = start;
    }
    Ok(())
}

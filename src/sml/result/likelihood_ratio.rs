//! Likelihood-ratio tests, under simulation error and on boundaries.

use std::f64::consts::TAU;
use std::fmt;

use super::summary::number;
use super::wald::chi_square_tail;
use crate::data::Weighting;
use crate::sml::{Fit, Parameter, Status};
use crate::{Error, Result};

/// The result of [`Fit::likelihood_ratio`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LikelihoodRatio {
    /// Twice the gain in log likelihood, with both corrected for simulation bias. Simulation error
    /// can leave it a little below zero.
    pub statistic: f64,
    /// Its standard deviation over fresh draws, taking those of the two fits as independent.
    pub simulation_error: f64,
    /// The number of restrictions.
    pub degrees: usize,
    /// The restricted parameters whose null value is a boundary.
    pub boundary: Vec<String>,
    /// The degrees of freedom of the chi-squares whose equal mixture is the null distribution.
    pub mixture: Vec<usize>,
    /// Whether that distribution is only an upper bound, so that the p value may be too large.
    pub is_conservative: bool,
    /// The chance under the null of a statistic this large, its simulation error included.
    pub p_value: f64,
}

impl Fit {
    /// Tests a restricted fit against this one, which is of a larger model on the same data.
    ///
    /// The restricted model leaves parameters out or [holds](crate::sml::Estimator::hold) them.
    /// With d restrictions, the null distribution in large samples is:
    ///
    /// | Restrictions on a boundary | Distribution | |
    /// |---|---|---|
    /// | none | χ²(d) | exact |
    /// | one, such as a variance with any covariances of its own | ½χ²(d − 1) + ½χ²(d) | exact |
    /// | several | the same | conservative |
    /// | any, and the restricted fit has m estimates on a boundary | ½χ²(d + m − 1) + ½χ²(d + m) | conservative |
    ///
    /// # Examples
    ///
    /// ```
    /// # fn example(mixed: simlik::sml::Fit, plain: simlik::sml::Fit) -> simlik::Result<()> {
    /// println!("{}", mixed.likelihood_ratio(&plain)?);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// When a fit did not converge or has sampling weights or clusters, or the two are visibly not
    /// nested or not of the same data, or differ in their number of latent classes.
    pub fn likelihood_ratio(&self, restricted: &Self) -> Result<LikelihoodRatio> {
        check_samples(self, restricted)?;
        let (degrees, boundary) = restrictions(self, restricted)?;
        let corrected = |fit: &Self| fit.log_likelihood - fit.log_likelihood_bias;
        let statistic = 2.0 * (corrected(self) - corrected(restricted));
        let simulation_error = 2.0
            * self
                .log_likelihood_error
                .hypot(restricted.log_likelihood_error);
        if !(statistic + simulation_error).is_finite() {
            return refuse("a log likelihood or its error is not finite");
        }
        // The slack is for where the searches stopped.
        if statistic < -4.0 * simulation_error - 0.01 {
            return refuse(format!(
                "the restricted log likelihood is the higher, by {}: the models are not nested, or \
                 the larger one is at a local maximum or has too few draws",
                number(-0.5 * statistic, 3)
            ));
        }
        let is_on_edge = |one: &&Parameter| matches!(one.status, Status::AtBound | Status::AtZero);
        let nuisance = restricted.parameters.iter().filter(is_on_edge).count();
        let edges = boundary.len() + nuisance;
        let most = degrees + nuisance;
        let mixture: Vec<_> = (most - edges.min(1)..=most).collect();
        Ok(LikelihoodRatio {
            p_value: noisy_tail(statistic, simulation_error, &mixture),
            is_conservative: edges > 1 || nuisance > 0,
            statistic,
            simulation_error,
            degrees,
            boundary,
            mixture,
        })
    }
}

fn refuse<T>(cause: impl Into<String>) -> Result<T> {
    Err(Error::invalid("the likelihood-ratio test", cause))
}

fn check_samples(full: &Fit, restricted: &Fit) -> Result<()> {
    for (fit, which) in [(full, "larger"), (restricted, "restricted")] {
        if !fit.stop.is_converged() {
            return refuse(format!("the {which} fit failed ({})", fit.stop));
        }
        if fit.moments.weighting == Weighting::Sampling || fit.moments.is_clustered {
            return refuse(format!(
                "the {which} fit has sampling weights or clusters, under which the statistic is \
                 not chi-square; use `wald`"
            ));
        }
    }
    let marks = |fit: &Fit| {
        let sizes = fit.description.sizes.iter();
        let mut marks: Vec<_> = sizes
            .map(|(count, of)| (format!("numbers of {of}"), *count as f64))
            .collect();
        marks.push((
            "numbers of observations".into(),
            fit.contributions.draws.len() as f64,
        ));
        marks.push(("total weights".into(), fit.total_weight));
        marks.extend(
            fit.description
                .null_log_likelihood
                .map(|null| ("null log likelihoods".into(), null)),
        );
        marks
    };
    let others = marks(restricted);
    for (what, a) in marks(full) {
        let other = others.iter().find(|other| other.0 == what);
        if let Some((_, b)) = other.filter(|(_, b)| (a - b).abs() > 1e-9 * a.abs()) {
            return refuse(format!(
                "the fits are not of the same data: their {what} are {a} and {b}"
            ));
        }
    }
    Ok(())
}

/// The number of restrictions, and the names of those on a boundary.
fn restrictions(full: &Fit, restricted: &Fit) -> Result<(usize, Vec<String>)> {
    let not_nested = |what: &str| {
        refuse(format!(
            "the fits are not nested: the restricted one has `{what}`, which the larger lacks or restricts"
        ))
    };
    let mut counterparts = vec![None; full.parameters.len()];
    for small in &restricted.parameters {
        // A standard deviation becomes a Cholesky element when correlations are added.
        let alias = small
            .name
            .strip_prefix("sd.")
            .map(|of| format!("chol.{of}.{of}"));
        let is_same =
            |large: &Parameter| large.name == small.name || Some(&large.name) == alias.as_ref();
        let is_held = small.status == Status::Held;
        let is_allowed = |p: usize| {
            (full.ranges[p].0..=full.ranges[p].1).contains(&small.estimate)
                && (is_held || full.parameters[p].status != Status::Held)
        };
        match full.parameters.iter().position(is_same) {
            Some(p) if is_allowed(p) => counterparts[p] = Some(small),
            None if is_held => {}
            _ => return not_nested(&small.name),
        }
    }
    let (small, large) = (&restricted.description, &full.description);
    if let Some(item) = small
        .specification
        .iter()
        .find(|item| !large.specification.contains(item))
    {
        return not_nested(item);
    }
    let (mut degrees, mut boundary) = (0, Vec::new());
    for ((large, small), &(lower, upper)) in
        full.parameters.iter().zip(counterparts).zip(&full.ranges)
    {
        let name = &large.name;
        let is_boundary = match small {
            _ if large.status == Status::Held => continue,
            Some(small) if small.status != Status::Held => continue,
            Some(small) => small.estimate == lower || small.estimate == upper,
            None if name.ends_with(".share_logit") => {
                return refuse(
                    "the numbers of latent classes differ, and an empty class's parameters are \
                     not identified; compare by BIC or a held-out log likelihood",
                );
            }
            // Any other absent parameter's null is unknown, and the interior is the cautious guess.
            None => {
                lower == 0.0
                    && ["sd.", "chol.", "spread.", "sigma_u"]
                        .iter()
                        .any(|start| name.starts_with(start))
            }
        };
        degrees += 1;
        boundary.extend(is_boundary.then(|| name.clone()));
    }
    if degrees == 0 {
        return refuse("the larger fit frees no parameter that the restricted one lacks or holds");
    }
    Ok((degrees, boundary))
}

/// P(T + `error` · Z ≥ `statistic`), for T from the mixture and Z standard normal.
fn noisy_tail(statistic: f64, error: f64, mixture: &[usize]) -> f64 {
    let tail = |x: f64| {
        mixture
            .iter()
            .map(|&degrees| chi_square_tail(x, degrees))
            .sum::<f64>()
            / mixture.len() as f64
    };
    if error <= 0.0 {
        return tail(statistic);
    }
    // The tail jumps at zero, so the midpoint rule has the edge of a cell there.
    const STEP: f64 = 0.005;
    let offset = (statistic / error).min(1e6) % STEP;
    let nodes = (-2000..2000).map(|cell| offset + (f64::from(cell) + 0.5) * STEP);
    let sum: f64 = nodes
        .map(|z| (-0.5 * z * z).exp() * tail(statistic - error * z))
        .sum();
    (sum * STEP / TAU.sqrt()).min(1.0)
}

impl fmt::Display for LikelihoodRatio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Likelihood-ratio statistic {}",
            number(self.statistic, 4)
        )?;
        if self.simulation_error > 0.0 {
            write!(
                f,
                " (simulation error {})",
                number(self.simulation_error, 2)
            )?;
        }
        let weight = if self.mixture.len() > 1 { "½" } else { "" };
        let parts: Vec<_> = self
            .mixture
            .iter()
            .map(|d| format!("{weight}χ²({d})"))
            .collect();
        let relation = if self.is_conservative { "≤" } else { "=" };
        write!(
            f,
            " against {}: p {relation} {}",
            parts.join(" + "),
            number(self.p_value, 3)
        )
    }
}

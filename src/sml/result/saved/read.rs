//! From a record to a fit, checking all that the fit's methods take for granted.

use std::collections::HashSet;
use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

use super::v1;
use crate::mc::Draws;
use crate::sml::pass::survey::Contributions;
use crate::sml::result::covariance::{Errors, Moments};
use crate::sml::{Description, Fit, MAX_PARAMETERS, Parameter, Stop};

type Checked<T> = Result<T, String>;

impl TryFrom<v1::Fit> for Fit {
    type Error = String;

    fn try_from(record: v1::Fit) -> Checked<Self> {
        let v1::Fit {
            sample,
            errors,
            sums,
            observations: each,
            ..
        } = record;
        let parameters = parameters(record.parameters)?;
        let (k, n) = (parameters.len(), each.log_likelihoods.len());
        let vector = |field, values: &[v1::Number]| list(field, values, k).map(DVector::from_vec);
        let square = |field, matrix: &v1::Matrix| {
            rows(field, matrix, k, k).map(|values| DMatrix::from_row_slice(k, k, &values))
        };
        let bounds = rows("bounds", &record.bounds, k, 2)?;
        let gradients = rows(
            "derived_gradients",
            &record.derived_gradients,
            record.derived.len(),
            k,
        )?;
        check_length("observations.draws", each.draws.len(), n)?;
        let integrated = sums
            .integrated_information
            .map(|matrix| square("sums.integrated_information", &matrix));
        Ok(Self {
            description: description(record.model)?,
            parameters,
            ranges: bounds.chunks(2).map(|pair| (pair[0], pair[1])).collect(),
            derived: record.derived.into_iter().map(parameter).collect(),
            gradients: gradients.chunks(k).map(DVector::from_row_slice).collect(),
            moments: Moments {
                score: vector("sums.score", &sums.score)?,
                information: square("sums.information", &sums.information)?,
                integrated: integrated.transpose()?,
                meat: square("sums.meat", &sums.meat)?,
                outer: [
                    square("sums.outer_product", &sums.outer_product)?,
                    square("sums.outer_product_noise", &sums.outer_product_noise)?,
                ],
                score_variance: square(
                    "sums.score_simulation_covariance",
                    &sums.score_simulation_covariance,
                )?,
                score_bias: vector("sums.score_simulation_bias", &sums.score_simulation_bias)?,
                units: sample.units.into(),
                effective_units: sample.effective_units.into(),
                weighting: sample.weighting.into(),
                is_clustered: sample.clustered,
            },
            kind: errors.kind.into(),
            errors: Errors {
                bread: square("errors.bread", &errors.bread)?,
                covariance: square("errors.covariance", &errors.covariance)?,
                simulation_covariance: square(
                    "errors.simulation_covariance",
                    &errors.simulation_covariance,
                )?,
                bias: vector("errors.simulation_bias", &errors.simulation_bias)?,
            },
            log_likelihood: record.log_likelihood.into(),
            log_likelihood_error: record.log_likelihood_error.into(),
            log_likelihood_bias: record.log_likelihood_bias.into(),
            is_corrected: record.bias_corrected,
            contributions: Arc::new(Contributions {
                log_likelihoods: list("observations.log_likelihoods", &each.log_likelihoods, n)?,
                errors: list("observations.simulation_errors", &each.simulation_errors, n)?,
                effective_draws: list("observations.effective_draws", &each.effective_draws, n)?,
                scores: rows("observations.scores", &each.scores, n, k)?,
                draws: each.draws,
            }),
            size: sample.size.into(),
            total_weight: sample.total_weight.into(),
            draws: record.draws.map(draws).transpose()?,
            target: record.accuracy.map(Into::into),
            seed: record.seed,
            stop: stop(record.stop),
            iterations: record.iterations,
        })
    }
}

fn check_length(field: &str, found: usize, expected: usize) -> Checked<()> {
    match found == expected {
        true => Ok(()),
        false => Err(format!(
            "`{field}` has a list of {found} where {expected} are needed"
        )),
    }
}

fn check_names<'a>(field: &str, mut names: impl Iterator<Item = &'a String>) -> Checked<()> {
    let mut seen = HashSet::new();
    match names.find(|&name| !seen.insert(name)) {
        Some(name) => Err(format!("`{field}` has {name:?} twice")),
        None if seen.is_empty() => Err(format!("`{field}` has an empty list")),
        None => Ok(()),
    }
}

fn list(field: &str, values: &[v1::Number], length: usize) -> Checked<Vec<f64>> {
    check_length(field, values.len(), length)?;
    Ok(values.iter().map(|&value| value.into()).collect())
}

/// One row after another.
fn rows(field: &str, matrix: &v1::Matrix, count: usize, length: usize) -> Checked<Vec<f64>> {
    check_length(field, matrix.len(), count)?;
    let mut values = Vec::new();
    for row in matrix {
        values.extend(list(field, row, length)?);
    }
    Ok(values)
}

fn description(model: v1::Model) -> Checked<Description> {
    for levels in model.levels.values() {
        check_names("model.levels", levels.iter())?;
    }
    Ok(Description {
        title: model.title,
        sizes: model.sizes,
        null_log_likelihood: model.null_log_likelihood.map(Into::into),
        specification: model.specification,
        levels: model.levels,
    })
}

fn parameters(records: Vec<v1::Parameter>) -> Checked<Vec<Parameter>> {
    if records.len() > MAX_PARAMETERS {
        return Err(format!("it has more than {MAX_PARAMETERS} parameters"));
    }
    check_names("parameters", records.iter().map(|record| &record.name))?;
    let all: Vec<_> = records.into_iter().map(parameter).collect();
    match all.iter().find(|one| !one.estimate.is_finite()) {
        Some(one) => Err(format!("the estimate of `{}` is not finite", one.name)),
        None => Ok(all),
    }
}

fn parameter(record: v1::Parameter) -> Parameter {
    Parameter {
        name: record.name,
        estimate: record.estimate.into(),
        std_error: record.std_error.into(),
        simulation_error: record.simulation_error.into(),
        simulation_bias: record.simulation_bias.into(),
        distance_to_exact: record.distance_to_exact.map(Into::into),
        status: record.status.into(),
        note: record.note,
    }
}

fn draws(record: v1::Draws) -> Checked<Draws> {
    if record.count as u64 > 1 << 32 {
        return Err("`draws.count` is above 2³²".into());
    }
    let mut draws = Draws::sobol(record.count);
    draws.design = record.design.into();
    let draws = if record.shared { draws.shared() } else { draws };
    Ok(if record.adapted {
        draws.adapted()
    } else {
        draws
    })
}

fn stop(record: v1::Stop) -> Stop {
    match record {
        v1::Stop::Converged { gradient, limit } => Stop::Converged {
            gradient: gradient.into(),
            limit: limit.into(),
        },
        v1::Stop::IterationLimit { gradient } => Stop::IterationLimit {
            gradient: gradient.into(),
        },
        v1::Stop::Stalled { gradient, obstacle } => Stop::Stalled {
            gradient: gradient.into(),
            obstacle,
        },
        v1::Stop::DrawLimit { error, target } => Stop::DrawLimit {
            error: error.into(),
            target: target.into(),
        },
        v1::Stop::NotIdentified(parameters) => Stop::NotIdentified { parameters },
        v1::Stop::Separation(parameters) => Stop::Separation { parameters },
    }
}

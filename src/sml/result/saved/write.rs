//! From a fit to its record.

use nalgebra::DMatrix;

use super::{FORMAT, VERSION, v1};
use crate::sml::{Fit, Parameter, Stop};

impl From<&Fit> for v1::Fit {
    fn from(fit: &Fit) -> Self {
        let (model, moments, errors) = (&fit.description, &fit.moments, &fit.errors);
        let each = &*fit.contributions;
        Self {
            format: FORMAT.into(),
            version: VERSION,
            model: v1::Model {
                title: model.title.clone(),
                sizes: model.sizes.clone(),
                null_log_likelihood: model.null_log_likelihood.map(Into::into),
                specification: model.specification.clone(),
                levels: model.levels.clone(),
            },
            log_likelihood: fit.log_likelihood.into(),
            log_likelihood_error: fit.log_likelihood_error.into(),
            log_likelihood_bias: fit.log_likelihood_bias.into(),
            bias_corrected: fit.is_corrected,
            parameters: fit.parameters.iter().map(parameter).collect(),
            bounds: fit
                .ranges
                .iter()
                .map(|&(lower, upper)| list(&[lower, upper]))
                .collect(),
            derived: fit.derived.iter().map(parameter).collect(),
            derived_gradients: fit
                .gradients
                .iter()
                .map(|row| list(row.as_slice()))
                .collect(),
            sample: v1::Sample {
                size: fit.size.into(),
                total_weight: fit.total_weight.into(),
                weighting: moments.weighting.into(),
                clustered: moments.is_clustered,
                units: moments.units.into(),
                effective_units: moments.effective_units.into(),
            },
            draws: fit.draws.map(|draws| v1::Draws {
                design: draws.design.into(),
                count: draws.count(),
                shared: draws.is_shared(),
                adapted: draws.is_adapted(),
            }),
            accuracy: fit.target.map(Into::into),
            seed: fit.seed,
            iterations: fit.iterations,
            stop: stop(fit.stop.clone()),
            errors: v1::Errors {
                kind: fit.kind.into(),
                covariance: rows(&errors.covariance),
                simulation_covariance: rows(&errors.simulation_covariance),
                simulation_bias: list(errors.bias.as_slice()),
                bread: rows(&errors.bread),
            },
            sums: v1::Sums {
                score: list(moments.score.as_slice()),
                information: rows(&moments.information),
                integrated_information: moments.integrated.as_ref().map(rows),
                meat: rows(&moments.meat),
                outer_product: rows(&moments.outer[0]),
                outer_product_noise: rows(&moments.outer[1]),
                score_simulation_covariance: rows(&moments.score_variance),
                score_simulation_bias: list(moments.score_bias.as_slice()),
            },
            observations: v1::Observations {
                log_likelihoods: list(&each.log_likelihoods),
                simulation_errors: list(&each.errors),
                draws: each.draws.clone(),
                effective_draws: list(&each.effective_draws),
                scores: each.scores.chunks(fit.parameters.len()).map(list).collect(),
            },
        }
    }
}

fn list(values: &[f64]) -> Vec<v1::Number> {
    values.iter().map(|&value| value.into()).collect()
}

fn rows(square: &DMatrix<f64>) -> v1::Matrix {
    square
        .transpose()
        .as_slice()
        .chunks(square.ncols())
        .map(list)
        .collect()
}

fn parameter(own: &Parameter) -> v1::Parameter {
    v1::Parameter {
        name: own.name.clone(),
        estimate: own.estimate.into(),
        std_error: own.std_error.into(),
        simulation_error: own.simulation_error.into(),
        simulation_bias: own.simulation_bias.into(),
        distance_to_exact: own.distance_to_exact.map(Into::into),
        status: own.status.into(),
        note: own.note.clone(),
    }
}

fn stop(own: Stop) -> v1::Stop {
    match own {
        Stop::Converged { gradient, limit } => v1::Stop::Converged {
            gradient: gradient.into(),
            limit: limit.into(),
        },
        Stop::IterationLimit { gradient } => v1::Stop::IterationLimit {
            gradient: gradient.into(),
        },
        Stop::Stalled { gradient, obstacle } => v1::Stop::Stalled {
            gradient: gradient.into(),
            obstacle,
        },
        Stop::DrawLimit { error, target } => v1::Stop::DrawLimit {
            error: error.into(),
            target: target.into(),
        },
        Stop::NotIdentified { parameters } => v1::Stop::NotIdentified(parameters),
        Stop::Separation { parameters } => v1::Stop::Separation(parameters),
    }
}

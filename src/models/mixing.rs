//! The map from θ and draws to coefficients, and of derivatives back.
//!
//! Coefficient k has the index vₖ = μₖ + Σⱼ Lₖⱼuⱼ, and is βₖ = vₖ or ±exp(vₖ).

use std::ops::Range;

use nalgebra::DMatrix;

use super::coefficients::{Coefficients, Distribution};
use super::kernel::{pair_count, pairs};
use crate::simd::{self, Rows, Simd, load, vectorized, vectors_mut};
use crate::sml::{Derived, MAX_PARAMETERS, ParameterSpec};
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub(super) struct Mixing {
    pub coefficients: Vec<Coefficient>,
    is_correlated: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Coefficient {
    pub name: String,
    pub distribution: Distribution,
    /// The draws in its index, of which the last is its own; none if it is fixed.
    pub draws: Range<usize>,
    /// The position in θ of its loading on the first of them.
    pub first_loading: usize,
}

impl Coefficient {
    /// Its loadings, as (position in θ, draw).
    pub fn loadings(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        (self.first_loading..self.first_loading + self.draws.len()).zip(self.draws.clone())
    }

    fn is_exponential(&self) -> bool {
        matches!(self.distribution, Distribution::Lognormal { .. })
    }
}

impl Mixing {
    pub fn new(declaration: &Coefficients) -> Result<Self> {
        let (mut dimension, mut parameters) = (0, declaration.declared.len());
        let mut coefficients: Vec<Coefficient> = Vec::new();
        for (name, distribution) in &declaration.declared {
            let first = if declaration.is_correlated && distribution.is_random() {
                0
            } else {
                dimension
            };
            dimension += usize::from(distribution.is_random());
            let (draws, first_loading) = (first..dimension, parameters);
            parameters += draws.len();
            if parameters > MAX_PARAMETERS {
                return Err(Error::invalid(
                    "the coefficients",
                    format!("they need more than {MAX_PARAMETERS} parameters"),
                ));
            }
            if coefficients.iter().any(|earlier| earlier.name == *name) {
                return Err(Error::invalid(
                    format!("coefficient `{name}`"),
                    "it is declared twice",
                ));
            }
            coefficients.push(Coefficient {
                name: name.clone(),
                distribution: *distribution,
                draws,
                first_loading,
            });
        }
        if coefficients.is_empty() {
            return Err(Error::invalid("the coefficients", "none is declared"));
        }
        Ok(Self {
            coefficients,
            is_correlated: declaration.is_correlated,
        })
    }

    fn random(&self) -> impl Iterator<Item = &Coefficient> {
        self.coefficients
            .iter()
            .filter(|coefficient| coefficient.distribution.is_random())
    }

    pub fn dimension(&self) -> usize {
        self.random().count()
    }

    pub fn parameters(&self) -> Vec<ParameterSpec> {
        let mean = |coefficient: &Coefficient| {
            let mut spec = ParameterSpec::new(&coefficient.name, 0.0);
            match coefficient.distribution {
                Distribution::Fixed => return spec,
                Distribution::Positive => {
                    return ParameterSpec {
                        start: 1.0,
                        ..spec.bounded(0.0, f64::INFINITY)
                    };
                }
                Distribution::Normal => {}
                Distribution::Lognormal { sign } => {
                    let minus = if sign < 0.0 { "−" } else { "" };
                    spec.note = Some(format!(
                        "the coefficient is {minus}exp(mean + sd·z), so its mean and sd are on the log scale"
                    ));
                }
            }
            spec.mean_of(coefficient.draws.end - 1)
        };
        let mut specs: Vec<_> = self.coefficients.iter().map(mean).collect();
        let random: Vec<_> = self.random().collect();
        for (row, coefficient) in random.iter().enumerate() {
            for column in coefficient.draws.clone() {
                let name = match self.is_correlated {
                    true => format!("chol.{}.{}", coefficient.name, random[column].name),
                    false => format!("sd.{}", coefficient.name),
                };
                specs.push(
                    ParameterSpec::new(name, if row == column { 0.5 } else { 0.0 })
                        .loading(row, column),
                );
            }
        }
        specs
    }

    /// The standard deviations and correlations of correlated indices.
    pub fn derived(&self, theta: &[f64]) -> Vec<Derived> {
        if !self.is_correlated {
            return Vec::new();
        }
        let covariance = |a: &Coefficient, b: &Coefficient| -> f64 {
            a.loadings()
                .zip(b.loadings())
                .map(|((p, _), (q, _))| theta[p] * theta[q])
                .sum()
        };
        let mut derived = Vec::new();
        for a in self.random() {
            let (value, mut gradient) = (covariance(a, a).sqrt(), vec![0.0; theta.len()]);
            for (p, draw) in a.loadings() {
                gradient[p] = if value > 0.0 {
                    theta[p] / value
                } else {
                    f64::from(draw + 1 == a.draws.end)
                };
            }
            derived.push(Derived {
                name: format!("sd.{}", a.name),
                value,
                gradient,
            });
        }
        for (row, a) in self.random().enumerate() {
            for b in self.random().take(row) {
                let scale = covariance(a, a).sqrt() * covariance(b, b).sqrt();
                // A coefficient that does not vary has no correlations.
                if scale == 0.0 {
                    continue;
                }
                let (value, mut gradient) = (covariance(a, b) / scale, vec![0.0; theta.len()]);
                for (one, other) in [(a, b), (b, a)] {
                    let variance = covariance(one, one);
                    one.loadings()
                        .for_each(|(p, _)| gradient[p] = -value * theta[p] / variance);
                    one.loadings()
                        .zip(other.loadings())
                        .for_each(|((p, _), (q, _))| gradient[p] += theta[q] / scale);
                }
                derived.push(Derived {
                    name: format!("corr.{}.{}", a.name, b.name),
                    value,
                    gradient,
                });
            }
        }
        derived
    }

    /// Sets β for every column of draws.
    pub fn set_coefficients(&self, theta: &[f64], draws: &Rows, beta: &mut Rows) {
        beta.reshape(self.coefficients.len(), draws.width());
        vectorized!(simd => {
            for (k, coefficient) in self.coefficients.iter().enumerate() {
                let beta = &mut beta[k];
                beta.fill(theta[k]);
                for (p, draw) in coefficient.loadings() {
                    simd::add_scaled(simd, beta, theta[p], &draws[draw]);
                }
                if let Distribution::Lognormal { sign } = coefficient.distribution {
                    for lanes in vectors_mut(beta) {
                        *lanes = *(simd::exp(load(simd, lanes)) * sign);
                    }
                }
            }
        });
    }

    /// Turns a kernel's gradient in β, which is in the leading rows, into the gradient in θ, and
    /// its Hessian in β into the Hessian in v.
    pub fn chain(
        &self,
        draws: &Rows,
        beta: &Rows,
        gradients: &mut Rows,
        hessians: Option<&mut Rows>,
    ) {
        let (count, width) = (self.coefficients.len(), draws.width());
        let (of_indices, of_loadings) = gradients.all_mut().split_at_mut(count * width);
        vectorized!(simd => {
            let mut of_loadings = of_loadings.chunks_exact_mut(width);
            let rows = self.coefficients.iter().zip(of_indices.chunks_exact_mut(width));
            for (k, (coefficient, gradient)) in rows.enumerate() {
                if coefficient.is_exponential() {
                    simd::multiply(simd, gradient, &beta[k]);
                }
                for (draw, out) in coefficient.draws.clone().zip(&mut of_loadings) {
                    simd::set_product(simd, out, gradient, &draws[draw]);
                }
            }
            if let Some(hessians) = hessians {
                self.chain_hessians(simd, beta, of_indices, hessians);
            }
        });
    }

    #[inline(always)]
    fn chain_hessians<S: Simd>(
        &self,
        simd: S,
        beta: &Rows,
        gradients: &[f64],
        hessians: &mut Rows,
    ) {
        for (pair, (k, l)) in pairs(self.coefficients.len()).enumerate() {
            for side in [k, l] {
                if self.coefficients[side].is_exponential() {
                    simd::multiply(simd, &mut hessians[pair], &beta[side]);
                }
            }
            if k == l && self.coefficients[k].is_exponential() {
                simd::add_scaled(
                    simd,
                    &mut hessians[pair],
                    1.0,
                    &gradients[k * beta.width()..],
                );
            }
        }
    }

    /// Adds the weighted sum of the draws' Hessians in v to the lower triangle of the one in θ.
    pub fn add_hessian(
        &self,
        draws: &Rows,
        weights: &[f64],
        hessians: &Rows,
        scratch: &mut Rows,
        out: &mut DMatrix<f64>,
    ) {
        debug_assert_eq!(hessians.count(), pair_count(self.coefficients.len()));
        scratch.reshape(2, draws.width());
        let (weighted, loaded) = scratch.all_mut().split_at_mut(draws.width());
        let size = out.nrows();
        let out = out.as_mut_slice();
        vectorized!(simd => {
            for (pair, (k, l)) in pairs(self.coefficients.len()).enumerate() {
                let (row, column) = (&self.coefficients[k], &self.coefficients[l]);
                simd::set_product(simd, weighted, weights, &hessians[pair]);
                out[l * size + k] += simd::sum(simd, weighted);
                for (q, draw) in column.loadings().filter(|_| k != l) {
                    out[k * size + q] += simd::dot(simd, weighted, &draws[draw]);
                }
                for (p, draw) in row.loadings() {
                    simd::set_product(simd, loaded, weighted, &draws[draw]);
                    out[l * size + p] += simd::sum(simd, loaded);
                    for (q, draw) in column.loadings().filter(|&(q, _)| q <= p) {
                        out[q * size + p] += simd::dot(simd, loaded, &draws[draw]);
                    }
                }
            }
        });
    }
}

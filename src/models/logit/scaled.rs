//! The logit kernel where utilities are not linear: willingness to pay, source scales and nests.

use super::linear::Linear;
use super::utility::Utility;
use crate::data::Choices;
use crate::models::kernel::{Inputs, Kernel, Outputs, Population, pair_at};
use crate::models::start;
use crate::models::tape::{self, Real, Tape};
use crate::simd::{self, Rows, Simd, vectorized};
use crate::sml::{ParameterSpec, Scratch};
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub(super) struct Scaled {
    /// The same regressors with plain coefficients, b = scale · w.
    linear: Linear,
    estimated: usize,
    regressors: usize,
    scale: Option<usize>,
    /// Each person's likelihood, where that is no change of variables in the linear one.
    tapes: Option<Vec<Tape>>,
}

#[derive(Default)]
struct Workspace {
    plain: Rows,
    sums: Rows,
    scratch: Scratch,
}

impl Scaled {
    /// `count` is the number of coefficients, the kernel's own included.
    pub fn new(choices: &Choices, utility: &Utility, linear: Linear, count: usize) -> Result<Self> {
        let values = utility.design.values();
        let log_likelihood = |person, beta: &[Real]| {
            let mut total = Real::from(0.0);
            choices.for_each_pick(person, |pick| {
                total += utility.log_probability(&values, beta, pick)
            });
            total
        };
        let label = |person| choices.people.label(person);
        let tapes = (utility.sources.is_some() || utility.nests.is_some())
            .then(|| tape::record_all(choices.people(), (count, count), label, log_likelihood));
        Ok(Self {
            linear,
            estimated: utility.design.estimated(),
            regressors: values.len(),
            scale: utility.scale,
            tapes: tapes.transpose()?,
        })
    }

    /// The coefficients that the scale multiplies.
    #[inline(always)]
    fn priced(&self) -> impl Iterator<Item = usize> {
        (0..self.estimated).filter(|&k| Some(k) != self.scale)
    }

    /// Turns derivatives in b into those in the scale s and w. A step in s moves each bₖ by wₖ.
    #[inline(always)]
    fn chain<S: Simd>(
        &self,
        simd: S,
        s: usize,
        beta: &Rows,
        gradients: &mut [f64],
        hessians: Option<&mut Rows>,
        sums: &mut Rows,
    ) {
        let (count, width) = (beta.count(), beta.width());
        let row = |k: usize| k * width..(k + 1) * width;
        sums.reshape(count + 1, width);
        if let Some(hessians) = hessians {
            for l in 0..count {
                sums[l].copy_from_slice(&hessians[pair_at(count, s, l)]);
                for k in self.priced() {
                    simd::add_product(
                        simd,
                        &mut sums[l],
                        &beta[k],
                        &hessians[pair_at(count, k, l)],
                    );
                }
            }
            for l in 0..count {
                hessians[pair_at(count, s, l)].copy_from_slice(&sums[l]);
            }
            for k in self.priced() {
                simd::add_product(
                    simd,
                    &mut hessians[pair_at(count, s, s)],
                    &beta[k],
                    &sums[k],
                );
                for l in (0..count).chain([k]) {
                    simd::multiply(simd, &mut hessians[pair_at(count, k, l)], &beta[s]);
                }
                simd::add_scaled(
                    simd,
                    &mut hessians[pair_at(count, k, s)],
                    1.0,
                    &gradients[row(k)],
                );
            }
        }
        let total = &mut sums[count];
        total.copy_from_slice(&gradients[row(s)]);
        for k in self.priced() {
            simd::add_product(simd, total, &beta[k], &gradients[row(k)]);
            simd::multiply(simd, &mut gradients[row(k)], &beta[s]);
        }
        gradients[row(s)].copy_from_slice(total);
    }
}

impl Kernel for Scaled {
    fn evaluate(&self, person: usize, inputs: Inputs, outputs: Outputs) {
        let (beta, s) = match (&self.tapes, self.scale) {
            (Some(tapes), _) => return tapes[person].run(inputs.beta, outputs),
            (None, None) => return self.linear.evaluate(person, inputs, outputs),
            (None, Some(s)) => (inputs.beta, s),
        };
        let Outputs {
            log_values,
            gradients,
            mut hessians,
            scratch,
        } = outputs;
        let Workspace {
            plain,
            sums,
            scratch,
        } = scratch.get();
        plain.reshape(beta.count(), beta.width());
        plain.all_mut().copy_from_slice(beta.all());
        vectorized!(simd => for k in self.priced() {
            simd::multiply(simd, &mut plain[k], &beta[s]);
        });
        let in_plain = Outputs {
            log_values,
            gradients,
            hessians: hessians.as_deref_mut(),
            scratch,
        };
        self.linear.evaluate(
            person,
            Inputs {
                beta: plain,
                ..inputs
            },
            in_plain,
        );
        vectorized!(simd => self.chain(simd, s, beta, gradients, hessians, sums));
    }

    fn is_concave(&self) -> bool {
        false
    }

    fn check(&self) -> Result<()> {
        self.linear.check()
    }

    /// Starts from the linear logit. From w = 0 a search in willingness-to-pay space can stick.
    fn start(&self, population: &Population, coefficients: &mut [ParameterSpec]) -> Result<()> {
        let coefficients = &mut coefficients[..self.regressors];
        let mut plain = coefficients.to_vec();
        for k in (0..self.estimated).filter(|_| self.scale.is_some()) {
            if !(plain[k].is_held() && plain[k].start == 0.0) {
                plain[k] = ParameterSpec::new(&plain[k].name, 0.0);
            }
        }
        let Some(fit) = start::pilot(&self.linear, population, &plain)? else {
            return Ok(());
        };
        let found = fit.estimates();
        let scale = self.scale.map_or(1.0, |s| {
            if coefficients[s].is_held() {
                coefficients[s].start
            } else {
                found[s]
            }
        });
        if scale <= 0.0 {
            let cause = format!(
                "a plain logit gives it the coefficient {:.4}, which is not negative, so there is no \
                 willingness to pay; give the price as people pay it, not negated",
                -scale
            );
            return Err(Error::data("the price", cause));
        }
        for k in 0..self.estimated {
            coefficients[k].start = if Some(k) == self.scale {
                scale
            } else {
                found[k] / scale
            };
        }
        Ok(())
    }
}

//! The sum over classes, with its derivatives.
//!
//! With π the prior and h the posterior chances, and g, H a class's own derivatives, the gradient
//! is hg in its coefficients and h − π in its γ.

use super::Classes;
use crate::Result;
use crate::models::kernel::{Inputs, Kernel, Outputs, Population, pair_at, pair_count, pairs};
use crate::simd::{self, Rows, Simd, vectorized};
use crate::sml::{ParameterSpec, Scratch};

#[derive(Default)]
struct Workspace {
    beta: Rows,
    hessians: Rows,
    /// A row for each class.
    priors: Rows,
    posteriors: Rows,
    /// The logs of the priors' sum, then a spare row.
    totals: Rows,
    scratch: Scratch,
}

impl Kernel for Classes {
    fn evaluate(&self, person: usize, inputs: Inputs, mut outputs: Outputs) {
        let (size, width) = (inputs.beta.count(), inputs.beta.width());
        let work: &mut Workspace = outputs.scratch.get();
        work.beta.reshape(self.each, width);
        work.priors.reshape(self.count(), width);
        work.posteriors.reshape(self.count(), width);
        work.totals.reshape(2, width);
        if outputs.hessians.is_some() {
            work.hessians.reshape(pair_count(self.each), width);
        }
        for class in 0..self.count() {
            let first = class * self.each;
            let rows = first * width..(first + self.each) * width;
            work.beta
                .all_mut()
                .copy_from_slice(&inputs.beta.all()[rows.clone()]);
            let own = Outputs {
                log_values: &mut work.posteriors[class],
                gradients: &mut outputs.gradients[rows],
                hessians: outputs.hessians.is_some().then_some(&mut work.hessians),
                scratch: &mut work.scratch,
            };
            self.inner.evaluate(
                person,
                Inputs {
                    beta: &work.beta,
                    ..inputs
                },
                own,
            );
            if let Some(hessians) = &mut outputs.hessians {
                for (pair, (k, l)) in pairs(self.each).enumerate() {
                    hessians[pair_at(size, first + k, first + l)]
                        .copy_from_slice(&work.hessians[pair]);
                }
            }
        }
        vectorized!(simd => {
            self.set_chances(simd, inputs.beta, work, outputs.log_values);
            self.combine(simd, work, outputs.gradients, outputs.hessians);
        });
    }

    fn is_concave(&self) -> bool {
        false
    }

    fn check(&self) -> Result<()> {
        self.inner.check()
    }

    fn start(&self, population: &Population, coefficients: &mut [ParameterSpec]) -> Result<()> {
        self.seek(population, coefficients)
    }
}

impl Classes {
    /// Turns the classes' log likelihoods into their posterior chances, and sets the total.
    #[inline(always)]
    fn set_chances<S: Simd>(
        &self,
        simd: S,
        beta: &Rows,
        work: &mut Workspace,
        log_values: &mut [f64],
    ) {
        work.priors[0].fill(0.0);
        for class in 1..self.count() {
            work.priors[class].copy_from_slice(&beta[self.logit(class)]);
        }
        simd::add_scaled(simd, work.posteriors.all_mut(), 1.0, work.priors.all());
        simd::softmax(simd, work.priors.all_mut(), &mut work.totals[0]);
        simd::softmax(simd, work.posteriors.all_mut(), log_values);
        simd::add_scaled(simd, log_values, -1.0, &work.totals[0]);
    }

    #[inline(always)]
    fn combine<S: Simd>(
        &self,
        simd: S,
        work: &mut Workspace,
        gradients: &mut [f64],
        hessians: Option<&mut Rows>,
    ) {
        let Workspace {
            priors,
            posteriors,
            totals,
            ..
        } = work;
        let (width, logits) = (priors.width(), self.logit(1));
        let (size, row) = (gradients.len() / width, |k: usize| {
            k * width..(k + 1) * width
        });
        let class_of = |k: usize| {
            if k < logits {
                k / self.each
            } else {
                k - logits + 1
            }
        };
        // The class's own slope in its γ is 1, which makes the rule below the same for every pair.
        gradients[logits * width..].fill(1.0);
        if let Some(hessians) = hessians {
            for (pair, (k, l)) in pairs(size).enumerate() {
                let (c, d, out) = (class_of(k), class_of(l), &mut hessians[pair]);
                if c != d || k >= logits {
                    out.fill(0.0);
                }
                // h_c (δ H + (δ − h_d) g g′), less the prior's π_c (δ − π_d) between two γ.
                let (same, gap) = (f64::from(c == d), &mut totals[1]);
                gap.copy_from_slice(&posteriors[d]);
                simd::set_affine(simd, gap, -1.0, same);
                simd::multiply(simd, gap, &gradients[row(k)]);
                simd::add_product(simd, out, gap, &gradients[row(l)]);
                simd::multiply(simd, out, &posteriors[c]);
                if l >= logits {
                    gap.copy_from_slice(&priors[d]);
                    simd::set_affine(simd, gap, 1.0, -same);
                    simd::add_product(simd, out, gap, &priors[c]);
                }
            }
        }
        for k in 0..size {
            simd::multiply(simd, &mut gradients[row(k)], &posteriors[class_of(k)]);
            if k >= logits {
                simd::add_scaled(simd, &mut gradients[row(k)], -1.0, &priors[class_of(k)]);
            }
        }
    }
}

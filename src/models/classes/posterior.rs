//! The classes in a prediction.

use super::Classes;
use crate::models::kernel::{Inputs, Outputs};
use crate::simd::{self, Rows, vectorized};
use crate::sml::Scratch;

#[derive(Default)]
struct Workspace {
    beta: Rows,
    gradients: Rows,
    log_values: Rows,
    scratch: Scratch,
}

impl Classes {
    /// Turns the prior log odds in β into those given a person's data.
    pub fn update_odds(&self, person: usize, beta: &mut Rows, scratch: &mut Scratch) {
        let (work, width): (&mut Workspace, _) = (scratch.get(), beta.width());
        work.beta.reshape(self.each, width);
        work.gradients.reshape(self.each, width);
        work.log_values.reshape(self.count(), width);
        for class in 0..self.count() {
            work.beta
                .all_mut()
                .copy_from_slice(&beta.all()[class * self.each * width..][..self.each * width]);
            let outputs = Outputs {
                log_values: &mut work.log_values[class],
                gradients: work.gradients.all_mut(),
                hessians: None,
                scratch: &mut work.scratch,
            };
            self.inner.evaluate(
                person,
                Inputs {
                    beta: &work.beta,
                    uniforms: &[],
                },
                outputs,
            );
        }
        vectorized!(simd => for class in 1..self.count() {
            simd::add_scaled(simd, &mut beta[self.logit(class)], 1.0, &work.log_values[class]);
            simd::add_scaled(simd, &mut beta[self.logit(class)], -1.0, &work.log_values[0]);
        });
    }

    /// Calls `visit(class, its first row of β, the weights times its chance)` for each class. With
    /// no classes there is one, which has all the weight.
    pub fn for_each(
        classes: Option<&Self>,
        beta: &Rows,
        weights: &[f64],
        chances: &mut Rows,
        mut visit: impl FnMut(usize, usize, &[f64]),
    ) {
        let Some(classes) = classes else {
            return visit(0, 0, weights);
        };
        let (count, width) = (classes.count(), beta.width());
        chances.reshape(count + 1, width);
        let (chances, totals) = chances.all_mut().split_at_mut(count * width);
        chances[..width].fill(0.0);
        chances[width..].copy_from_slice(&beta.all()[classes.logit(1) * width..]);
        vectorized!(simd => simd::softmax(simd, chances, totals));
        for (class, chance) in chances.chunks_exact_mut(width).enumerate() {
            vectorized!(simd => simd::multiply(simd, chance, weights));
            visit(class, class * classes.each, chance);
        }
    }
}

//! The model made of a mixing and a kernel.

use nalgebra::DMatrix;

use super::kernel::{Kernel, Outputs, pair_count};
use super::mixing::Mixing;
use super::start;
use crate::Result;
use crate::data::Sample;
use crate::simd::{Rows, vectorized};
use crate::sml::{Block, Derived, Description, Latent, Model, ParameterSpec, clear_weightless};

/// A kernel's likelihood, averaged over the coefficients' distribution.
#[derive(Clone, Copy)]
pub(super) struct Mixed<'a> {
    pub mixing: &'a Mixing,
    pub kernel: &'a dyn Kernel,
}

#[derive(Default)]
struct Workspace {
    beta: Rows,
    hessians: Rows,
    scratch: Rows,
}

impl Model for Mixed<'_> {
    fn observations(&self) -> usize {
        self.kernel.people()
    }

    fn parameters(&self) -> Vec<ParameterSpec> {
        self.mixing.parameters()
    }

    fn latent(&self) -> Latent {
        Latent::normal(self.mixing.dimension())
    }

    fn evaluate(&self, observation: usize, theta: &[f64], block: &mut Block) {
        let (count, width) = (self.mixing.coefficients.len(), block.width());
        let Workspace {
            beta,
            hessians,
            scratch,
        } = block.scratch.get();
        self.mixing.set_coefficients(theta, &block.draws, beta);
        let mut hessians = block.wants_hessian.then(|| {
            hessians.reshape(pair_count(count), width);
            hessians
        });
        let outputs = Outputs {
            log_values: &mut block.log_values[0],
            gradients: &mut block.gradients.all_mut()[..count * width],
            hessians: hessians.as_deref_mut(),
            scratch,
        };
        self.kernel.evaluate(observation, beta, outputs);
        self.mixing
            .chain(&block.draws, beta, &mut block.gradients, hessians);
    }

    fn add_hessian(
        &self,
        _: usize,
        _: &[f64],
        block: &mut Block,
        weights: &[f64],
        hessian: &mut DMatrix<f64>,
    ) {
        let Workspace {
            hessians, scratch, ..
        } = block.scratch.get();
        vectorized!(simd => clear_weightless(simd, hessians.all_mut(), weights));
        self.mixing
            .add_hessian(&block.draws, weights, hessians, scratch, hessian);
    }

    fn check(&self) -> Result<()> {
        self.kernel.check()
    }

    fn refine_start(&self, parameters: &mut [ParameterSpec]) -> Result<()> {
        start::from_fixed_fit(*self, parameters)
    }

    fn sample(&self) -> Sample {
        self.kernel.sample()
    }

    fn derived(&self, theta: &[f64]) -> Vec<Derived> {
        self.mixing.derived(theta)
    }

    fn describe(&self) -> Description {
        self.kernel.describe(self.mixing.dimension() > 0)
    }

    fn label(&self, observation: usize) -> String {
        self.kernel.label(observation)
    }
}

/// Implements [`Model`] for a type whose method `mixed()` gives its [`Mixed`].
macro_rules! model_by_mixing {
    ($($header:tt)*) => {
        $($header)* {
            fn observations(&self) -> usize {
                self.mixed().observations()
            }
            fn parameters(&self) -> Vec<$crate::sml::ParameterSpec> {
                self.mixed().parameters()
            }
            fn latent(&self) -> $crate::sml::Latent {
                self.mixed().latent()
            }
            fn evaluate(&self, observation: usize, theta: &[f64], block: &mut $crate::sml::Block) {
                self.mixed().evaluate(observation, theta, block);
            }
            fn add_hessian(
                &self,
                observation: usize,
                theta: &[f64],
                block: &mut $crate::sml::Block,
                weights: &[f64],
                hessian: &mut nalgebra::DMatrix<f64>,
            ) {
                self.mixed().add_hessian(observation, theta, block, weights, hessian);
            }
            fn check(&self) -> $crate::Result<()> {
                self.mixed().check()
            }
            fn refine_start(&self, parameters: &mut [$crate::sml::ParameterSpec]) -> $crate::Result<()> {
                self.mixed().refine_start(parameters)
            }
            fn sample(&self) -> $crate::data::Sample {
                self.mixed().sample()
            }
            fn derived(&self, theta: &[f64]) -> Vec<$crate::sml::Derived> {
                self.mixed().derived(theta)
            }
            fn describe(&self) -> $crate::sml::Description {
                self.mixed().describe()
            }
            fn label(&self, observation: usize) -> String {
                self.mixed().label(observation)
            }
        }
    };
}
pub(super) use model_by_mixing;

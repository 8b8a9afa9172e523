//! The model made of a mixing and a kernel.

use nalgebra::DMatrix;

use super::kernel::{Inputs, Kernel, Outputs, Population, pair_count};
use super::mixing::{Chain, Mixing};
use super::reduced::Slotted;
use super::start;
use crate::Result;
use crate::data::Sample;
use crate::simd::Rows;
use crate::sml::{Block, Derived, Description, Latent, Model, ParameterSpec, Reduced, Scratch};

/// A kernel's likelihood, averaged over the coefficients' distribution.
#[derive(Clone, Copy)]
pub(super) struct Mixed<'a> {
    pub mixing: &'a Mixing,
    pub kernel: &'a dyn Kernel,
    pub population: &'a Population,
}

#[derive(Default)]
struct Workspace {
    chain: Chain,
    gradients: Rows,
    hessians: Rows,
    scratch: Scratch,
}

impl<'a> Mixed<'a> {
    pub fn slotted(self) -> Option<Box<dyn Reduced + 'a>> {
        Some(Box::new(Slotted::of(self)?))
    }
}

impl Model for Mixed<'_> {
    fn observations(&self) -> usize {
        self.population.count
    }

    fn parameters(&self) -> Vec<ParameterSpec> {
        self.mixing.parameters.clone()
    }

    fn latent(&self) -> Latent {
        Latent::normal(self.mixing.dimension).and_uniform(self.kernel.uniforms())
    }

    fn evaluate(&self, person: usize, theta: &[f64], block: &mut Block) {
        let (count, width) = (self.mixing.coefficients.len(), block.width());
        let Workspace {
            chain,
            gradients,
            hessians,
            scratch,
        } = block.scratch.get();
        self.mixing
            .set_coefficients(person, theta, &block.draws, chain);
        gradients.reshape(count, width);
        let hessians = block.wants_hessian.then(|| {
            hessians.reshape(pair_count(count), width);
            hessians
        });
        let inputs = Inputs {
            beta: &chain.beta,
            uniforms: &block.draws.all()[self.mixing.dimension * width..],
        };
        let outputs = Outputs {
            log_values: &mut block.log_values[0],
            gradients: gradients.all_mut(),
            hessians,
            scratch,
        };
        self.kernel.evaluate(person, inputs, outputs);
        self.mixing
            .set_gradients(chain, &block.draws, gradients, &mut block.gradients);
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
            chain, hessians, ..
        } = block.scratch.get();
        self.mixing
            .add_hessian(chain, &block.draws, weights, hessians, hessian);
    }

    fn shift_factor(&self, person: usize, parameter: usize) -> f64 {
        self.mixing.shift_factor(person, parameter)
    }

    fn reduced(&self) -> Option<Box<dyn Reduced + '_>> {
        self.slotted()
    }

    fn check(&self) -> Result<()> {
        self.mixing.check()?;
        self.kernel.check()
    }

    fn refine_start(&self, parameters: &mut [ParameterSpec]) -> Result<()> {
        start::from_fixed_fit(*self, parameters)
    }

    fn sample(&self) -> Sample {
        self.population.sample.clone()
    }

    fn derived(&self, theta: &[f64]) -> Vec<Derived> {
        self.mixing.implied(theta, self.population)
    }

    fn describe(&self) -> Description {
        let mut description = self.population.description.clone();
        let labels = self
            .mixing
            .coefficients
            .iter()
            .filter_map(|one| Some(format!("{} {}", one.distribution.label()?, one.name)));
        description.specification.extend(labels);
        description
    }

    fn label(&self, person: usize) -> String {
        self.population.label(person)
    }
}

/// Implements [`Model`] for a type with a `mixing`, a `population` and the named kernel. The braces
/// hold `derived`, and any other method that it leaves to the type.
macro_rules! model_by_mixing {
    (impl Model for $model:ty, by $kernel:ident { $($own:item)* }) => {
        impl $model {
            fn mixed(&self) -> $crate::models::mixed::Mixed<'_> {
                $crate::models::mixed::Mixed {
                    mixing: &self.mixing,
                    kernel: &*self.$kernel,
                    population: &self.population,
                }
            }
        }

        impl Model for $model {
            $($own)*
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
            fn shift_factor(&self, observation: usize, parameter: usize) -> f64 {
                self.mixed().shift_factor(observation, parameter)
            }
            fn reduced(&self) -> Option<Box<dyn $crate::sml::Reduced + '_>> {
                self.mixed().slotted()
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

//! A hand-written `Model`, y ~ Poisson(exp(θ + u)), maximised by a solver of argmin's.

use argmin::core::{CostFunction, Error, Executor};
use argmin::solver::brent::BrentRoot;
use simlik::mc::Draws;
use simlik::sml::{Block, Criterion, Estimator, Latent, Model, ParameterSpec};

struct Counts(Vec<f64>);

impl Model for Counts {
    fn observations(&self) -> usize {
        self.0.len()
    }

    fn parameters(&self) -> Vec<ParameterSpec> {
        vec![ParameterSpec::new("intercept", 0.0)]
    }

    fn latent(&self) -> Latent {
        Latent::normal(1)
    }

    fn evaluate(&self, observation: usize, theta: &[f64], block: &mut Block) {
        block.for_each_draw(|u, gradient| {
            let (y, eta) = (self.0[observation], theta[0] + u[0]);
            gradient[0] = y - eta.exp();
            y * eta - eta.exp()
        });
    }
}

/// The slope of the criterion, whose root the solver seeks.
struct Slope<'a>(Criterion<'a>);

impl CostFunction for Slope<'_> {
    type Param = f64;
    type Output = f64;

    fn cost(&self, theta: &f64) -> Result<f64, Error> {
        Ok(self.0.value_and_gradient(&[*theta])?.1[0])
    }
}

fn main() -> Result<(), Error> {
    let model = Counts(vec![0.0, 1.0, 1.0, 2.0, 3.0, 5.0, 9.0]);
    println!("{}", simlik::sml::check_derivatives(&model, &[0.3])?);

    let (draws, seed) = (Draws::sobol(1024), 7);
    let slope = Slope(Criterion::new(&model, draws, seed)?);
    let solver = BrentRoot::new(-3.0, 3.0, 1e-10);
    let search = Executor::new(slope, solver).configure(|state| state.max_iters(99));
    let theirs = search.run()?.state.param.unwrap_or(f64::NAN);

    let fit = Estimator::new().draws(draws).seed(seed).fit(&model)?;
    println!("Brent's method finds {theirs}.\n\n{fit}");
    assert!((theirs - fit.estimates()[0]).abs() < 1e-6);
    Ok(())
}

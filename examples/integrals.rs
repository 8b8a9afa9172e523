//! The integrator's main uses, each beside its exact answer.

use std::f64::consts::PI;

use simlik::mc::{Integrator, NormalBox};
use simlik::nalgebra::DMatrix;

fn main() -> simlik::Result<()> {
    let cube = Integrator::uniform(10).relative_tolerance(1e-4);
    let estimate = cube.integrate(|x| x.iter().sum::<f64>().exp())?;
    println!(
        "exp(Σx) on the cube: {estimate}; exact {:.6e}",
        1f64.exp_m1().powi(10)
    );

    let plane = Integrator::over_box(&[f64::NEG_INFINITY; 2], &[f64::INFINITY; 2])?;
    let estimate = plane.integrate(|x| (-x[0] * x[0] - x[1] * x[1]).exp())?;
    println!("exp(−|x|²) on the plane: {estimate}; exact {PI:.6}");

    // A posterior mean is a ratio of two integrals: here a normal prior meets one observation, 3.
    let moments = Integrator::normal(1).integrate_vector(2, |z, out| {
        let likelihood = (-0.5 * (3.0 - z[0]).powi(2)).exp();
        out.copy_from_slice(&[z[0] * likelihood, likelihood]);
    })?;
    let mean = moments.map(|means| means[0] / means[1])?;
    println!(
        "a posterior mean: {:.5} ± {:.1e}; exact 1.5",
        mean.value(),
        mean.std_error()
    );

    let covariance = DMatrix::from_fn(50, 50, |i, j| if i == j { 1.0 } else { 0.5 });
    let orthant = NormalBox::new(&covariance, &[0.0; 50], &[f64::INFINITY; 50])?;
    println!(
        "an orthant in 50 dimensions: {}; exact {:.6e}",
        orthant.probability()?,
        1.0 / 51.0
    );

    let divergent = Integrator::uniform(1)
        .max_evaluations(1 << 21)
        .integrate(|x| 1.0 / x[0]);
    println!(
        "1/x on (0, 1): {}",
        divergent.expect_err("it has no integral")
    );
    Ok(())
}

//! A simulated integral is unbiased, and its logarithm is not.
//!
//! The integrand is exp(U) for a standard normal U, so I = √e and σ²/I² = e − 1.

use std::f64::consts::E;

use simlik::mc::{Draws, Estimate, Integrator};

const REPLICATIONS: u64 = 40_000;

fn main() -> simlik::Result<()> {
    println!("Over {REPLICATIONS} seeds, each ± its own standard error:\n");
    println!(
        "{:>6}{:>22}{:>10}{:>22}{:>11}{:>11}",
        "draws", "mean − I", "spread", "mean log − ln I", "−σ²/2RI²", "reported"
    );
    for draws in [25, 100, 400] {
        let (mut errors, mut log_errors, mut biases) = (Vec::new(), Vec::new(), Vec::new());
        for seed in 0..REPLICATIONS {
            let integrator = Integrator::normal(1)
                .draws(Draws::pseudo_random(draws))
                .seed(seed);
            let estimate = integrator.integrate(|u: &[f64]| u[0].exp())?;
            let log = estimate.log()?;
            errors.push(estimate.value() - E.sqrt());
            log_errors.push(log.value() - 0.5);
            biases.push(log.bias());
        }
        let (error, log_error) = (
            Estimate::from_values(&errors)?,
            Estimate::from_values(&log_errors)?,
        );
        let with_error = |mean: &Estimate| format!("{:.4} ± {:.4}", mean.value(), mean.std_error());
        println!(
            "{draws:>6}{:>22}{:>10.4}{:>22}{:>11.4}{:>11.4}",
            with_error(&error),
            error.sample_variance().sqrt(),
            with_error(&log_error),
            -(E - 1.0) / (2.0 * draws as f64),
            Estimate::from_values(&biases)?.value(),
        );
    }
    println!("\nFour times the draws halve the spread, and quarter the bias of the log.");

    let rare = Estimate::from_values(&[0.0; 100])?;
    if let Err(error) = rare.log() {
        println!("If no draw reaches a rare event, there is no {error}.");
    }
    Ok(())
}

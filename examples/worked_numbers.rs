//! The theory's worked numbers beside the library's, by formula and then by real fits.

use std::f64::consts::TAU;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use simlik::mc::Draws;
use simlik::sml::plan::{FirstOrder, Identification, Schedule};
use simlik::sml::{Block, Estimator, Latent, Model, ParameterSpec};

const N: usize = 10_000;

/// m = exp(−2(θ − z)²) · factor(θ, U), where the factor has mean 1 and also gives its slope in θ.
struct Simulator<'a> {
    z: &'a [f64],
    factor: fn(f64, f64) -> (f64, f64),
}

impl Model for Simulator<'_> {
    fn observations(&self) -> usize {
        self.z.len()
    }

    fn parameters(&self) -> Vec<ParameterSpec> {
        vec![ParameterSpec::new("theta", 0.1).bounded(-0.39, 0.39)]
    }

    fn latent(&self) -> Latent {
        Latent::uniform(1)
    }

    fn evaluate(&self, observation: usize, theta: &[f64], block: &mut Block) {
        let gap = theta[0] - self.z[observation];
        block.for_each_draw(|u, gradient| {
            let (factor, slope) = (self.factor)(theta[0], u[0]);
            gradient[0] = -4.0 * gap + slope / factor;
            -2.0 * gap * gap + factor.ln()
        });
    }
}

/// Ψ = 16 and b = 0.
fn noisy(theta: f64, u: f64) -> (f64, f64) {
    let (sin, cos) = (128f64.sqrt() * theta + TAU * u).sin_cos();
    (1.0 + 0.5 * cos, -0.5 * 128f64.sqrt() * sin)
}

/// b = 0.3.
fn biased(theta: f64, u: f64) -> (f64, f64) {
    let cos = (TAU * u).cos();
    (1.0 + (0.5 - 1.2 * theta) * cos, -1.2 * cos)
}

/// Prints a line, and fails if the library is further off than `tolerance`, relatively.
fn compare(what: &str, worked: f64, ours: f64, tolerance: f64) {
    println!("  {what:<44}{worked:>10.6}{ours:>12.6}");
    assert!((ours / worked - 1.0).abs() <= tolerance, "{what} is off");
}

fn main() -> simlik::Result<()> {
    println!(
        "{:<46}{:>10}{:>12}",
        "Q = −(θ − 0.5)², uniform error 0.02", "worked", "simlik"
    );
    let criterion = Identification::closed_form(|theta| -(theta - 0.5).powi(2), 0.0, 1.0)?;
    let radius = criterion.radius(0.02, 0.0)?;
    compare("gap at distance 0.2", 0.04, criterion.gap(0.2)?, 1e-6);
    compare("radius", 0.2, radius.value, 1e-6);
    compare(
        if radius.is_tie {
            "a tie at"
        } else {
            "a winner at"
        },
        0.3,
        radius.points[0][0],
        1e-6,
    );

    println!("A = 4, Ω = 9, Ψ = 16, R = 25, n = {N}");
    let plan = FirstOrder::scalar(4.0, 9.0, 16.0, 0.0)?;
    compare("Ω + Ψ/R", 9.64, plan.score_variance(25)?[0], 1e-12);
    compare(
        "variance of √n (θ̂ − θ₀)",
        0.6025,
        plan.variance(25)?[0],
        1e-12,
    );
    compare("standard error", 0.007762, plan.std_errors(25, N)?[0], 1e-4);

    for (a, power) in [(0.6, -0.1), (0.4, 0.1)] {
        let schedule = Schedule::power(a)?;
        println!("b = 0.3, R = n^{a}: {}", schedule.bias_limit());
        let worked = 0.3 * (N as f64).powf(power);
        compare(
            &format!("√n b/R = 0.3 n^{power}"),
            worked,
            schedule.root_n_bias(0.3, N)?,
            1e-12,
        );
    }

    // These are estimates, so the tolerances are about four of their standard errors.
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let z: Vec<f64> = (0..N)
        .map(|_| 0.75 * rng.sample::<f64, _>(StandardNormal))
        .collect();
    let fit = |factor, draws| {
        Estimator::new()
            .draws(Draws::pseudo_random(draws))
            .fit(&Simulator { z: &z, factor })
    };

    println!("A fit of the noisy simulator, R = 25");
    let noisy = fit(noisy, 25)?;
    let report = noisy.error_report();
    compare("A", 4.0, report.curvature[0], 0.1);
    compare("Ω", 9.0, report.score_variance[0], 0.06);
    compare("Ψ", 16.0, 25.0 * report.simulation_variance[0], 0.06);
    compare(
        "standard error",
        0.007762,
        noisy.parameter("theta")?.std_error,
        0.1,
    );

    println!("A fit of the biased simulator, R = 40");
    compare(
        "b",
        0.3,
        40.0 * fit(biased, 40)?.error_report().score_bias[0],
        0.1,
    );
    Ok(())
}

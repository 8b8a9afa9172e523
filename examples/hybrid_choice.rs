//! A latent attitude drives both two survey answers and five choices between bus and car.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use simlik::models::{Coefficients, Custom, Real};
use simlik::sml::Estimator;

const NAMES: [&str; 5] = ["cost", "pull", "loading1", "loading2", "noise"];
const TRUTH: [f64; 5] = [-1.0, 1.2, 0.9, 0.6, 0.7];

fn main() -> simlik::Result<()> {
    // A person has two answers, and pairs of the bus's extra cost and whether they took it.
    let [cost, pull, loading1, loading2, noise] = TRUTH;
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let person = |_| {
        let [attitude, e1, e2]: [f64; 3] = [(); 3].map(|()| rng.sample(StandardNormal));
        let trips = [(); 5].map(|()| {
            let x: f64 = rng.sample(StandardNormal);
            let odds = (cost * x + pull * attitude).exp();
            (x, rng.random_bool(odds / (1.0 + odds)))
        });
        let answers = [
            loading1 * attitude + noise * e1,
            loading2 * attitude + noise * e2,
        ];
        (answers, trips)
    };
    let people: Vec<_> = (0..1000).map(person).collect();

    // Positive loadings say which way the attitude points.
    let coefficients = Coefficients::new().fixed(&NAMES[..2]).positive(&NAMES[2..]);
    let model = Custom::new(1000, coefficients.normal(["attitude"]), |person, beta| {
        let ((answers, trips), noise, attitude) = (&people[person], beta[4], beta[5]);
        let mut total = Real::from(0.0);
        for (answer, loading) in answers.iter().zip(&beta[2..4]) {
            total += ((answer - loading * attitude) / noise).ln_normal_density() - noise.ln();
        }
        for &(x, took_bus) in trips {
            let utility = beta[0] * x + beta[1] * attitude;
            total -= if took_bus { -utility } else { utility }.softplus();
        }
        total
    })?;
    // The attitude has no scale of its own.
    let standard = Estimator::new().hold("attitude", 0.0);
    let fit = standard.hold("sd.attitude", 1.0).fit(&model)?;

    println!("{fit}\nThe truth: {TRUTH:?}");
    for (found, truth) in fit.parameters().iter().zip(TRUTH) {
        assert!((found.estimate - truth).abs() < 4.0 * found.std_error);
    }
    Ok(())
}

//! Weibull durations with a frailty for each person, and censoring.
//!
//! The hazard is shape · t^(shape − 1) · exp(intercept + effect · x), with a normal intercept.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Exp1, StandardNormal};
use simlik::models::{Coefficients, Custom, Real};
use simlik::sml::Estimator;

const TRUTH: [(&str, f64); 4] = [
    ("intercept", -1.0),
    ("effect", 0.5),
    ("shape", 1.5),
    ("sd.intercept", 0.8),
];
const STUDY_ENDS: f64 = 3.0;

fn main() -> simlik::Result<()> {
    // Each of 1,000 people has four spells, as pairs of x and the time observed.
    let [intercept, effect, shape, spread] = TRUTH.map(|(_, value)| value);
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let person = |_| {
        let own = intercept + spread * rng.sample::<f64, _>(StandardNormal);
        [(); 4].map(|()| {
            let (x, exposure): (f64, f64) = (rng.sample(StandardNormal), rng.sample(Exp1));
            (
                x,
                (exposure / (own + effect * x).exp())
                    .powf(1.0 / shape)
                    .min(STUDY_ENDS),
            )
        })
    };
    let people: Vec<_> = (0..1000).map(person).collect();

    let coefficients = Coefficients::new()
        .normal(["intercept"])
        .fixed(["effect"])
        .positive(["shape"]);
    let model = Custom::new(people.len(), coefficients, |person, beta| {
        let spell = |&(x, time): &(f64, f64)| -> Real {
            let log_cumulative = beta[0] + beta[1] * x + beta[2] * time.ln();
            let log_hazard = beta[2].ln() + log_cumulative - time.ln();
            f64::from(time < STUDY_ENDS) * log_hazard - log_cumulative.exp()
        };
        people[person].iter().map(spell).sum()
    })?;
    let fit = Estimator::new().fit(&model)?;

    println!("{fit}\nThe truth: {TRUTH:?}");
    for (name, truth) in TRUTH {
        let found = fit.parameter(name)?;
        assert!((found.estimate - truth).abs() < 4.0 * found.std_error);
    }
    Ok(())
}

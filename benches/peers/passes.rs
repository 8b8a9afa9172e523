//! One pass over the data, making the draws included.

use std::fmt::Write;

use simlik::mc::{DEFAULT_SEED, Draws};
use simlik::sml::{Criterion, Estimator, Model};

use crate::cases::{Case, Result};
use crate::limit;
use crate::timing::{duration, fastest, on_threads};

const DRAWS: usize = 500;
const PREDICTION_DRAWS: usize = 512;

pub fn passes() -> Result<String> {
    let mut passes = String::from(
        "| data | pass | one core, per situation and draw | two cores against one |\n|---|---|--:|--:|\n",
    );
    let mut predictions = String::from(
        "| data | prediction, one core | over a gradient pass | over a Hessian pass |\n|---|--:|--:|--:|\n",
    );
    let mut arithmetic = String::new();
    for case in [Case::load("electricity")?, Case::load("swissmetro")?] {
        let (name, model, situations) = (case.name, case.model()?, case.choices.situations());
        let fit = Estimator::new().draws(Draws::halton(DRAWS)).fit(&model)?;
        let theta = fit.estimates();
        let time = |draws, pass, threads| {
            let criterion = Criterion::new(&model, draws, DEFAULT_SEED)?;
            let run = || match pass {
                "gradient" => criterion.value_and_gradient(&theta).map(drop),
                _ => criterion.evaluate(&theta).map(drop),
            };
            on_threads(threads, || fastest(201, run))
        };
        for pass in ["gradient", "Hessian"] {
            let on = |threads| time(Draws::halton(DRAWS), pass, threads);
            let (one, two) = (on(1)?, on(2)?);
            let each = one / (situations * DRAWS) as f64;
            writeln!(
                passes,
                "| {name} | {pass} | {:.2} ns | {:.2}× |",
                1e9 * each,
                one / two
            )?;
            if (name, pass) == ("electricity", "gradient") {
                arithmetic = limit::compare(each, situations as f64 / model.observations() as f64)?;
            }
        }
        let fitted = model.fitted(&fit)?.draws(PREDICTION_DRAWS);
        let predict = on_threads(1, || fastest(51, || fitted.predict()))?;
        let over = |pass| time(Draws::sobol(PREDICTION_DRAWS), pass, 1).map(|time| predict / time);
        writeln!(
            predictions,
            "| {name} | {} | {:.2}× | {:.2}× |",
            duration(predict),
            over("gradient")?,
            over("Hessian")?
        )?;
    }
    Ok([passes, predictions, arithmetic].join("\n"))
}

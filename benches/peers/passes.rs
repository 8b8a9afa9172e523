//! One pass over the data, making the draws included.

use std::fmt::Write;

use simlik::mc::{DEFAULT_SEED, Draws};
use simlik::sml::{Criterion, Estimator, Model};

use crate::cases::{Case, Result};
use crate::limit;
use crate::timing::{duration, fastest, on_threads};

const DRAWS: usize = 500;
const PREDICTION_DRAWS: usize = 512;
const PASSES: [&str; 2] = ["gradient", "Hessian"];
/// The jobs take turns of a few runs, so that each meets the machine at its best.
const TURNS: usize = 60;
const RUNS: u64 = 3;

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
            on_threads(threads, || fastest(RUNS, run))
        };
        let fitted = model.fitted(&fit)?.draws(PREDICTION_DRAWS);
        // Halton draws on one core and on two, then as many Sobol draws as the prediction's.
        let settings = [
            (Draws::halton(DRAWS), 1),
            (Draws::halton(DRAWS), 2),
            (Draws::sobol(PREDICTION_DRAWS), 1),
        ];
        let (mut times, mut predict) = ([[f64::INFINITY; 3]; 2], f64::INFINITY);
        for _ in 0..TURNS {
            for (pass, times) in PASSES.into_iter().zip(&mut times) {
                for ((draws, threads), least) in settings.into_iter().zip(times) {
                    *least = least.min(time(draws, pass, threads)?);
                }
            }
            predict = predict.min(on_threads(1, || fastest(RUNS, || fitted.predict()))?);
        }
        for (pass, [one, two, _]) in PASSES.into_iter().zip(times) {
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
        writeln!(
            predictions,
            "| {name} | {} | {:.2}× | {:.2}× |",
            duration(predict),
            predict / times[0][2],
            predict / times[1][2]
        )?;
    }
    Ok([passes, predictions, arithmetic].join("\n"))
}

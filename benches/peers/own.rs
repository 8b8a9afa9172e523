//! The sections that time simlik mostly against itself.

use std::fmt::Write;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use simlik::data::Table;
use simlik::mc::{DEFAULT_SEED, Draws};
use simlik::models::{Coefficients, Custom, Real};
use simlik::sml::{Criterion, Estimator, Stage};

use crate::cases::{Case, Peer, Result};
use crate::timing::{median, seconds};

/// The mixed logit of four alternatives, in plain arithmetic.
pub fn logit_closure(
    table: &Table,
    variables: &[impl AsRef<str>],
    coefficients: Coefficients,
) -> simlik::Result<Custom> {
    let [ids, chosen] = ["id", "choice"].map(|name| table.numbers(name));
    let (ids, chosen) = (ids?, chosen?);
    let columns = variables.iter().map(|name| table.numbers(name.as_ref()));
    let columns = columns.collect::<simlik::Result<Vec<_>>>()?;
    let rows: Vec<usize> = (0..ids.len()).collect();
    let people: Vec<_> = rows.chunk_by(|&a, &b| ids[a] == ids[b]).collect();
    Custom::new(people.len(), coefficients, |person, beta| {
        let mut total = Real::from(0.0);
        for situation in people[person].chunks(4) {
            let mut denominator = Real::from(0.0);
            for &row in situation {
                let utility: Real = beta
                    .iter()
                    .zip(&columns)
                    .map(|(beta, x)| beta * x[row])
                    .sum();
                total += chosen[row] * utility;
                denominator += utility.exp();
            }
            total -= denominator.ln();
        }
        total
    })
}

/// Electricity's mixed logit as a closure in plain arithmetic, recording included.
pub fn closures() -> Result<String> {
    let mut out = String::new();
    let case = Case::load("electricity")?;
    let variables = ["pf", "cl", "loc", "wk", "tod", "seas"];
    let custom = || logit_closure(&case.table, &variables, case.coefficients.clone());
    let xlogit = Peer::Xlogit.fit(&case, 500)?.seconds;
    writeln!(
        out,
        "| draws | closure | over the built-in model | xlogit at 500 draws over it | largest difference |\n|---|--:|--:|--:|--:|"
    )?;
    for (name, estimator) in [
        ("500 Halton", Estimator::new().draws(Draws::halton(500))),
        ("default", Estimator::new()),
    ] {
        let (closure, built_in) = (
            |_| estimator.fit(&custom()?),
            |_| estimator.fit(&case.model()?),
        );
        let pairs = closure(0)?
            .estimates()
            .into_iter()
            .zip(built_in(0)?.estimates());
        let difference = pairs.map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        let time = seconds(9, closure)?;
        writeln!(
            out,
            "| {name} | {:.0} ms | {:.1}× | {:.0}× | {difference:.0e} |",
            1e3 * time,
            time / seconds(9, built_in)?,
            xlogit / time
        )?;
    }
    Ok(out)
}

/// What follows the search and its last pass: the copies, the covariance and the distance.
pub fn report() -> Result<String> {
    let mut out = String::new();
    writeln!(
        out,
        "| data | draws | time added by the report |\n|---|---|--:|"
    )?;
    for case in [Case::load("electricity")?, Case::load("swissmetro")?] {
        for draws in [
            Draws::halton(500),
            Draws::pseudo_random(2000),
            Draws::pseudo_random(500).shared(),
        ] {
            let last_step = Arc::new(Mutex::new(Instant::now()));
            let clock = Arc::clone(&last_step);
            let estimator = Estimator::new().draws(draws).on_progress(move |progress| {
                if progress.stage != Stage::Checking {
                    *clock.lock().expect("no holder panics") = Instant::now();
                }
                ControlFlow::Continue(())
            });
            let model = case.model()?;
            let (criterion, theta) = (
                Criterion::new(&model, draws, DEFAULT_SEED)?,
                estimator.fit(&model)?.estimates(),
            );
            let pass = seconds(9, |_| criterion.evaluate(&theta))?;
            let mut shares = Vec::new();
            for _ in 0..5 {
                let start = Instant::now();
                estimator.fit(&model)?;
                let search =
                    (*last_step.lock().expect("no holder panics") - start).as_secs_f64() + pass;
                shares.push(start.elapsed().as_secs_f64() / search - 1.0);
            }
            writeln!(
                out,
                "| {} | {draws} | {:.0}% |",
                case.name,
                100.0 * median(shares)
            )?;
        }
    }
    Ok(out)
}

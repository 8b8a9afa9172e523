//! Fits a panel mixed logit.
//!
//! With no arguments it simulates a survey, and prints the truth beside the estimates.
//! To fit a file in long format, give its path and columns:
//!
//! ```text
//! cargo run --release --example mixed_logit -- survey.csv cost time:normal available=offered
//! ```

use std::process::ExitCode;
use std::time::Instant;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use simlik::data::{Choices, Table};
use simlik::models::{Coefficients, MixedLogit};
use simlik::sml::{Estimator, Fit};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "\
usage: mixed_logit [FILE COLUMN[:KIND]... [ROLE=COLUMN]... [--correlated]]
  KIND  fixed (the default), normal, lognormal or negative_lognormal
  ROLE  person, situation, alternative, choice, available, weight or cluster;
        the columns id, situation, alt, choice and available are found unasked";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let outcome = match arguments.as_slice() {
        [] => simulated_survey(),
        [_] => Err(USAGE.into()),
        [path, columns @ ..] => own_file(path, columns),
    };
    if let Err(error) = outcome {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

/// 1,000 people each choose ten times among three trips.
fn simulated_survey() -> Result<()> {
    let truth = [
        ("cost", -1.0),
        ("time", -0.8),
        ("seat", 0.6),
        ("sd.time", 0.5),
        ("sd.seat", 1.0),
    ];
    let coefficients = Coefficients::new().fixed(["cost"]).normal(["time", "seat"]);

    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let rows = 0..1000 * 10 * 3;
    let table = Table::new()
        .with_numbers("id", rows.clone().map(|row| f64::from(row / 30)))?
        .with_numbers("situation", rows.clone().map(|row| f64::from(row / 3)))?
        .with_numbers("alt", rows.clone().map(|row| f64::from(row % 3)))?
        .with_numbers("cost", rows.clone().map(|_| rng.random_range(1.0..4.0)))?
        .with_numbers("time", rows.clone().map(|_| rng.random_range(1.0..5.0)))?
        .with_numbers("seat", rows.map(|_| f64::from(rng.random_bool(0.5))))?;
    let design = Choices::long(&table)
        .person("id")
        .situation("situation")
        .alternative("alt")
        .build()?;
    let chosen = MixedLogit::new(&design, coefficients.clone())?.simulate(truth, 1)?;

    let table = table.with_numbers("choice", chosen)?;
    let choices = Choices::long(&table)
        .person("id")
        .situation("situation")
        .alternative("alt")
        .choice("choice")
        .build()?;
    let fit = fit_and_print(&choices, coefficients)?;

    println!(
        "\n{:<10}{:>8}{:>10}{:>12}",
        "", "truth", "estimate", "std. error"
    );
    for (name, value) in truth {
        let found = fit.parameter(name)?;
        println!(
            "{name:<10}{value:>8.3}{:>10.3}{:>12.3}",
            found.estimate, found.std_error
        );
    }
    Ok(())
}

fn own_file(path: &str, arguments: &[String]) -> Result<()> {
    let table = Table::read_csv(path)?;
    let has = |column: &str| table.names().any(|name| name.eq_ignore_ascii_case(column));
    let mut layout = Choices::long(&table)
        .situation("situation")
        .alternative("alt")
        .choice("choice");
    if has("id") {
        layout = layout.person("id");
    }
    if has("available") {
        layout = layout.available("available");
    }
    let mut coefficients = Coefficients::new();
    for argument in arguments {
        match (
            argument.split_once('='),
            argument.rsplit_once(':').unwrap_or((argument, "fixed")),
        ) {
            (Some(("person", column)), _) => layout = layout.person(column),
            (Some(("situation", column)), _) => layout = layout.situation(column),
            (Some(("alternative", column)), _) => layout = layout.alternative(column),
            (Some(("choice", column)), _) => layout = layout.choice(column),
            (Some(("available", column)), _) => layout = layout.available(column),
            (Some(("weight", column)), _) => layout = layout.weight(column),
            (Some(("cluster", column)), _) => layout = layout.cluster(column),
            (None, ("--correlated", _)) => coefficients = coefficients.correlated(),
            (None, (column, "fixed")) => coefficients = coefficients.fixed([column]),
            (None, (column, "normal")) => coefficients = coefficients.normal([column]),
            (None, (column, "lognormal")) => coefficients = coefficients.lognormal([column]),
            (None, (column, "negative_lognormal")) => {
                coefficients = coefficients.negative_lognormal([column])
            }
            _ => return Err(format!("cannot make sense of `{argument}`\n{USAGE}").into()),
        }
    }
    fit_and_print(&layout.build()?, coefficients).map(drop)
}

fn fit_and_print(choices: &Choices, coefficients: Coefficients) -> Result<Fit> {
    let start = Instant::now();
    let fit = Estimator::new().fit(&MixedLogit::new(choices, coefficients)?)?;
    let elapsed = start.elapsed();
    print!("{fit}");
    eprintln!("Fitted in {elapsed:.0?}.");
    Ok(fit)
}

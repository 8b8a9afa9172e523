//! How often 95% intervals cover, as the people n and the draws R grow.
//!
//! The model is a binary logit with 12 choices a person, a random intercept and a random slope.
//! The parameter is the fixed slope of another variable.
//! An optional argument sets the number of replications.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::StandardNormal;
use rayon::prelude::*;
use simlik::data::{Choices, Table};
use simlik::mc::Draws;
use simlik::models::{Coefficients, MixedLogit};
use simlik::sml::plan::Schedule;
use simlik::sml::{Estimator, Parameter};

const CHOICES: usize = 12;
const SLOPE: f64 = 1.0;

/// Alternative 0 has utility zero, so the column `alt` serves as the intercept.
fn simulate(people: usize, seed: u64) -> simlik::Result<MixedLogit> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut attribute = |row: usize| (row % 2) as f64 * rng.sample::<f64, _>(StandardNormal);
    let rows = 0..people * CHOICES * 2;
    let table = Table::new()
        .with_numbers("id", rows.clone().map(|row| (row / 2 / CHOICES) as f64))?
        .with_numbers("situation", rows.clone().map(|row| (row / 2) as f64))?
        .with_numbers("alt", rows.clone().map(|row| (row % 2) as f64))?
        .with_numbers("x", rows.clone().map(&mut attribute))?
        .with_numbers("z", rows.map(&mut attribute))?;
    let layout = |table: &Table| {
        Choices::long(table)
            .person("id")
            .situation("situation")
            .alternative("alt")
    };
    let coefficients = Coefficients::new().fixed(["x"]).normal(["alt", "z"]);
    let truth = [
        ("x", SLOPE),
        ("alt", 0.5),
        ("sd.alt", 1.5),
        ("z", 0.0),
        ("sd.z", 1.0),
    ];
    let chosen =
        MixedLogit::new(&layout(&table).build()?, coefficients.clone())?.simulate(truth, seed)?;
    MixedLogit::new(
        &layout(&table.with_numbers("y", chosen)?)
            .choice("y")
            .build()?,
        coefficients,
    )
}

fn print_row(rule: &str, people: usize, draws: usize, slopes: &[(f64, f64)]) {
    let mean =
        |of: fn(&(f64, f64)) -> f64| slopes.iter().map(of).sum::<f64>() / slopes.len() as f64;
    let coverage = mean(|&(estimate, error)| f64::from((estimate - SLOPE).abs() < 1.96 * error));
    println!(
        "| {rule} | {people} | {draws} | {:.3} | {:.1}% |",
        mean(|slope| slope.0),
        100.0 * coverage
    );
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let replications: u64 = std::env::args()
        .nth(1)
        .map_or(Ok(40), |count| count.parse())?;
    let study = |people, draws: Draws, name| -> simlik::Result<Vec<Parameter>> {
        let fit = |seed| {
            Estimator::new()
                .draws(draws)
                .seed(seed)
                .fit(&simulate(people, seed)?)?
                .parameter(name)
        };
        (0..replications).into_par_iter().map(fit).collect()
    };
    let read = |found: &[Parameter], of: fn(&Parameter) -> (f64, f64)| {
        found.iter().map(of).collect::<Vec<_>>()
    };

    println!("| draws | n | R | mean slope (true: {SLOPE}) | covered |\n|---|--:|--:|--:|--:|");
    for (rule, exponent) in [("fixed", None), ("n^0.4", Some(0.4)), ("n^0.6", Some(0.6))] {
        for people in [100, 1000, 10_000] {
            let draws = exponent
                .map(Schedule::power)
                .transpose()?
                .map_or(16, |schedule| schedule.draws(people));
            let found = study(people, Draws::pseudo_random(draws), "x")?;
            print_row(
                rule,
                people,
                draws,
                &read(&found, |p| (p.estimate, p.std_error)),
            );
            if exponent == Some(0.4) {
                print_row(
                    "n^0.4, corrected",
                    people,
                    draws,
                    &read(&found, |p| (p.estimate - p.simulation_bias, p.std_error)),
                );
            }
        }
    }

    // Shared draws disturb the intercept most. The usual formula leaves their error out.
    println!("\n| 64 shared draws, n | usual formula | simlik |\n|--:|--:|--:|");
    for people in [100, 400] {
        let found = study(people, Draws::pseudo_random(64).shared(), "alt")?;
        let covered = |error: fn(&Parameter) -> f64| {
            100.0
                * found
                    .iter()
                    .filter(|p| (p.estimate - 0.5).abs() < 1.96 * error(p))
                    .count() as f64
                / found.len() as f64
        };
        let usual = covered(|p| (p.std_error.powi(2) - p.simulation_error.powi(2)).sqrt());
        println!(
            "| {people} | {usual:.1}% | {:.1}% |",
            covered(|p| p.std_error)
        );
    }
    Ok(())
}

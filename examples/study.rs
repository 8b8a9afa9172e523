//! A whole study: from a wide file to a table of two models, shares under a dearer train, and a plot.
//!
//! ```text
//! cargo run --release --features plots --example study [-- swissmetro.dat]
//! ```
//!
//! With no file it simulates one that has the columns of Biogeme's Swissmetro survey.

use std::error::Error;
use std::path::{Path, PathBuf};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use simlik::data::{Choices, Table, WideFormat};
use simlik::models::{Coefficients, MixedLogit};
use simlik::report::{Comparison, coefficient_plot};
use simlik::sml::{Estimator, Fit};

const TIMES: [&str; 3] = ["TRAIN_TT", "SM_TT", "CAR_TT"];
const COSTS: [&str; 3] = ["TRAIN_CO", "SM_CO", "CAR_CO"];

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::temp_dir().join("simlik-study");
    std::fs::create_dir_all(&folder)?;
    let file: PathBuf = match std::env::args_os().nth(1) {
        Some(file) => file.into(),
        None => simulate(&folder.join("survey.csv"))?.to_owned(),
    };

    // Commuters and business travellers who answered. A season ticket (GA) makes rail free.
    let mut table = Table::read_csv(file)?.filter(["PURPOSE", "CHOICE"], |v| {
        [1.0, 3.0].contains(&v[0]) && v[1] != 0.0
    })?;
    for cost in ["TRAIN_CO", "SM_CO"] {
        table = table.derive(cost, [cost, "GA"], |v| v[0] * (1.0 - v[1]))?;
    }
    for name in TIMES.into_iter().chain(COSTS) {
        table = table.derive(name, [name], |v| v[0] / 100.0)?;
    }
    let choices = layout(&table)
        .available(["TRAIN_AV", "SM_AV", "CAR_AV"])
        .choice("CHOICE")
        .codes(1..=3)
        .build()?;

    let common = Coefficients::new().fixed(["cost"]).constants("sm");
    let plain =
        Estimator::new().fit(&MixedLogit::new(&choices, common.clone().fixed(["time"]))?)?;
    let model = MixedLogit::new(&choices, common.normal(["time"]))?;
    Estimator::new()
        .fit(&model)?
        .save(folder.join("mixed.json"))?;
    let mixed = Fit::load(folder.join("mixed.json"))?;
    println!(
        "{}",
        Comparison::new([("Plain", &plain), ("Mixed", &mixed)]).markdown()
    );
    println!("{}", mixed.likelihood_ratio(&plain)?);
    let hour = mixed.delta("value of time", ["time", "cost"], |p| 60.0 * p[0] / p[1])?;
    println!(
        "An hour is worth {:.0} ± {:.0} francs on average.\n",
        hour.estimate, hour.std_error
    );

    let dearer = table.derive("TRAIN_CO", ["TRAIN_CO"], |v| 1.2 * v[0])?;
    let dearer = layout(&dearer)
        .available(["TRAIN_AV", "SM_AV", "CAR_AV"])
        .build()?;
    let (before, after) = (model.fitted(&mixed)?, model.on(&dearer)?.fitted(&mixed)?);
    println!("If the train costs 20% more:");
    for (old, new) in before.shares()?.iter().zip(after.shares()?) {
        let [old, share, error] =
            [old.estimate, new.estimate, new.std_error].map(|share| 100.0 * share);
        println!(
            "  {:<6}{old:.1}% becomes {share:.1}% ± {error:.1}",
            new.name
        );
    }
    let loss = before.surplus_change(&after, "cost")?;
    println!(
        "  A trip's surplus changes by {:.2} ± {:.2} francs.\n",
        100.0 * loss.estimate,
        100.0 * loss.std_error
    );

    std::fs::write(folder.join("coefficients.svg"), coefficient_plot(&mixed)?)?;
    println!("The fit and its plot are in {}.", folder.display());
    Ok(())
}

fn layout(table: &Table) -> WideFormat {
    Choices::wide(table)
        .person("ID")
        .alternatives(["train", "sm", "car"])
        .attribute("time", TIMES)
        .attribute("cost", COSTS)
}

/// Writes nine answers for each of 500 people.
fn simulate(file: &Path) -> Result<&Path, Box<dyn Error>> {
    let (rows, mut rng) = (0..4500, ChaCha8Rng::seed_from_u64(1));
    let mut table = Table::new().with_numbers("ID", rows.clone().map(|row| row / 9))?;
    for name in TIMES.into_iter().chain(COSTS) {
        table = table.with_numbers(name, rows.clone().map(|_| rng.random_range(40..200)))?;
    }
    let coefficients = Coefficients::new()
        .fixed(["cost"])
        .normal(["time"])
        .constants("sm");
    let truth = [
        ("cost", -0.016),
        ("time", -0.03),
        ("sd.time", 0.03),
        ("asc_car", 0.3),
        ("asc_train", -0.6),
    ];
    let chosen = MixedLogit::new(&layout(&table).build()?, coefficients)?.simulate(truth, 1)?;

    let mut text = format!(
        "{},PURPOSE,GA,TRAIN_AV,SM_AV,CAR_AV,CHOICE\n",
        Vec::from_iter(table.names()).join(",")
    );
    for (row, marks) in chosen.chunks(3).enumerate() {
        for name in table.names() {
            text += &format!("{},", table.numbers(name)?[row]);
        }
        text += &format!("1,0,1,1,1,{}\n", marks[0] + 2.0 * marks[1] + 3.0 * marks[2]);
    }
    std::fs::write(file, text)?;
    Ok(file)
}

//! One pass of the logit likelihood over simulated data of several shapes.

#![allow(missing_docs, reason = "criterion's macros define public functions")]

use criterion::{Throughput, criterion_group, criterion_main};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use simlik::data::{Choices, Table};
use simlik::mc::{DEFAULT_SEED, Draws};
use simlik::models::{Coefficients, MixedLogit};
use simlik::sml::{Criterion, Model};

const SITUATIONS: usize = 4000;
const DRAWS: usize = 512;

/// The time of a pass does not depend on who chose what, so the first alternative is always chosen.
fn model(
    per_person: usize,
    alternatives: usize,
    random: usize,
    fixed: usize,
) -> simlik::Result<MixedLogit> {
    let rows = 0..SITUATIONS * alternatives;
    let mut table = Table::new()
        .with_numbers(
            "id",
            rows.clone()
                .map(|row| (row / alternatives / per_person) as f64),
        )?
        .with_numbers(
            "situation",
            rows.clone().map(|row| (row / alternatives) as f64),
        )?
        .with_numbers("alt", rows.clone().map(|row| (row % alternatives) as f64))?
        .with_numbers(
            "choice",
            rows.clone().map(|row| f64::from(row % alternatives == 0)),
        )?;
    let names: Vec<String> = (0..random + fixed).map(|k| format!("x{k}")).collect();
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for name in &names {
        table = table.with_numbers(name, rows.clone().map(|_| rng.random::<f64>()))?;
    }
    let choices = Choices::long(&table)
        .person("id")
        .situation("situation")
        .alternative("alt")
        .choice("choice")
        .build()?;
    MixedLogit::new(
        &choices,
        Coefficients::new()
            .normal(&names[..random])
            .fixed(&names[random..]),
    )
}

fn passes(bench: &mut criterion::Criterion) {
    for shape @ (per_person, alternatives, random, fixed) in
        [(10, 4, 6, 0), (1, 3, 1, 3), (100, 2, 2, 2), (10, 20, 3, 12)]
    {
        let model = model(per_person, alternatives, random, fixed).expect("the design is valid");
        let criterion =
            Criterion::new(&model, Draws::sobol(DRAWS), DEFAULT_SEED).expect("the draws are valid");
        let theta = vec![0.5; model.parameters().len()];
        let mut group = bench.benchmark_group(format!(
            "(choices, alternatives, random, fixed) = {shape:?}"
        ));
        group.throughput(Throughput::Elements((SITUATIONS * DRAWS) as u64));
        group.bench_function("gradient", |b| {
            b.iter(|| criterion.value_and_gradient(&theta))
        });
        group.bench_function("Hessian", |b| b.iter(|| criterion.evaluate(&theta)));
    }
}

criterion_group!(benches, passes);
criterion_main!(benches);

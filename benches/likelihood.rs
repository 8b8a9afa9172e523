//! One pass of the logit likelihood over simulated data of several shapes.

#![allow(missing_docs, reason = "criterion's macros define public functions")]

#[allow(dead_code, reason = "the other benchmark uses the rest")]
mod simulated;

use criterion::{Throughput, criterion_group, criterion_main};
use simlik::mc::{DEFAULT_SEED, Draws};
use simlik::sml::{Criterion, Model};
use simulated::Shape;

const SITUATIONS: usize = 4000;
const DRAWS: usize = 512;

fn passes(bench: &mut criterion::Criterion) {
    for (choices, alternatives, random, fixed) in
        [(10, 4, 6, 0), (1, 3, 1, 3), (100, 2, 2, 2), (10, 20, 3, 12)]
    {
        let shape = Shape {
            people: SITUATIONS / choices,
            choices,
            alternatives,
            random,
            fixed,
        };
        let model = shape
            .survey()
            .and_then(|survey| survey.model())
            .expect("the design is valid");
        let criterion =
            Criterion::new(&model, Draws::sobol(DRAWS), DEFAULT_SEED).expect("the draws are valid");
        let theta = vec![0.5; model.parameters().len()];
        let mut group = bench.benchmark_group(format!("{shape:?}"));
        group.throughput(Throughput::Elements((SITUATIONS * DRAWS) as u64));
        group.bench_function("gradient", |b| {
            b.iter(|| criterion.value_and_gradient(&theta))
        });
        group.bench_function("Hessian", |b| b.iter(|| criterion.evaluate(&theta)));
    }
}

criterion_group!(benches, passes);
criterion_main!(benches);

//! Exact derivatives of a user's closure, over blocks of draws.
//!
//! A [`Real`] cannot be compared, so a closure does the same operations whatever its inputs are.
//! It therefore runs once for each observation, and leaves a trace. The trace is compiled to a
//! [`Tape`], which vector code of ours runs in every pass.

mod compile;
mod functions;
mod logarithm;
mod operators;
mod real;
mod run;
mod trace;
mod unary;

use std::ops::Range;

pub(super) use compile::record_all;
pub use functions::Condition;
pub use real::Real;

use self::unary::Unary;

/// One observation's operations, with the working rows that each uses.
///
/// The result is a weighted sum of steps. They fall into segments that share nothing but the
/// inputs. Each is run forward and back on its own, in the same rows, which so stay in the cache.
#[derive(Clone, Debug)]
pub(super) struct Tape {
    /// The inputs, then the operations.
    steps: Box<[Step]>,
    operands: Box<[Operand]>,
    dependencies: Box<[Dependency]>,
    /// The step at which each segment ends.
    ends: Box<[u32]>,
    constant: f64,
    inputs: usize,
    /// Derivatives are taken in this many leading inputs.
    active: usize,
    rows: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operation {
    /// Σ factor · operand + the constant. An input is an empty sum that is never run.
    Sum(f64),
    Unary(Unary),
    Product,
    /// The third operand where the first is above the second, and the fourth elsewhere.
    Select,
    LogSumExp,
}

#[derive(Clone, Debug)]
struct Step {
    operation: Operation,
    operands: Range<u32>,
    /// The active inputs that it depends on, in increasing order.
    dependencies: Range<u32>,
    /// Its value's row. Its adjoint's is the next, and then come those of its own partials.
    row: u32,
    tangents: Tangents,
    /// Its factor in the result.
    weight: f64,
}

/// Where a step's derivatives in the inputs are, for the Hessian.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Tangents {
    /// It is linear in them, so they are its dependencies' slopes.
    Constant,
    /// Input k's is this many rows on, plus k.
    From(u32),
    /// No curved step uses it.
    Unneeded,
}

/// The partial derivative in an operand is `factor` times the row `partial`.
#[derive(Clone, Copy, Debug)]
struct Operand {
    step: u32,
    partial: u32,
    factor: f64,
}

#[derive(Clone, Copy, Debug)]
struct Dependency {
    input: u32,
    slope: f64,
}

/// The working rows begin with these two, and then the Hessian.
const ONES: u32 = 0;
const RESULT: u32 = 1;
const FIRST_ROW: u32 = 2;

impl Tape {
    /// How many terms of the result are not linear in the steps before them.
    pub fn curved_terms(&self) -> usize {
        self.steps
            .iter()
            .filter(|step| step.weight != 0.0 && !matches!(step.operation, Operation::Sum(_)))
            .count()
    }
}

#[inline(always)]
fn part<'a, T>(all: &'a [T], range: &Range<u32>) -> &'a [T] {
    &all[range.start as usize..range.end as usize]
}

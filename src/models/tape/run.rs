//! Running a tape over a block of draws.
//!
//! A forward sweep gives values and partial derivatives, and a reverse sweep the adjoints, which
//! at the inputs are the gradient. The Hessian is the sum over curved steps of the adjoint times
//! the step's own second derivatives, carried to the inputs by its operands' tangents.

use std::cell::Cell;

use super::compile::differentiated;
use super::{FIRST_ROW, ONES, Operand, Operation, RESULT, Step, Tangents, Tape, part};
use crate::models::kernel::Outputs;
use crate::simd::{
    self, LANES, Rows, Select, Simd, SimdBase, SimdFloat, Vector, load, splat, vectorized,
};
use crate::sml::TILE;

/// A tape of more rows runs on one vector at a time, to stay nearer the CPU.
const MOST_WIDE_ROWS: usize = 1 << 14;

impl Tape {
    /// `inputs` has one row for each input; the outputs' derivatives are in the active ones.
    pub fn run(&self, inputs: &Rows, outputs: Outputs) {
        if inputs.width() == LANES || self.rows > MOST_WIDE_ROWS {
            vectorized!(simd => self.run_tiles::<_, 1>(simd, inputs, outputs));
        } else {
            vectorized!(simd => self.run_tiles::<_, { TILE / LANES }>(simd, inputs, outputs));
        }
    }

    #[inline(always)]
    fn run_tiles<S: Simd, const W: usize>(&self, simd: S, inputs: &Rows, outputs: Outputs) {
        let Outputs {
            log_values,
            gradients,
            mut hessians,
            scratch,
        } = outputs;
        let (width, pairs) = (
            inputs.width(),
            hessians.as_ref().map_or(0, |rows| rows.count()),
        );
        let scratch: &mut Rows = scratch.get();
        scratch.reshape(self.rows, W * LANES);
        let rows = Cell::from_mut(simd::vectors_mut(scratch.all_mut()))
            .as_slice_of_cells()
            .as_chunks()
            .0;
        let machine = Machine::<S, W> {
            simd,
            tape: self,
            rows,
        };
        machine.fill(ONES, 1.0);
        for first in (0..width).step_by(W * LANES) {
            machine.fill(RESULT, self.constant);
            for pair in 0..pairs as u32 {
                machine.fill(FIRST_ROW + pair, 0.0);
            }
            for (input, step) in self.steps[..self.inputs].iter().enumerate() {
                for (cell, lanes) in rows[step.row as usize]
                    .iter()
                    .zip(simd::vectors(&inputs[input][first..]))
                {
                    cell.set(*lanes);
                }
                machine.seed(step);
            }
            let mut start = self.inputs;
            for &end in &self.ends {
                machine.run_segment(&self.steps[start..end as usize], hessians.is_some());
                start = end as usize;
            }
            machine.store(RESULT, &mut log_values[first..]);
            for (step, gradient) in self.steps[..self.active]
                .iter()
                .zip(gradients.chunks_exact_mut(width))
            {
                machine.store(step.row + 1, &mut gradient[first..]);
            }
            if let Some(hessians) = &mut hessians {
                for pair in 0..pairs {
                    machine.store(FIRST_ROW + pair as u32, &mut hessians[pair][first..]);
                }
            }
        }
    }
}

/// The working rows of one tile of W vectors.
#[derive(Clone, Copy)]
struct Machine<'a, S, const W: usize> {
    simd: S,
    tape: &'a Tape,
    rows: &'a [[Cell<[f64; LANES]>; W]],
}

impl<'a, S: Simd, const W: usize> Machine<'a, S, W> {
    #[inline(always)]
    fn run_segment(self, steps: &[Step], with_hessian: bool) {
        for step in steps {
            self.evaluate(step);
            self.seed(step);
            if with_hessian && let Tangents::From(first) = step.tangents {
                self.set_tangents(step, first);
            }
        }
        for step in steps
            .iter()
            .rev()
            .filter(|step| !step.dependencies.is_empty())
        {
            let adjoint = self.get(step.row + 1);
            for operand in self.differentiated(step) {
                self.accumulate(
                    self.step(operand).row + 1,
                    adjoint,
                    operand.factor,
                    operand.partial,
                );
            }
            if with_hessian {
                self.add_curvature(step, adjoint);
            }
        }
    }

    /// Adds the step's share of the result, which is also where its adjoint starts.
    #[inline(always)]
    fn seed(self, step: &Step) {
        self.fill(step.row + 1, step.weight);
        if step.weight != 0.0 {
            self.accumulate(RESULT, self.get(step.row), step.weight, ONES);
        }
    }

    #[inline(always)]
    fn evaluate(self, step: &Step) {
        let operands = part(&self.tape.operands, &step.operands);
        let mut value = [splat(self.simd, 0.0); W];
        match step.operation {
            Operation::Sum(constant) => {
                value = [splat(self.simd, constant); W];
                for operand in operands {
                    let term = self.value(operand);
                    for w in 0..W {
                        value[w] = term[w].mul_add(operand.factor, value[w]);
                    }
                }
            }
            Operation::Unary(function) => {
                let row = |row: u32| &self.rows[row as usize][..];
                return function.run(
                    row(self.step(&operands[0]).row),
                    [row(step.row), row(step.row + 2), row(step.row + 3)],
                );
            }
            Operation::Product => {
                let (a, b) = (self.value(&operands[0]), self.value(&operands[1]));
                for w in 0..W {
                    value[w] = a[w] * b[w];
                }
            }
            Operation::Select => {
                let (above, below) = (self.value(&operands[0]), self.value(&operands[1]));
                let (then, otherwise) = (self.value(&operands[2]), self.value(&operands[3]));
                let (mut holds, mut fails, one) = (value, value, splat(self.simd, 1.0));
                for w in 0..W {
                    let (is_above, is_not) =
                        (above[w].simd_gt(below[w]), above[w].simd_le(below[w]));
                    value[w] =
                        is_above.select(then[w], is_not.select(otherwise[w], one * f64::NAN));
                    (holds[w], fails[w]) =
                        (is_above.select(one, holds[w]), is_not.select(one, fails[w]));
                }
                self.set(operands[2].partial, holds);
                self.set(operands[3].partial, fails);
            }
            Operation::LogSumExp => value = self.log_sum_exp(operands),
        }
        self.set(step.row, value);
    }

    #[inline(always)]
    fn log_sum_exp(self, operands: &[Operand]) -> [Vector<S>; W] {
        // A finite shift lets terms be −∞ or +∞; a NaN comes through its own exponential.
        let mut shift = [splat(self.simd, f64::MIN); W];
        for operand in operands {
            let term = self.value(operand);
            for w in 0..W {
                shift[w] = (term[w].simd_gt(shift[w]) & term[w].simd_lt(f64::INFINITY))
                    .select(term[w], shift[w]);
            }
        }
        let mut total = [splat(self.simd, 0.0); W];
        for operand in operands {
            let mut term = self.value(operand);
            for w in 0..W {
                term[w] = simd::exp(term[w] - shift[w]);
                total[w] += term[w];
            }
            self.set(operand.partial, term);
        }
        for w in 0..W {
            shift[w] += simd::ln(total[w]);
            total[w] = splat(self.simd, 1.0) / total[w];
        }
        for operand in operands {
            self.set(operand.partial, product(self.get(operand.partial), total));
        }
        shift
    }

    #[inline(always)]
    fn set_tangents(self, step: &Step, first: u32) {
        for dependency in part(&self.tape.dependencies, &step.dependencies) {
            self.fill(first + dependency.input, 0.0);
        }
        for operand in self.differentiated(step) {
            let partial = self.get(operand.partial);
            for (input, factor, row) in self.tangents(self.step(operand)) {
                self.accumulate(first + input, partial, operand.factor * factor, row);
            }
        }
    }

    #[inline(always)]
    fn add_curvature(self, step: &Step, adjoint: [Vector<S>; W]) {
        let operands = part(&self.tape.operands, &step.operands);
        match step.operation {
            Operation::Sum(_) | Operation::Select => {}
            Operation::Unary(_) => {
                let argument = self.step(&operands[0]);
                self.add_outer(product(adjoint, self.get(step.row + 3)), argument, argument);
            }
            Operation::Product => {
                let (a, b) = (self.step(&operands[0]), self.step(&operands[1]));
                self.add_outer(adjoint, a, b);
                self.add_outer(adjoint, b, a);
            }
            Operation::LogSumExp => {
                for operand in operands {
                    self.add_outer(
                        product(adjoint, self.get(operand.partial)),
                        self.step(operand),
                        self.step(operand),
                    );
                }
                self.add_outer(product(adjoint, [splat(self.simd, -1.0); W]), step, step);
            }
        }
    }

    /// Adds the lower triangle of scale · ∇right ∇left′ to the Hessian.
    #[inline(always)]
    fn add_outer(self, scale: [Vector<S>; W], left: &Step, right: &Step) {
        let size = self.tape.active as u32;
        for (column, column_factor, column_row) in self.tangents(left) {
            let scaled = if column_row == ONES {
                scale
            } else {
                product(scale, self.get(column_row))
            };
            let diagonal = FIRST_ROW + column * (2 * size + 1 - column) / 2;
            for (input, factor, row) in self.tangents(right).rev() {
                if input < column {
                    break;
                }
                self.accumulate(
                    diagonal + input - column,
                    scaled,
                    column_factor * factor,
                    row,
                );
            }
        }
    }

    /// The step's derivative in each input that it depends on, as a factor times a row.
    #[inline(always)]
    fn tangents(
        self,
        step: &Step,
    ) -> impl DoubleEndedIterator<Item = (u32, f64, u32)> + use<'a, S, W> {
        let tangents = step.tangents;
        part(&self.tape.dependencies, &step.dependencies)
            .iter()
            .map(move |dependency| match tangents {
                Tangents::From(first) => (dependency.input, 1.0, first + dependency.input),
                _ => (dependency.input, dependency.slope, ONES),
            })
    }

    /// Adds a · factor · row to the target.
    #[inline(always)]
    fn accumulate(self, target: u32, a: [Vector<S>; W], factor: f64, row: u32) {
        let (a, mut total) = (
            if row == ONES {
                a
            } else {
                product(a, self.get(row))
            },
            self.get(target),
        );
        for w in 0..W {
            total[w] = a[w].mul_add(factor, total[w]);
        }
        self.set(target, total);
    }

    #[inline(always)]
    fn differentiated(self, step: &Step) -> &'a [Operand] {
        differentiated(step.operation, part(&self.tape.operands, &step.operands))
    }

    #[inline(always)]
    fn step(self, operand: &Operand) -> &'a Step {
        &self.tape.steps[operand.step as usize]
    }

    #[inline(always)]
    fn value(self, operand: &Operand) -> [Vector<S>; W] {
        self.get(self.step(operand).row)
    }

    #[inline(always)]
    fn get(self, row: u32) -> [Vector<S>; W] {
        let mut vectors = [splat(self.simd, 0.0); W];
        for (vector, cell) in vectors.iter_mut().zip(&self.rows[row as usize]) {
            *vector = load(self.simd, &cell.get());
        }
        vectors
    }

    #[inline(always)]
    fn set(self, row: u32, vectors: [Vector<S>; W]) {
        for (cell, vector) in self.rows[row as usize].iter().zip(&vectors) {
            cell.set(**vector);
        }
    }

    #[inline(always)]
    fn fill(self, row: u32, value: f64) {
        self.set(row, [splat(self.simd, value); W]);
    }

    #[inline(always)]
    fn store(self, row: u32, out: &mut [f64]) {
        for (out, cell) in simd::vectors_mut(out)
            .iter_mut()
            .zip(&self.rows[row as usize])
        {
            *out = cell.get();
        }
    }
}

/// a · b, but zero wherever a is: a branch not taken has no derivative, even if its own is NaN.
#[inline(always)]
fn product<S: Simd, const W: usize>(mut a: [Vector<S>; W], b: [Vector<S>; W]) -> [Vector<S>; W] {
    for w in 0..W {
        a[w] = a[w].simd_eq(0.0).select(a[w], a[w] * b[w]);
    }
    a
}

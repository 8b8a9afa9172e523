//! From a trace to a tape: dead operations go, chains of sums become one, and rows are assigned.

use super::trace::{MOST_OPERATIONS, Trace};
use super::{
    Dependency, FIRST_ROW, ONES, Operand, Operation, Real, Step, Tangents, Tape, Unary, part,
};
use crate::models::kernel::pair_count;
use crate::{Error, Result};

/// The most working rows of a tape, which then takes 2 GB on each thread.
const MOST_ROWS: usize = 1 << 25;

/// Calls `closure` for each observation. Derivatives are taken in the `active` leading inputs.
pub(in crate::models) fn record_all(
    observations: usize,
    (inputs, active): (usize, usize),
    label: impl Fn(usize) -> String,
    mut closure: impl FnMut(usize, &[Real]) -> Real,
) -> Result<Vec<Tape>> {
    let (mut trace, mut compiler) = (Trace::default(), Compiler::default());
    let record = |observation| {
        let result = trace.record(inputs, |inputs| closure(observation, inputs));
        let refuse = |cause: String| Error::invalid(label(observation), cause);
        if trace.has_stranger {
            return Err(refuse(
                "the closure used a number that it kept from an earlier call".into(),
            ));
        }
        let operations = trace.nodes.len();
        if operations > MOST_OPERATIONS {
            return Err(refuse(format!(
                "a closure may make at most {MOST_OPERATIONS} operations"
            )));
        }
        let tape = compiler.compile(&trace, result, inputs, active);
        tape.ok_or_else(|| {
            refuse(format!(
                "a closure may have at most {MOST_ROWS} working rows, and the derivatives of \
                 these {operations} operations need more"
            ))
        })
    };
    (0..observations).map(record).collect()
}

/// Buffers that successive compilations reuse.
#[derive(Debug, Default)]
struct Compiler {
    /// For each node: its uses, whether any is not by a sum, and the step that it became.
    uses: Vec<u32>,
    is_needed_whole: Vec<bool>,
    step_of: Vec<u32>,
    pending: Vec<(u32, f64)>,
    steps: Vec<Step>,
    operands: Vec<Operand>,
    dependencies: Vec<Dependency>,
    /// The slope in each input of the step in hand, if it depends on that input.
    slopes: Vec<Option<f64>>,
    touched: Vec<u32>,
}

impl Compiler {
    fn compile(
        &mut self,
        trace: &Trace,
        result: u32,
        inputs: usize,
        active: usize,
    ) -> Option<Tape> {
        self.count_uses(trace, result);
        self.steps.clear();
        self.operands.clear();
        self.dependencies.clear();
        self.slopes.resize(active, None);
        self.step_of.resize(trace.nodes.len(), 0);
        for (index, node) in trace.nodes[..result as usize].iter().enumerate() {
            if index >= inputs && (self.uses[index] == 0 || self.is_absorbed(trace, index, inputs))
            {
                continue;
            }
            let first = self.operands.len() as u32;
            let operation = match node.operation {
                Operation::Sum(_) => Operation::Sum(self.flatten(trace, index as u32, inputs)),
                other => {
                    let operand = |&(node, factor): &(u32, f64)| Operand {
                        step: self.step_of[node as usize],
                        partial: ONES,
                        factor,
                    };
                    self.operands
                        .extend(part(&trace.operands, &node.operands).iter().map(operand));
                    other
                }
            };
            self.step_of[index] = self.steps.len() as u32;
            self.push_step(operation, first, (index < active).then_some(index as u32));
        }
        let first = self.operands.len();
        let constant = self.flatten(trace, result, inputs);
        for operand in self.operands.drain(first..) {
            self.steps[operand.step as usize].weight += operand.factor;
        }
        let ends = self.segments(inputs);
        let rows = self.assign_rows(&ends, inputs, active)?;
        let (steps, operands, dependencies) = (
            self.steps[..].into(),
            self.operands[..].into(),
            self.dependencies[..].into(),
        );
        Some(Tape {
            steps,
            operands,
            dependencies,
            ends: ends.into(),
            constant,
            inputs,
            active,
            rows,
        })
    }

    fn count_uses(&mut self, trace: &Trace, result: u32) {
        self.uses.clear();
        self.uses.resize(trace.nodes.len(), 0);
        self.is_needed_whole.clear();
        self.is_needed_whole.resize(trace.nodes.len(), false);
        self.uses[result as usize] = 1;
        for (index, node) in trace.nodes.iter().enumerate().rev() {
            if self.uses[index] > 0 {
                for &(operand, _) in part(&trace.operands, &node.operands) {
                    self.uses[operand as usize] += 1;
                    self.is_needed_whole[operand as usize] |=
                        !matches!(node.operation, Operation::Sum(_));
                }
            }
        }
    }

    /// Whether the node is a sum that only goes into one other sum.
    fn is_absorbed(&self, trace: &Trace, node: usize, inputs: usize) -> bool {
        node >= inputs
            && matches!(trace.nodes[node].operation, Operation::Sum(_))
            && self.uses[node] == 1
            && !self.is_needed_whole[node]
    }

    /// Pushes the operands of a sum and of those that it absorbs, and returns their constant.
    fn flatten(&mut self, trace: &Trace, root: u32, inputs: usize) -> f64 {
        let mut constant = 0.0;
        self.pending.push((root, 1.0));
        while let Some((index, factor)) = self.pending.pop() {
            let node = &trace.nodes[index as usize];
            match node.operation {
                Operation::Sum(offset)
                    if index == root || self.is_absorbed(trace, index as usize, inputs) =>
                {
                    constant += if offset == 0.0 { 0.0 } else { factor * offset };
                    self.pending.extend(
                        part(&trace.operands, &node.operands)
                            .iter()
                            .map(|&(node, own)| (node, factor * own)),
                    );
                }
                _ => self.operands.push(Operand {
                    step: self.step_of[index as usize],
                    partial: ONES,
                    factor,
                }),
            }
        }
        constant
    }

    fn push_step(&mut self, operation: Operation, first_operand: u32, active_input: Option<u32>) {
        let (operands, first) = (
            first_operand..self.operands.len() as u32,
            self.dependencies.len() as u32,
        );
        let mut is_linear = matches!(operation, Operation::Sum(_));
        for operand in differentiated(operation, part(&self.operands, &operands)) {
            let step = &self.steps[operand.step as usize];
            is_linear &= step.tangents == Tangents::Constant;
            for dependency in part(&self.dependencies, &step.dependencies) {
                let slope = self.slopes[dependency.input as usize].get_or_insert_with(|| {
                    self.touched.push(dependency.input);
                    0.0
                });
                *slope += operand.factor * dependency.slope;
            }
        }
        self.touched.sort_unstable();
        let tangents = if is_linear || self.touched.is_empty() {
            Tangents::Constant
        } else {
            Tangents::Unneeded
        };
        let dependency = |input: u32| Dependency {
            input,
            slope: self.slopes[input as usize].take().unwrap_or_default(),
        };
        self.dependencies
            .extend(self.touched.drain(..).map(dependency));
        self.dependencies
            .extend(active_input.map(|input| Dependency { input, slope: 1.0 }));
        let dependencies = first..self.dependencies.len() as u32;
        self.steps.push(Step {
            operation,
            operands,
            dependencies,
            row: 0,
            tangents,
            weight: 0.0,
        });
    }

    /// Cuts wherever no later step uses an earlier one, and marks the tangents that are needed.
    fn segments(&mut self, inputs: usize) -> Vec<u32> {
        let (mut ends, mut earliest) = (Vec::new(), self.steps.len());
        for index in (inputs..self.steps.len()).rev() {
            if earliest > index {
                ends.push(index as u32 + 1);
            }
            let step = &mut self.steps[index];
            if step.operation == Operation::LogSumExp && step.tangents == Tangents::Unneeded {
                step.tangents = Tangents::From(0);
            }
            let is_flat = matches!(step.operation, Operation::Sum(_) | Operation::Select);
            let needs_tangents = !is_flat || matches!(step.tangents, Tangents::From(_));
            for operand in part(&self.operands, &step.operands.clone()) {
                let used = &mut self.steps[operand.step as usize];
                if needs_tangents && used.tangents == Tangents::Unneeded {
                    used.tangents = Tangents::From(0);
                }
                if operand.step as usize >= inputs {
                    earliest = earliest.min(operand.step as usize);
                }
            }
        }
        ends.reverse();
        ends
    }

    /// Returns the number of rows: the fixed ones, the Hessian's, the inputs' and a segment's.
    fn assign_rows(&mut self, ends: &[u32], inputs: usize, active: usize) -> Option<usize> {
        let mut next = FIRST_ROW as usize + pair_count(active);
        for step in &mut self.steps[..inputs] {
            step.row = next as u32;
            next += 2;
        }
        let (base, mut most, mut start) = (next, next, inputs);
        for &end in ends {
            next = base;
            for index in start..end as usize {
                let (row, operands) = (next as u32, self.steps[index].operands.clone());
                let operands = &mut self.operands[operands.start as usize..operands.end as usize];
                let own_rows = match self.steps[index].operation {
                    Operation::Sum(_) => 0,
                    Operation::Product => {
                        (operands[0].partial, operands[1].partial) = (
                            self.steps[operands[1].step as usize].row,
                            self.steps[operands[0].step as usize].row,
                        );
                        0
                    }
                    Operation::Unary(_) => {
                        operands[0].partial = row + 2;
                        2
                    }
                    Operation::Select => {
                        (operands[2].partial, operands[3].partial) = (row + 2, row + 3);
                        2
                    }
                    Operation::LogSumExp => {
                        operands
                            .iter_mut()
                            .zip(row + 2..)
                            .for_each(|(operand, own)| operand.partial = own);
                        operands.len()
                    }
                };
                next += 2 + own_rows;
                let step = &mut self.steps[index];
                step.row = row;
                if let Tangents::From(first) = &mut step.tangents {
                    *first = next as u32;
                    next += part(&self.dependencies, &step.dependencies)
                        .last()
                        .map_or(0, |last| last.input as usize + 1);
                }
                if next > MOST_ROWS {
                    return None;
                }
            }
            (most, start) = (most.max(next), end as usize);
        }
        Some(most)
    }
}

/// The operands in which an operation has derivatives: all but those that are only compared.
#[inline(always)]
pub(super) fn differentiated(operation: Operation, operands: &[Operand]) -> &[Operand] {
    let compared = match operation {
        Operation::Select => 2,
        Operation::Unary(Unary::Sign) => 1,
        _ => 0,
    };
    &operands[compared..]
}

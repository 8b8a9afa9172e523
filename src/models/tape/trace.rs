//! The record that arithmetic on [`Real`]s leaves on its thread.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

use super::logarithm::Split;
use super::{Operation, Real, part};

/// The most operations that one call of a closure may make.
pub(super) const MOST_OPERATIONS: usize = 1 << 24;

/// An operation as it was called. Sums have at most two operands, or are a dot product.
#[derive(Clone, Debug)]
pub(super) struct Node {
    pub operation: Operation,
    pub operands: Range<u32>,
}

#[derive(Debug, Default)]
pub(super) struct Trace {
    /// Tells this trace's numbers from those that a closure kept from another.
    id: u32,
    /// The inputs, then the operations.
    pub nodes: Vec<Node>,
    /// Each is a node and its factor.
    pub operands: Vec<(u32, f64)>,
    pub has_stranger: bool,
    /// The nodes whose logarithm has been taken.
    splits: HashMap<u32, Split>,
}

thread_local! {
    static CURRENT: RefCell<Trace> = RefCell::default();
    static TRACES: std::cell::Cell<u32> = const { std::cell::Cell::new(0) };
}

impl Trace {
    /// Calls `closure` on fresh inputs. Returns the node that holds its result.
    pub fn record(&mut self, inputs: usize, closure: impl FnOnce(&[Real]) -> Real) -> u32 {
        self.id = TRACES.get().checked_add(1).unwrap_or(1);
        TRACES.set(self.id);
        self.has_stranger = false;
        self.nodes.clear();
        self.operands.clear();
        self.splits.clear();
        let inputs: Vec<Real> = (0..inputs)
            .map(|_| self.push(Operation::Sum(0.0), []))
            .collect();
        // Swapping leaves an enclosing trace as it was.
        CURRENT.with_borrow_mut(|current| std::mem::swap(current, self));
        let result = closure(&inputs);
        CURRENT.with_borrow_mut(|current| std::mem::swap(current, self));
        self.sum([result]).node
    }

    fn push(
        &mut self,
        operation: Operation,
        operands: impl IntoIterator<Item = (u32, f64)>,
    ) -> Real {
        // Past the limit the trace will be refused, so it grows no more and the result is any input.
        if self.nodes.len() > MOST_OPERATIONS {
            return Real::of_node(self.id, 0);
        }
        let start = self.operands.len() as u32;
        self.operands.extend(operands);
        self.nodes.push(Node {
            operation,
            operands: start..self.operands.len() as u32,
        });
        Real::of_node(self.id, self.nodes.len() as u32 - 1)
    }

    fn sum(&mut self, terms: impl IntoIterator<Item = Real, IntoIter: Clone>) -> Real {
        let (terms, id) = (terms.into_iter(), self.id);
        self.has_stranger |= terms
            .clone()
            .any(|term| !term.is_constant() && term.trace != id);
        let constant = terms.clone().map(|term| term.offset).sum();
        self.push(
            Operation::Sum(constant),
            terms
                .filter(|term| !term.is_constant() && term.trace == id)
                .map(|term| (term.node, term.factor)),
        )
    }

    /// A node whose value is exactly this number's.
    fn node_of(&mut self, x: Real) -> u32 {
        if x.trace == self.id && x.factor == 1.0 && x.offset == 0.0 {
            x.node
        } else {
            self.sum([x]).node
        }
    }
}

pub(super) fn sum(terms: &[Real]) -> Real {
    CURRENT.with_borrow_mut(|trace| trace.sum(terms.iter().copied()))
}

/// The same number, as a node of this trace with no factor or offset.
pub(super) fn whole(x: Real) -> Real {
    CURRENT.with_borrow_mut(|trace| Real::of_node(trace.id, trace.node_of(x)))
}

/// The operation that made a [`whole`] number, and its first two operands with their factors.
pub(super) fn origin(x: Real) -> (Operation, [Option<(Real, f64)>; 2]) {
    CURRENT.with_borrow(|trace| {
        let node = &trace.nodes[x.node as usize];
        let mut operands = part(&trace.operands, &node.operands)
            .iter()
            .map(|&(node, factor)| (Real::of_node(trace.id, node), factor));
        (node.operation, [operands.next(), operands.next()])
    })
}

pub(super) fn split_of(x: Real) -> Option<Split> {
    CURRENT.with_borrow(|trace| trace.splits.get(&x.node).copied())
}

pub(super) fn keep_split(x: Real, split: Split) {
    CURRENT.with_borrow_mut(|trace| trace.splits.insert(x.node, split));
}

pub(super) fn apply<const N: usize>(operation: Operation, operands: [Real; N]) -> Real {
    CURRENT.with_borrow_mut(|trace| {
        let nodes = operands.map(|operand| (trace.node_of(operand), 1.0));
        trace.push(operation, nodes)
    })
}

pub(super) fn apply_to_all(operation: Operation, operands: &[Real]) -> Real {
    CURRENT.with_borrow_mut(|trace| {
        let nodes: Vec<_> = operands
            .iter()
            .map(|&operand| (trace.node_of(operand), 1.0))
            .collect();
        trace.push(operation, nodes)
    })
}

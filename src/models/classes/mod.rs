//! Latent classes: an exact sum of one kernel over several sets of coefficients.
//!
//! β holds each class's coefficients, then the log odds γ of each later class against class 1.

mod kernel;
mod posterior;
mod shares;
mod start;

use std::sync::Arc;

use super::declaration::Declaration;
use super::kernel::Kernel;
use super::mixing::too_many;
use crate::sml::{MAX_PARAMETERS, ParameterSpec};
use crate::{Error, Result};

/// How many classes there are, what their chances depend on, and how they are sought.
#[derive(Clone, Debug)]
pub(super) struct Membership {
    pub classes: usize,
    pub traits: Vec<String>,
    pub starts: usize,
    pub seed: u64,
}

impl Membership {
    /// The coefficients of all the classes, given those of one.
    pub fn declare(&self, each: Vec<Declaration>) -> Result<Vec<Declaration>> {
        let cause = match self.classes {
            1 if self.traits.is_empty() => return Ok(each),
            1 => "a membership model needs two or more",
            0 => "there must be at least one",
            _ if self.starts == 0 => "they need at least one start",
            count if count.saturating_mul(each.len()) > MAX_PARAMETERS => {
                return Err(too_many("the classes"));
            }
            _ => return Ok(self.replicate(&each)),
        };
        Err(Error::invalid("the classes", cause))
    }

    fn replicate(&self, each: &[Declaration]) -> Vec<Declaration> {
        let mut all = Vec::new();
        for class in 0..self.classes {
            for mut declaration in each.iter().cloned() {
                declaration.spec.name = format!("class{}.{}", class + 1, declaration.spec.name);
                declaration.block = declaration.block.map(|block| block * self.classes + class);
                all.push(declaration);
            }
        }
        all.extend((2..=self.classes).map(|class| Declaration {
            traits: self.traits.clone(),
            ..Declaration::fixed(ParameterSpec::new(format!("class{class}.share_logit"), 0.0))
        }));
        all
    }
}

#[derive(Clone, Debug)]
pub(super) struct Classes {
    inner: Arc<dyn Kernel>,
    /// The number of coefficients in a class.
    each: usize,
    membership: Membership,
}

impl Classes {
    pub fn new(inner: Arc<dyn Kernel>, each: usize, membership: &Membership) -> Self {
        Self {
            inner,
            each,
            membership: membership.clone(),
        }
    }

    pub fn count(&self) -> usize {
        self.membership.classes
    }

    /// The position in β of a later class's γ.
    #[inline(always)]
    fn logit(&self, class: usize) -> usize {
        self.count() * self.each + class - 1
    }

    pub fn each(&self) -> usize {
        self.each
    }

    /// Each class's log odds.
    pub fn log_odds(&self, beta: &[f64]) -> Vec<f64> {
        [&[0.0], &beta[self.logit(1)..]].concat()
    }
}

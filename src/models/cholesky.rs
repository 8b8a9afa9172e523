//! The standard deviations and correlations that a Cholesky factor in θ implies.

use crate::sml::Derived;

/// A row of L, from its first column to the diagonal.
pub(super) struct Row<'a> {
    pub theta: &'a [f64],
    /// Each element's position in θ, or none for an element that is fixed at 1.
    pub elements: Vec<Option<usize>>,
}

impl Row<'_> {
    pub fn deviation(&self, name: String) -> Derived {
        let (value, mut gradient) = (self.length(), vec![0.0; self.theta.len()]);
        for &p in self.elements.iter().flatten() {
            gradient[p] = match value {
                0.0 => f64::from(self.elements.last() == Some(&Some(p))),
                _ => self.theta[p] / value,
            };
        }
        Derived {
            name,
            value,
            gradient,
        }
    }

    pub fn correlation(&self, other: &Self, name: String) -> Derived {
        let scale = self.length() * other.length();
        let (value, mut gradient) = (self.dot(other) / scale, vec![0.0; self.theta.len()]);
        for (one, two) in [(self, other), (other, self)] {
            let variance = one.length().powi(2);
            for &p in one.elements.iter().flatten() {
                gradient[p] = -value * self.theta[p] / variance;
            }
            for (own, partner) in one.elements.iter().zip(two.values()) {
                if let &Some(p) = own {
                    gradient[p] += partner / scale;
                }
            }
        }
        Derived {
            name,
            value,
            gradient,
        }
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        self.elements
            .iter()
            .map(|element| element.map_or(1.0, |p| self.theta[p]))
    }

    fn dot(&self, other: &Self) -> f64 {
        self.values().zip(other.values()).map(|(a, b)| a * b).sum()
    }

    fn length(&self) -> f64 {
        self.dot(self).sqrt()
    }
}

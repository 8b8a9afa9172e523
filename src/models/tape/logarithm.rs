//! The logarithm of a product, as a sum of logarithms.
//!
//! Taken as written, a product of 600 probabilities has no finite Hessian, and a normal density
//! is zero 39 standard deviations out. Sums are not entered: a zero factor of one of their terms
//! has a derivative that its logarithm would lose.

use super::{Operation, Real, Unary, trace};

/// A number as ln |x| and ±1.
#[derive(Clone, Copy, Debug)]
pub(super) struct Split {
    size: Real,
    sign: Real,
}

/// What a node is, as far as its logarithm can use.
enum Form {
    Product(Real, Real),
    Recip(Real),
    Multiple(Real, f64),
    /// A function that is positive, and its argument.
    Positive(Unary, Real),
    Other,
}

impl Real {
    /// The natural logarithm.
    ///
    /// That of a product or ratio is taken factor by factor, and stays exact where `exp`,
    /// `logistic`, `normal_density`, `normal_cdf` or the product itself would underflow.
    #[must_use]
    pub fn ln(self) -> Self {
        if self.is_constant() {
            return self.apply(Unary::Ln);
        }
        let x = trace::whole(self);
        if let Form::Other = form(x) {
            return x.apply(Unary::Ln);
        }
        let Split { size, sign } = split(x);
        size + sign.apply(Unary::Ln)
    }
}

fn form(x: Real) -> Form {
    use Unary::{Exp, Logistic, NormalCdf, Recip};
    match trace::origin(x) {
        (Operation::Product, [Some((a, _)), Some((b, _))]) => Form::Product(a, b),
        (Operation::Unary(Recip), [Some((a, _)), _]) => Form::Recip(a),
        (Operation::Unary(function @ (Exp | Logistic | NormalCdf)), [Some((a, _)), _]) => {
            Form::Positive(function, a)
        }
        (Operation::Sum(0.0), [Some((a, factor)), None]) => Form::Multiple(a, factor),
        (Operation::Sum(1.0), [Some((p, -1.0)), None]) => match trace::origin(p) {
            (Operation::Unary(function @ (Logistic | NormalCdf)), [Some((a, _)), _]) => {
                Form::Positive(function, -a)
            }
            _ => Form::Other,
        },
        _ => Form::Other,
    }
}

/// Each node is split once and without recursion, as products may be long and share factors.
fn split(root: Real) -> Split {
    let mut pending = vec![root];
    while let Some(&x) = pending.last() {
        match trace::split_of(x).map_or_else(|| from_factors(x), Ok) {
            Ok(split) => {
                pending.pop();
                trace::keep_split(x, split);
            }
            Err(factor) => pending.push(factor),
        }
    }
    trace::split_of(root).expect("the root is split last")
}

/// Fails with a factor that must be split first.
fn from_factors(x: Real) -> Result<Split, Real> {
    let known = |factor| trace::split_of(factor).ok_or(factor);
    let (size, sign) = match form(x) {
        Form::Product(a, b) => {
            let (a, b) = (known(a)?, known(b)?);
            (a.size + b.size, a.sign * b.sign)
        }
        Form::Recip(a) => known(a).map(|a| (-a.size, a.sign))?,
        Form::Multiple(a, by) => {
            known(a).map(|a| (a.size + libm::log(by.abs()), a.sign * by.signum()))?
        }
        Form::Positive(Unary::Logistic, a) => (-(-a).softplus(), 1.0.into()),
        Form::Positive(Unary::NormalCdf, a) => (a.ln_normal_cdf(), 1.0.into()),
        Form::Positive(_, exponent) => (exponent, 1.0.into()),
        Form::Other => (x.apply(Unary::LnAbs), x.apply(Unary::Sign)),
    };
    Ok(Split { size, sign })
}

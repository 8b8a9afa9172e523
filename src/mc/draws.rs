//! The choice of a design and a number of draws.

use std::fmt;

/// The seed used wherever none is given.
pub const DEFAULT_SEED: u64 = 1;

/// How points are placed in the unit cube.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Design {
    PseudoRandom,
    Antithetic,
    LatinHypercube,
    Halton,
    Sobol,
}

/// How many points simulate an integral, and how they are placed.
///
/// A count must be from 1 to 2³². It is checked, with the dimension, when the draws are used.
///
/// # Examples
///
/// ```
/// use simlik::mc::Draws;
///
/// let draws = Draws::sobol(64).shared();
/// assert_eq!(draws.count(), 64);
/// assert_eq!(draws.to_string(), "64 scrambled Sobol draws, shared");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Draws {
    pub(crate) design: Design,
    count: usize,
    shared: bool,
    adapted: bool,
}

impl Draws {
    const fn new(design: Design, count: usize) -> Self {
        Self {
            design,
            count,
            shared: false,
            adapted: false,
        }
    }

    /// Independent points from the ChaCha8 generator, in up to 100,000 dimensions.
    pub const fn pseudo_random(count: usize) -> Self {
        Self::new(Design::PseudoRandom, count)
    }

    /// Independent pairs u and 1 − u, in up to 100,000 dimensions.
    ///
    /// `count` is the number of points, so it must be even. Pairs help a monotone integrand; for
    /// one that is symmetric about the centre they double the variance.
    pub const fn antithetic(count: usize) -> Self {
        Self::new(Design::Antithetic, count)
    }

    /// Points that put one value in each of `count` equal intervals of every coordinate, in up to
    /// 100,000 dimensions.
    pub const fn latin_hypercube(count: usize) -> Self {
        Self::new(Design::LatinHypercube, count)
    }

    /// The Halton sequence as discrete-choice software uses it, in up to 256 dimensions.
    ///
    /// The bases are the primes in order, the first 100 points are dropped, and each observation
    /// takes the next `count` points. These points do not depend on the seed. Errors are measured
    /// on copies under random shifts modulo 1, which do. Large bases are strongly correlated, so
    /// prefer [`sobol`](Self::sobol) beyond ten dimensions or so.
    pub const fn halton(count: usize) -> Self {
        Self::new(Design::Halton, count)
    }

    /// The Sobol sequence under a nested (Owen) scramble, in up to 21,201 dimensions.
    ///
    /// The direction numbers are Joe and Kuo's. Any count is unbiased, but only a power of two is
    /// fully balanced, and it often beats a somewhat larger count.
    pub const fn sobol(count: usize) -> Self {
        Self::new(Design::Sobol, count)
    }

    /// Gives every observation the same points, rather than its own.
    ///
    /// The simulation errors of the observations then do not average out.
    #[must_use]
    pub const fn shared(self) -> Self {
        Self {
            shared: true,
            ..self
        }
    }

    /// Moves and scales each observation's normal variables to where its likelihood lies, and
    /// weights them to match. On a long panel this is worth many times the draws.
    #[must_use]
    pub const fn adapted(self) -> Self {
        Self {
            adapted: true,
            ..self
        }
    }

    /// The number of points.
    pub const fn count(&self) -> usize {
        self.count
    }

    pub(crate) fn is_adapted(&self) -> bool {
        self.adapted
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.shared
    }

    pub(crate) fn with_count(self, count: usize) -> Self {
        Self { count, ..self }
    }

    /// Whether replicate 0 is random like the others.
    pub(crate) fn is_randomised(&self) -> bool {
        self.design != Design::Halton
    }

    /// How many consecutive points are independent of all others, or `None` if only whole sets are.
    pub(crate) fn replicate_size(&self) -> Option<usize> {
        match self.design {
            Design::PseudoRandom => Some(1),
            Design::Antithetic => Some(2),
            Design::LatinHypercube | Design::Halton | Design::Sobol => None,
        }
    }
}

impl fmt::Display for Draws {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.design {
            Design::PseudoRandom => "pseudo-random",
            Design::Antithetic => "antithetic",
            Design::LatinHypercube => "Latin hypercube",
            Design::Halton => "Halton",
            Design::Sobol => "scrambled Sobol",
        };
        let plural = if self.count == 1 { "" } else { "s" };
        let shared = if self.shared { ", shared" } else { "" };
        let adapted = if self.adapted { ", adapted" } else { "" };
        write!(f, "{} {name} draw{plural}{shared}{adapted}", self.count)
    }
}

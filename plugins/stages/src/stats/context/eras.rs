//! How much each stretch of the input counts: recent ones more, and each by chance in one sample.
//!
//! Reference: the Bayesian bootstrap (Rubin, 1981, doi:10.1214/aos/1176345338), over stretches of time.

use skx_core::Seed;

/// The input is cut into this many eras of equal length. Fewer differ too little, and more even out within a sample.
const ERAS: usize = 16;
/// A sample draws new weights after this share of the input's length.
const LASTS: f64 = 0.25;
/// An era's weight is an exponential to this power. At 1 the samples would differ only by what is unknown about the
/// past. They must also differ as one stretch of the future will from another.
const MAX_POWER: f64 = 2.5;
/// With fewer changes than this the power is less, since eras then differ by chance, which the draws have already.
const CHANGES_FOR_MAX_POWER: f64 = 600.0;

/// That of a moment which is this far through its trace, from 0 to 1.
pub fn era_of(progress: f64) -> u8 {
    (progress * ERAS as f64).min(ERAS as f64 - 1.0) as u8
}

/// All workloads of a sample share them, so their surprises add up.
#[derive(Clone, Copy)]
pub struct Eras {
    pub seed: Seed,
    lasts: i64,
    power: f64,
    /// How many times the weight halves from the last era back to the first.
    halvings: f64,
}

/// The chance that an example of each era is accepted, up to a time.
#[derive(Clone, Copy)]
pub struct EraChances {
    pub chances: [f64; ERAS],
    pub until: i64,
}

impl Eras {
    /// With no `changes`, nothing is left to chance.
    pub fn new(input_duration: i64, changes: usize, halvings: f64) -> Self {
        let power = MAX_POWER * (changes as f64 / CHANGES_FOR_MAX_POWER).min(1.0);
        Self { seed: Seed(0), lasts: ((input_duration as f64 * LASTS) as i64).max(1), power, halvings }
    }

    /// In a walk that began at `start`.
    pub fn at(&self, start: i64, time: i64) -> EraChances {
        let stretch = (time - start) / self.lasts;
        let mut stream = self.seed.derive("eras", stretch as usize).stream();
        let recency = |era: usize| (self.halvings * ((era + 1) as f64 / ERAS as f64 - 1.0)).exp2();
        let weights: [f64; ERAS] = std::array::from_fn(|era| recency(era) * stream.exponential().powf(self.power));
        let most = weights.into_iter().fold(f64::MIN_POSITIVE, f64::max);
        EraChances { chances: weights.map(|weight| weight / most), until: start + (stretch + 1) * self.lasts }
    }
}

impl EraChances {
    pub fn of(&self, era: u8) -> f64 {
        self.chances[usize::from(era) % ERAS]
    }
}

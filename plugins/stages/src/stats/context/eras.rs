//! Makes samples differ as the stretches of the input do, for workloads whose load does not say how.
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

/// How much each era counts in one sample. All workloads share it, so their surprises add up.
#[derive(Clone, Copy)]
pub struct Eras {
    seed: Seed,
    start: i64,
    lasts: i64,
    power: f64,
}

/// The chance that an example of each era is accepted, up to a time.
#[derive(Clone, Copy)]
pub struct EraChances {
    chances: [f64; ERAS],
    pub until: i64,
}

impl Eras {
    pub fn new(seed: Seed, start: i64, input_duration: i64, input_changes: usize) -> Self {
        let power = MAX_POWER * (input_changes as f64 / CHANGES_FOR_MAX_POWER).min(1.0);
        Self { seed, start, lasts: ((input_duration as f64 * LASTS) as i64).max(1), power }
    }

    pub fn at(&self, time: i64) -> EraChances {
        let stretch = (time - self.start) / self.lasts;
        let mut stream = self.seed.derive("eras", stretch as usize).stream();
        let weights: [f64; ERAS] = std::array::from_fn(|_| stream.exponential().powf(self.power));
        let most = weights.into_iter().fold(f64::MIN_POSITIVE, f64::max);
        EraChances { chances: weights.map(|weight| weight / most), until: self.start + (stretch + 1) * self.lasts }
    }
}

impl EraChances {
    /// For an example that is this far through its trace, from 0 to 1.
    pub fn of(&self, progress: f32) -> f64 {
        self.chances[((progress * ERAS as f32) as usize).min(ERAS - 1)]
    }
}

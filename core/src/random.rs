//! Seeds and random streams. The draws are written here so that no library update can change an output.

use rand_core::RngCore;
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Serialize};

/// What SplitMix64 adds to its state at each step.
const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// The root of a tree of independent random streams.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seed(pub u64);

impl Seed {
    /// The seed of one part of the work, such as `("scope", 3)`. It does not depend on what else was derived.
    #[must_use]
    pub fn derive(self, label: &str, index: usize) -> Self {
        let labelled = label.bytes().fold(scramble(self.0), |hash, byte| scramble(hash ^ u64::from(byte)));
        Self(scramble(scramble(labelled) ^ index as u64))
    }

    /// The number at one place of an endless list of independent ones, each uniform in [0, 1). Unlike a stream, the list
    /// can be read in any order, and by several readers.
    #[inline]
    pub fn uniform_at(self, place: i64) -> f64 {
        let bits = scramble(self.0.wrapping_add((place as u64).wrapping_mul(GOLDEN_RATIO)));
        (bits >> 11) as f64 / (1u64 << 53) as f64
    }

    /// The stream of this seed.
    pub fn stream(self) -> Stream {
        let high = scramble(self.0);
        Stream(Pcg64Mcg::new(u128::from(high) << 64 | u128::from(scramble(high))))
    }
}

/// SplitMix64's step: a bijection in which every input bit reaches every output bit.
#[inline]
pub(crate) fn scramble(value: u64) -> u64 {
    let mut bits = value.wrapping_add(GOLDEN_RATIO);
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// A PCG stream of random numbers.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stream(Pcg64Mcg);

impl Stream {
    /// 64 random bits.
    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// Uniform in [0, 1).
    #[inline]
    pub fn uniform(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Uniform in `0..bound`.
    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.0.next_u64()) * bound as u128) >> 64) as usize
    }

    /// Exponential with mean 1.
    #[inline]
    pub fn exponential(&mut self) -> f64 {
        -(1.0 - self.uniform()).ln()
    }

    /// Normal with mean 0 and variance 1.
    pub fn normal(&mut self) -> f64 {
        (2.0 * self.exponential()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }

    /// An index drawn in proportion to `weights`, or `None` if none is positive.
    pub fn choose(&mut self, weights: impl Iterator<Item = f64> + Clone) -> Option<usize> {
        let mut remaining = self.uniform() * weights.clone().sum::<f64>();
        let mut chosen = None;
        for (index, weight) in weights.enumerate().filter(|(_, weight)| *weight > 0.0) {
            chosen = Some(index);
            remaining -= weight;
            if remaining < 0.0 {
                break;
            }
        }
        chosen
    }

    /// Puts `items` in a uniformly random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn derived_seeds_differ() {
        let mut seen = HashSet::new();
        for root in 0..30 {
            for label in ["scope", "sample", "walk"] {
                assert!((0..30).all(|index| seen.insert(Seed(root).derive(label, index).0)));
            }
        }
    }

    #[test]
    fn draws_have_their_moments() {
        let mut stream = Seed(1).stream();
        let mut mean = |draw: fn(&mut Stream) -> f64| (0..100_000).map(|_| draw(&mut stream)).sum::<f64>() / 1e5;
        assert!((mean(Stream::uniform) - 0.5).abs() < 0.01);
        assert!((mean(Stream::exponential) - 1.0).abs() < 0.02);
        assert!(mean(Stream::normal).abs() < 0.02);
        assert!((mean(|stream| stream.normal().powi(2)) - 1.0).abs() < 0.03);
        assert!((mean(|stream| stream.choose([1.0, 0.0, 3.0].into_iter()).unwrap() as f64) - 1.5).abs() < 0.02);
    }
}

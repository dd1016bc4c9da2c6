//! DQN (Mnih et al., 2015) over afterstates: a move's Q is its reward plus the discounted value of what it leaves.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::{Seed, Stream};

use super::network::{Fitting, Network};

/// Positions in one step of descent. More give a steadier gradient, and cost time in proportion.
const BATCH: usize = 64;
/// As in the DQN paper.
const MOVES_PER_UPDATE: usize = 4;
/// The latest positions that are kept: about two thirds of those that a default training plays.
const MEMORY: usize = 8192;
/// Values travel one move for each new target network, and 3,000 updates make 150 of them.
const UPDATES_PER_TARGET: u32 = 20;
/// Three times Adam's usual rate, since it falls to 0 in a straight line.
const FIRST_RATE: f64 = 3e-3;
/// The share of random moves never falls below this, so that poor positions stay in the memory.
const LAST_EXPLORATION: f64 = 0.02;
/// A target is the best of only this many moves: those that looked best when they were offered.
const MOVES_REMEMBERED: usize = 4;

/// How many steps of gradient descent training takes: from 1 to ten million.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "i64")]
pub(crate) struct Updates(u32);

impl Default for Updates {
    fn default() -> Self {
        Self(3000)
    }
}

impl TryFrom<i64> for Updates {
    type Error = String;

    fn try_from(count: i64) -> Result<Self, String> {
        if (1..=10_000_000).contains(&count) {
            Ok(Self(count as u32))
        } else {
            Err(format!("{count} is not from 1 to 10000000"))
        }
    }
}

/// A move that is on offer.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Choice<const N: usize> {
    pub reward: f32,
    pub discount: f32,
    /// Of the position that it leaves.
    pub features: [f32; N],
}

impl<const N: usize> Choice<N> {
    pub fn q(&self, network: &Network) -> f32 {
        self.reward + self.discount * network.value(&self.features)
    }
}

/// A game in which chance offers moves, and the player takes one.
pub(crate) trait Game<const N: usize> {
    fn restart(&mut self, stream: &mut Stream);

    /// The next moves. With none, the game is over and nothing more is won.
    fn offer(&mut self, stream: &mut Stream) -> Vec<Choice<N>>;

    /// Makes a move of the last offer. Gives whether to play on; a game that is left keeps its value.
    fn take(&mut self, choice: usize, stream: &mut Stream) -> bool;
}

/// A position, and the best moves that were offered next.
type Experience<const N: usize> = ([f32; N], Vec<Choice<N>>);

/// The indices of the best moves, best first.
fn ranked<const N: usize>(choices: &[Choice<N>], network: &Network) -> Vec<usize> {
    let values: Vec<f32> = choices.iter().map(|choice| choice.q(network)).collect();
    let mut order: Vec<usize> = (0..choices.len()).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order.truncate(MOVES_REMEMBERED);
    order
}

/// Plays with a falling share of random moves, and fits remembered positions to the targets of an older network.
pub(crate) fn train<const N: usize>(game: &mut impl Game<N>, Updates(updates): Updates, seed: Seed) -> Network {
    let stream = &mut seed.derive("training", 0).stream();
    let mut target = Network::new(N, stream);
    let mut fitting = Fitting::new(&target);
    let (mut memory, mut moves): (Vec<Experience<N>>, usize) = (Vec::new(), 0);
    let (mut offered, mut best) = (Vec::new(), Vec::new());
    for update in 0..updates {
        let done = f64::from(update) / f64::from(updates);
        let exploration = (1.0 - 2.5 * done).max(LAST_EXPLORATION);
        for _ in 0..if update == 0 { 8 * BATCH } else { MOVES_PER_UPDATE } {
            if offered.is_empty() {
                game.restart(stream);
                offered = game.offer(stream);
                best = ranked(&offered, &target);
            }
            let Some(&greedy) = best.first() else { continue };
            let chosen = if stream.uniform() < exploration { stream.below(offered.len()) } else { greedy };
            let (left, plays_on) = (offered[chosen].features, game.take(chosen, stream));
            offered = game.offer(stream);
            best = ranked(&offered, &target);
            let experience = (left, best.iter().map(|&index| offered[index]).collect());
            match memory.get_mut(moves % MEMORY) {
                Some(oldest) => *oldest = experience,
                None => memory.push(experience),
            }
            moves += 1;
            if !plays_on {
                offered.clear();
            }
        }
        let (mut features, mut targets) = (Vec::new(), Vec::new());
        for (position, next) in (0..BATCH).filter_map(|_| memory.get(stream.below(memory.len()))) {
            features.extend(position);
            targets.push(next.iter().map(|choice| choice.q(&target)).reduce(f32::max).unwrap_or(0.0));
        }
        if !targets.is_empty() {
            fitting.step(&features, &targets, FIRST_RATE * (1.0 - done));
        }
        if update % UPDATES_PER_TARGET == 0 {
            target = fitting.network();
        }
    }
    fitting.network()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In each of three rooms, take 0.3 and stop, or walk on. The way out of the last room pays 1.
    struct Corridor(usize);

    fn room(index: usize) -> [f32; 4] {
        std::array::from_fn(|place| f32::from(place == index))
    }

    impl Game<4> for Corridor {
        fn restart(&mut self, _: &mut Stream) {
            self.0 = 0;
        }

        fn offer(&mut self, _: &mut Stream) -> Vec<Choice<4>> {
            let onward = Choice { reward: f32::from(self.0 == 2), discount: 0.9, features: room(self.0 + 1) };
            if self.0 == 3 {
                Vec::new()
            } else {
                vec![Choice { reward: 0.3, discount: 0.9, features: room(3) }, onward]
            }
        }

        fn take(&mut self, choice: usize, _: &mut Stream) -> bool {
            self.0 = if choice == 0 { 3 } else { self.0 + 1 };
            true
        }
    }

    #[test]
    fn the_values_are_those_of_value_iteration() {
        let network = train(&mut Corridor(0), Updates(400), Seed(1));
        for (index, value) in [(1, 0.9), (2, 1.0), (3, 0.0)] {
            assert!(
                (network.value(&room(index)) - value).abs() < 0.02,
                "room {index}: {}",
                network.value(&room(index))
            );
        }
        assert_eq!(train(&mut Corridor(0), Updates(400), Seed(1)), network);
    }
}

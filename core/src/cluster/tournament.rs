//! Finds the highest of many scores that change one at a time, without reading them all.

/// Carrying one score up the tree takes about as long as this many matches of a whole round, which has no branch.
const MATCHES_A_CLIMB: usize = 16;

/// A tournament tree: place `p` holds the higher of places `2p` and `2p + 1`, and the second half holds the scores.
/// NaN loses to any number.
#[derive(Default)]
pub(super) struct Tournament(Vec<f64>);

impl Tournament {
    pub fn new(scores: impl ExactSizeIterator<Item = f64>) -> Self {
        let half = scores.len().next_power_of_two();
        let mut places = vec![f64::NAN; 2 * half];
        places[half..].iter_mut().zip(scores).for_each(|(place, score)| *place = score);
        let mut tournament = Self(places);
        tournament.play_all();
        tournament
    }

    fn play_all(&mut self) {
        let mut first = self.0.len() / 2;
        while first > 1 {
            let (winners, players) = self.0.split_at_mut(first);
            first /= 2;
            winners[first..].iter_mut().zip(players.as_chunks().0).for_each(|(winner, [a, b])| *winner = a.max(*b));
        }
    }

    /// Sets each index to its score. There are `at_most` of them.
    pub fn set_all(&mut self, scores: impl Iterator<Item = (usize, f64)>, at_most: usize) {
        let half = self.0.len() / 2;
        if MATCHES_A_CLIMB * at_most < half {
            return scores.for_each(|(index, score)| self.set(index, score));
        }
        scores.for_each(|(index, score)| self.0[half + index] = score);
        self.play_all();
    }

    #[inline]
    fn set(&mut self, index: usize, score: f64) {
        let (mut place, mut highest) = (self.0.len() / 2 + index, score);
        while place > 0 && self.0[place].to_bits() != highest.to_bits() {
            self.0[place] = highest;
            highest = highest.max(self.0[place ^ 1]);
            place /= 2;
        }
    }

    /// The first of the highest that take part, or 0 if none of those is a number.
    pub fn winner_among(&self, takes_part: impl Fn(usize) -> bool) -> usize {
        let (half, mut place) = (self.0.len() / 2, 1);
        if half == 0 || self.0[place].is_nan() {
            return 0;
        }
        while place < half {
            place = if self.0[2 * place] == self.0[place] { 2 * place } else { 2 * place + 1 };
        }
        if takes_part(place - half) {
            return place - half;
        }
        let others = self.0[half..].iter().enumerate().filter(|(index, score)| !score.is_nan() && takes_part(*index));
        others.reduce(|best, other| if other.1 > best.1 { other } else { best }).map_or(0, |(index, _)| index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Seed;

    #[test]
    fn the_winner_is_that_of_a_scan() {
        let (mut stream, values) = (Seed(1).stream(), [f64::NAN, f64::NAN, f64::NEG_INFINITY, -0.0, 0.0, 1.0]);
        for count in 1..40 {
            let mut scores: Vec<f64> = (0..count).map(|_| values[stream.below(values.len())]).collect();
            let mut tournament = Tournament::new(scores.iter().copied());
            for _ in 0..500 {
                let from = stream.below(2) * stream.below(count);
                let highest = scores[from..].iter().copied().fold(f64::NEG_INFINITY, f64::max);
                let first = (from..count).find(|&index| scores[index] == highest).unwrap_or(0);
                assert_eq!(tournament.winner_among(|index| index >= from), first);
                let index = stream.below(count);
                scores[index] = values[stream.below(values.len())];
                tournament.set_all([(index, scores[index])].into_iter(), 1 + stream.below(2));
            }
        }
    }
}

//! Draws a state's exit in constant time, by Walker's alias method.
//!
//! A row's table is made at the walk's first visit, so a short walk on a huge graph pays only for what it touches.

use skx_core::{Chain, Node, Stream};

const WHOLE: u64 = 1 << 53;

/// An equal share of a row's probability, split between two exits.
#[derive(Clone, Copy)]
struct Slot {
    /// The share of the first, out of [`WHOLE`].
    threshold: u64,
    targets: [Node; 2],
    mean_waits: [f64; 2],
}

#[derive(Clone, Copy)]
pub struct SelfLoop {
    /// Minus the logarithm of its probability.
    pub rate: f64,
    pub mean_wait: f64,
}

pub struct AliasRows<'a> {
    chain: &'a Chain,
    /// For each state: where its slots begin, how many there are, and one more than its index in `loops`. All are 0
    /// before the first visit, so the system hands out this memory only as it is touched.
    places: Vec<[u32; 3]>,
    slots: Vec<Slot>,
    loops: Vec<SelfLoop>,
}

impl<'a> AliasRows<'a> {
    pub fn new(chain: &'a Chain) -> Self {
        Self { chain, places: vec![[0; 3]; chain.len()], slots: Vec::new(), loops: Vec::new() }
    }

    /// The target and mean wait of an exit, and the state's self-loop. `None` if it has no exit.
    #[inline(always)]
    pub fn draw(&mut self, node: Node, stream: &mut Stream) -> Option<(Node, f64, Option<SelfLoop>)> {
        let [start, count, self_loop] = match self.places[node as usize] {
            [_, 0, _] => self.tabulate(node)?,
            place => place,
        };
        // The whole part picks the slot, and the rest picks within it.
        let point = u128::from(stream.bits()) * u128::from(count);
        let slot = &self.slots[start as usize + (point >> 64) as usize];
        let side = usize::from(point as u64 >> 11 >= slot.threshold);
        Some((slot.targets[side], slot.mean_waits[side], self.loops.get((self_loop as usize).wrapping_sub(1)).copied()))
    }

    #[cold]
    fn tabulate(&mut self, node: Node) -> Option<[u32; 3]> {
        let (row, start) = (self.chain.row(node), self.slots.len());
        let exits = row.iter().filter(|edge| edge.target != node);
        let (count, total) = (exits.clone().count(), exits.clone().map(|edge| edge.probability).sum::<f64>());
        if count == 0 {
            return None;
        }
        let mut shares: Vec<f64> = exits.clone().map(|edge| edge.probability / total * count as f64).collect();
        self.slots.extend(exits.map(|edge| Slot {
            threshold: WHOLE,
            targets: [edge.target; 2],
            mean_waits: [edge.mean_wait; 2],
        }));
        let slots = &mut self.slots[start..];
        let (mut short, mut long): (Vec<usize>, Vec<usize>) = (0..count).partition(|&slot| shares[slot] < 1.0);
        while let (Some(taker), Some(&giver)) = (short.pop(), long.last()) {
            (slots[taker].targets[1], slots[taker].mean_waits[1]) =
                (slots[giver].targets[0], slots[giver].mean_waits[0]);
            slots[taker].threshold = (shares[taker] * WHOLE as f64) as u64;
            shares[giver] -= 1.0 - shares[taker];
            short.extend(long.pop_if(|giver| shares[*giver] < 1.0));
        }
        let self_loop = row.iter().find(|edge| edge.target == node).map_or(0, |edge| {
            self.loops.push(SelfLoop { rate: (total / edge.probability).ln_1p(), mean_wait: edge.mean_wait });
            self.loops.len()
        });
        self.places[node as usize] = [start, count, self_loop].map(|number| number as u32);
        Some(self.places[node as usize])
    }
}

#[cfg(test)]
mod tests {
    use skx_core::{Edge, Seed};

    use super::*;

    #[test]
    fn the_slots_add_up_to_each_exit_s_probability() {
        let mut stream = Seed(1).stream();
        for exits in 1..60 {
            let mut chain = Chain::new(vec![0]);
            let edge = |target: Node| Edge {
                target,
                probability: stream.exponential().powi(4),
                mean_wait: f64::from(target) + 1.0,
            };
            chain.push_row(&mut (0..=exits).map(edge).collect::<Vec<_>>());
            let (mut rows, mut shares) = (AliasRows::new(&chain), vec![0.0; exits as usize + 1]);
            let (target, mean_wait, self_loop) = rows.draw(0, &mut stream).unwrap();
            let staying = chain.row(0)[0].probability;
            assert!(
                target > 0
                    && mean_wait == f64::from(target) + 1.0
                    && (self_loop.unwrap().rate + staying.ln()).abs() < 1e-9
            );
            for slot in &rows.slots {
                let first = slot.threshold as f64 / WHOLE as f64;
                shares[slot.targets[0] as usize] += first / f64::from(exits);
                shares[slot.targets[1] as usize] += (1.0 - first) / f64::from(exits);
            }
            assert!(
                chain.row(0)[1..]
                    .iter()
                    .all(|edge| (shares[edge.target as usize] * (1.0 - staying) - edge.probability).abs() < 1e-12)
            );
        }
    }
}

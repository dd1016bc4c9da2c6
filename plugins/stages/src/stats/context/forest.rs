//! Extremely randomised trees that sort examples into leaves of like context. A draw is one example of a leaf.

use std::ops::Range;

use rayon::prelude::*;
use skx_core::{ObjectId, Seed, Stream};

use super::memory::Features;

/// The answers about an outcome that splits are judged by. Each has its own range of class numbers.
pub type Labels = [u8; 3];
/// The first answer is what happened. The others, its size and its wait, are this if nothing did.
pub const NO_ANSWER: u8 = 31;
pub const ANSWER_CLASSES: [Range<usize>; 3] = [0..8, 8..20, 20..31];

#[derive(Debug, Clone)]
pub struct Growth {
    pub trees: usize,
    pub min_leaf: usize,
    /// The log-likelihood that a split must gain.
    pub min_gain: f64,
    /// The splits that are tried at each node.
    pub tries: usize,
    /// The features that splits may use, each with what a split on it must gain on top of that.
    pub features: Vec<(usize, f64)>,
}

/// The examples, by column.
pub struct Training {
    /// One list for each feature.
    pub columns: Vec<Vec<f32>>,
    pub labels: Vec<Labels>,
    pub weights: Vec<f64>,
    pub owners: Vec<Option<ObjectId>>,
}

/// How a draw backs off from a workload to its like, and then to the pool.
#[derive(Debug, Clone, Copy)]
pub struct BackOff {
    /// The extra weight of a workload's own examples.
    pub own: f64,
    /// A node of n examples passes the draw to its parent with probability `parent` / (n + `parent`).
    pub parent: f64,
}

#[derive(Debug, Clone, Copy, Default)]
struct TreeNode {
    /// Its examples, as a range of the tree's order.
    start: u32,
    end: u32,
    parent: u32,
    /// The first of its two children, or 0 for a leaf.
    children: u32,
    feature: u32,
    threshold: f32,
}

/// Weights in a row, from which any stretch can be drawn.
#[derive(Clone)]
struct Sums(Vec<f64>);

impl Sums {
    fn push(&mut self, weight: f64) {
        self.0.push(self.0[self.0.len() - 1] + weight);
    }

    fn total(&self, stretch: &Range<usize>) -> f64 {
        self.0[stretch.end] - self.0[stretch.start]
    }

    fn draw(&self, stretch: Range<usize>, stream: &mut Stream) -> Option<usize> {
        let point = self.0[stretch.start] + stream.uniform() * self.total(&stretch);
        Some(stretch.start + self.0[stretch].partition_point(|&sum| sum <= point).checked_sub(1)?)
    }
}

struct Tree {
    nodes: Vec<TreeNode>,
    order: Vec<u32>,
    sums: Sums,
    /// For each workload, the places of its examples in the order, and their weights.
    own: Vec<(Vec<u32>, Sums)>,
}

pub struct Forest {
    trees: Vec<Tree>,
}

impl Forest {
    pub fn grow(training: &Training, growth: &Growth) -> Self {
        // The seed is fixed, so that the model depends on the input alone.
        let tree = |index: usize| Tree::grow(training, growth, Seed(0).derive("tree", index).stream());
        Self { trees: (0..growth.trees).into_par_iter().map(tree).collect() }
    }

    /// An example like `features`. Each tree has the same weight in all, and the examples of `owner` get more.
    pub fn draw(&self, features: &Features, owner: ObjectId, back_off: BackOff, stream: &mut Stream) -> Option<usize> {
        let (mut total, mut chosen) = (self.trees.len() as f64, None);
        for tree in self.trees.iter().filter(|_| back_off.own > 0.0) {
            let Some((places, sums)) = tree.own.get(owner.index()) else { break };
            let all = tree.examples_like(features, back_off.parent, stream);
            let [start, end] =
                [all.start, all.end].map(|bound| places.partition_point(|&place| (place as usize) < bound));
            let weight = if start < end {
                back_off.own * sums.total(&(start..end)) / tree.sums.total(&all).max(f64::MIN_POSITIVE)
            } else {
                continue;
            };
            total += weight;
            if stream.uniform() * total < weight {
                chosen = sums.draw(start..end, stream).map(|own| tree.order[places[own] as usize] as usize);
            }
        }
        chosen.or_else(|| {
            let tree = &self.trees[stream.below(self.trees.len())];
            tree.sums
                .draw(tree.examples_like(features, back_off.parent, stream), stream)
                .map(|place| tree.order[place] as usize)
        })
    }
}

type Counts = [u32; 32];

fn log_likelihood(counts: &Counts) -> f64 {
    let term = |count: u32| if count > 1 { f64::from(count) * f64::from(count).ln() } else { 0.0 };
    ANSWER_CLASSES
        .into_iter()
        .map(|classes| {
            counts[classes.clone()].iter().map(|&count| term(count)).sum::<f64>() - term(counts[classes].iter().sum())
        })
        .sum()
}

/// Counts the examples for which `is_counted` holds. Those in which nothing happened all have class 0.
fn count(changed: &[u32], still: &[u32], labels: &[Labels], is_counted: impl Fn(u32) -> bool) -> Counts {
    let mut counts = Counts::default();
    counts[0] = still.iter().map(|&example| u32::from(is_counted(example))).sum();
    for &example in changed {
        let counted = u32::from(is_counted(example));
        labels[example as usize].iter().for_each(|&class| counts[usize::from(class % 32)] += counted);
    }
    counts
}

impl Tree {
    /// The examples of the leaf that `features` fall into, or now and then of a node above it.
    fn examples_like(&self, features: &Features, back_off: f64, stream: &mut Stream) -> Range<usize> {
        let mut node = &self.nodes[0];
        while node.children != 0 {
            node = &self.nodes[node.children as usize + usize::from(features[node.feature as usize] > node.threshold)];
        }
        let is_root = |node: &TreeNode| (node.end - node.start) as usize == self.order.len();
        while !is_root(node) && stream.uniform() * (f64::from(node.end - node.start) + back_off) < back_off {
            node = &self.nodes[node.parent as usize];
        }
        node.start as usize..node.end as usize
    }

    fn grow(training: &Training, growth: &Growth, mut stream: Stream) -> Self {
        let Training { columns, labels, weights, owners } = training;
        let is_still = |example: &u32| labels[*example as usize][0] == 0;
        // In each node the examples with a change come first.
        let mut order: Vec<u32> = (0..labels.len() as u32).collect();
        order.sort_by_key(is_still);
        let mut nodes = vec![TreeNode { end: order.len() as u32, ..TreeNode::default() }];
        let mut next = 0;
        while let Some(&TreeNode { start, end, .. }) = nodes.get(next) {
            let examples = &mut order[start as usize..end as usize];
            let (changed, still) = examples.split_at(examples.partition_point(|example| !is_still(example)));
            if let Some((feature, threshold)) = best_split(columns, labels, changed, still, growth, &mut stream) {
                let (lower, upper): (Vec<u32>, Vec<u32>) =
                    examples.iter().partition(|&&example| columns[feature][example as usize] <= threshold);
                examples[..lower.len()].copy_from_slice(&lower);
                examples[lower.len()..].copy_from_slice(&upper);
                let (middle, parent) = (start + lower.len() as u32, next as u32);
                nodes[next] =
                    TreeNode { children: nodes.len() as u32, feature: feature as u32, threshold, ..nodes[next] };
                nodes.extend([(start, middle), (middle, end)].map(|(start, end)| TreeNode {
                    start,
                    end,
                    parent,
                    ..TreeNode::default()
                }));
            }
            next += 1;
        }
        let mut sums = Sums(vec![0.0]);
        let mut own =
            vec![(Vec::new(), sums.clone()); owners.iter().flatten().max().map_or(0, |last| last.index() + 1)];
        for (&example, place) in order.iter().zip(0..) {
            sums.push(weights[example as usize]);
            if let Some(owner) = owners[example as usize] {
                own[owner.index()].0.push(place);
                own[owner.index()].1.push(weights[example as usize]);
            }
        }
        Self { nodes, order, sums, own }
    }
}

fn best_split(
    columns: &[Vec<f32>],
    labels: &[Labels],
    changed: &[u32],
    still: &[u32],
    growth: &Growth,
    stream: &mut Stream,
) -> Option<(usize, f32)> {
    let total = changed.len() + still.len();
    if changed.is_empty() || total < 2 * growth.min_leaf {
        return None;
    }
    let all = count(changed, still, labels, |_| true);
    let (mut best, mut best_score) = (None, log_likelihood(&all) + growth.min_gain);
    for _ in 0..growth.tries {
        let (feature, penalty) = *growth.features.get(stream.below(growth.features.len()))?;
        let (column, from) =
            (&columns[feature], if still.is_empty() || stream.below(2) == 0 { changed } else { still });
        let value = column[from[stream.below(from.len())] as usize];
        let threshold = if stream.below(2) == 0 { value } else { value.next_down() };
        let lower = count(changed, still, labels, |example| column[example as usize] <= threshold);
        let size = lower[ANSWER_CLASSES[0].clone()].iter().sum::<u32>() as usize;
        if size.min(total - size) >= growth.min_leaf {
            let score = -penalty
                + log_likelihood(&lower)
                + log_likelihood(&std::array::from_fn(|class| all[class] - lower[class]));
            if score > best_score {
                (best, best_score) = (Some((feature, threshold)), score);
            }
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::super::memory::FEATURES;
    use super::*;

    /// Feature 0 tells examples 0-3, which change, from 4-7, which do not. The even ones are workload 0's.
    #[test]
    fn draws_have_the_probabilities_worked_out_by_hand() {
        let training = Training {
            columns: vec![(0..8).map(|example| f32::from(example >= 4)).collect()],
            labels: (0..8).map(|example| if example < 4 { [1, 8, 20] } else { [0, NO_ANSWER, NO_ANSWER] }).collect(),
            weights: vec![1.0, 2.0, 3.0, 4.0, 1.0, 1.0, 1.0, 7.0],
            owners: (0..8).map(|example| Some(ObjectId(example % 2))).collect(),
        };
        let forest = Forest::grow(
            &training,
            &Growth { trees: 3, min_leaf: 1, min_gain: 1.0, tries: 50, features: vec![(0, 0.0)] },
        );
        let cases = [
            (BackOff { own: 0.0, parent: 0.0 }, [1.0, 2.0, 3.0, 4.0, 0.0, 0.0, 0.0, 0.0]),
            (BackOff { own: 4.0, parent: 0.0 }, [5.0, 2.0, 15.0, 4.0, 0.0, 0.0, 0.0, 0.0]),
            // Half of the draws come from the root, which weighs twice as much as the leaf.
            (BackOff { own: 0.0, parent: 4.0 }, [3.0, 6.0, 9.0, 12.0, 1.0, 1.0, 1.0, 7.0]),
        ];
        for (back_off, weights) in cases {
            let (mut stream, mut shares) = (Seed(1).stream(), [0.0; 8]);
            (0..100_000).for_each(|_| {
                shares[forest.draw(&[0.0; FEATURES], ObjectId(0), back_off, &mut stream).unwrap()] += 1e-5
            });
            let total: f64 = weights.iter().sum();
            assert!(
                shares.iter().zip(weights).all(|(share, weight)| (share - weight / total).abs() < 0.006),
                "{shares:?}"
            );
        }
    }
}

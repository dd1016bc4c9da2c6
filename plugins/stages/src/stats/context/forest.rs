//! Extremely randomised trees that sort examples into leaves of like context. A draw is one example of a leaf.

use std::ops::Range;

use rayon::prelude::*;
use skx_core::{ObjectId, Seed, Stream};

use super::features::Features;
use super::labels::Label;
use super::split::{Growth, Split, Training, best_split};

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

    /// The place that lies this share of the weight into a stretch.
    fn at(&self, stretch: Range<usize>, share: f64) -> Option<usize> {
        let point = self.0[stretch.start] + share * self.total(&stretch);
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
    /// Of the deepest leaf.
    depth: usize,
}

/// Where one workload is in each tree.
pub struct Leaves {
    owner: ObjectId,
    nodes: Vec<u32>,
    /// For the node that each tree last drew from. A workload stays in one for long.
    own: Vec<OwnExamples>,
}

#[derive(Clone)]
struct OwnExamples {
    node: u32,
    /// A stretch of the workload's list in that tree.
    places: Range<usize>,
    /// Of the node's weight.
    share: f64,
}

impl Leaves {
    pub fn of(owner: ObjectId) -> Self {
        Self { owner, nodes: Vec::new(), own: Vec::new() }
    }
}

impl Forest {
    pub fn grow(training: &Training, growth: &Growth) -> Self {
        // The seed is fixed, so that the model depends on the input alone.
        let tree = |index: usize| Tree::grow(training, growth, Seed(0).derive("tree", index).stream());
        let trees: Vec<Tree> = (0..growth.trees).into_par_iter().map(tree).collect();
        // Nodes are listed level by level, so the last is among the deepest.
        let depth = |tree: &Tree| {
            std::iter::successors(Some(tree.nodes.len() - 1), |&node| {
                (node > 0).then(|| tree.nodes[node].parent as usize)
            })
            .count()
                - 1
        };
        Self { depth: trees.iter().map(depth).max().unwrap_or(0), trees }
    }

    /// Finds the leaves that a workload's features fall into. The trees are descended together, a level at a time,
    /// so that their waits for memory overlap.
    pub fn locate(&self, features: &Features, leaves: &mut Leaves) {
        leaves.nodes.clear();
        leaves.nodes.resize(self.trees.len(), 0);
        leaves.own.resize(self.trees.len(), OwnExamples { node: u32::MAX, places: 0..0, share: 0.0 });
        for _ in 0..self.depth {
            for (place, tree) in leaves.nodes.iter_mut().zip(&self.trees) {
                let node = &tree.nodes[*place as usize];
                let child = node.children + u32::from(features[node.feature as usize] > node.threshold);
                *place = std::hint::select_unpredictable(node.children == 0, *place, child);
            }
        }
    }

    /// An example like those of `leaves`. Each tree has the same weight in all, and the workload's own get more.
    pub fn draw(&self, leaves: &mut Leaves, back_off: BackOff, stream: &mut Stream) -> Option<usize> {
        let (mut total, mut chosen) = (self.trees.len() as f64, None);
        let each = self.trees.iter().zip(&leaves.nodes).zip(&mut leaves.own);
        for ((tree, &leaf), own) in each.take_while(|_| back_off.own > 0.0) {
            let Some((places, sums)) = tree.own.get(leaves.owner.index()) else { break };
            let node = tree.back_off(leaf, back_off.parent, stream);
            if own.node != node {
                let all = tree.examples(node);
                let [start, end] =
                    [all.start, all.end].map(|bound| places.partition_point(|&place| (place as usize) < bound));
                let share = sums.total(&(start..end)) / tree.sums.total(&all).max(f64::MIN_POSITIVE);
                *own = OwnExamples { node, places: start..end, share };
            }
            if !own.places.is_empty() {
                total += back_off.own * own.share;
                if stream.uniform() * total < back_off.own * own.share {
                    chosen = Some((tree, own.places.clone(), stream.uniform()));
                }
            }
        }
        if let Some((tree, stretch, point)) = chosen {
            let (places, sums) = &tree.own[leaves.owner.index()];
            return sums.at(stretch, point).map(|own| tree.order[places[own] as usize] as usize);
        }
        let index = stream.below(self.trees.len());
        let tree = &self.trees[index];
        let stretch = tree.examples(tree.back_off(leaves.nodes[index], back_off.parent, stream));
        tree.sums.at(stretch, stream.uniform()).map(|place| tree.order[place] as usize)
    }
}

impl Tree {
    fn examples(&self, node: u32) -> Range<usize> {
        self.nodes[node as usize].start as usize..self.nodes[node as usize].end as usize
    }

    /// The leaf, or now and then a node above it.
    fn back_off(&self, mut node: u32, back_off: f64, stream: &mut Stream) -> u32 {
        while node != 0 && stream.uniform() * (self.examples(node).len() as f64 + back_off) < back_off {
            node = self.nodes[node as usize].parent;
        }
        node
    }

    fn grow(training: &Training, growth: &Growth, mut stream: Stream) -> Self {
        let Training { features, labels, weights, owners } = training;
        let is_still = |example: &u32| labels[*example as usize] == Label::STILL;
        // In each node the examples with a change come first.
        let mut order: Vec<u32> = (0..labels.len() as u32).collect();
        order.sort_by_key(is_still);
        let mut nodes = vec![TreeNode { end: order.len() as u32, ..TreeNode::default() }];
        let (mut next, mut upper) = (0, order.clone());
        while let Some(&TreeNode { start, end, .. }) = nodes.get(next) {
            let examples = &mut order[start as usize..end as usize];
            let (changed, still) = examples.split_at(examples.partition_point(|example| !is_still(example)));
            if let Some(Split { feature, threshold, .. }) = best_split(training, changed, still, growth, &mut stream) {
                // Each example is written to both sides and kept on one, since a branch would be mispredicted.
                let (mut lower, mut higher) = (0, 0);
                for index in 0..examples.len() {
                    let example = examples[index];
                    let is_lower = features[example as usize][feature] <= threshold;
                    (examples[lower], upper[higher]) = (example, example);
                    (lower, higher) = (lower + usize::from(is_lower), higher + usize::from(!is_lower));
                }
                examples[lower..].copy_from_slice(&upper[..higher]);
                let (middle, parent) = (start + lower as u32, next as u32);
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

#[cfg(test)]
mod tests {
    use super::super::features::FEATURES;
    use super::*;

    /// Feature 0 tells examples 0-3, which change, from 4-7, which do not. The even ones are workload 0's.
    #[test]
    fn draws_have_the_probabilities_worked_out_by_hand() {
        let training = Training {
            features: (0..8).map(|example| [f32::from(example >= 4); FEATURES]).collect(),
            labels: (0..8).map(|example| if example < 4 { Label([1, 8, 20]) } else { Label::STILL }).collect(),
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
            let (mut stream, mut shares, mut leaves) = (Seed(1).stream(), [0.0; 8], Leaves::of(ObjectId(0)));
            forest.locate(&[0.0; FEATURES], &mut leaves);
            (0..100_000).for_each(|_| shares[forest.draw(&mut leaves, back_off, &mut stream).unwrap()] += 1e-5);
            let total: f64 = weights.iter().sum();
            assert!(
                shares.iter().zip(weights).all(|(share, weight)| (share - weight / total).abs() < 0.006),
                "{shares:?}"
            );
        }
    }
}

//! Extremely randomised trees that sort examples into leaves of like context. A draw is one example of a leaf.

use std::ops::Range;

use rayon::prelude::*;
use skx_core::{ObjectId, Seed, Stream};

use super::memory::{FEATURES, Features};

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

/// The examples.
pub struct Training {
    pub features: Vec<Features>,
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

type Counts = [u32; 32];

#[derive(Clone, Copy)]
struct Split {
    feature: usize,
    threshold: f32,
    penalty: f64,
}

fn log_likelihood(counts: &Counts) -> f64 {
    let term = |count: u32| if count > 1 { f64::from(count) * f64::from(count).ln() } else { 0.0 };
    ANSWER_CLASSES
        .into_iter()
        .map(|classes| {
            counts[classes.clone()].iter().map(|&count| term(count)).sum::<f64>() - term(counts[classes].iter().sum())
        })
        .sum()
}

/// For each split, counts the examples on its lower side.
///
/// Splits on different features are laid out like an example, so that a few vector instructions try them all.
fn count_lower(training: &Training, changed: &[u32], still: &[u32], splits: &[Split]) -> Vec<Counts> {
    let (mut layers, mut taken): (Vec<Features>, _) = (Vec::new(), [0; FEATURES]);
    let mut layer_of = Vec::new();
    for split in splits {
        layer_of.push(taken[split.feature]);
        taken[split.feature] += 1;
        layers.resize(layers.len().max(taken[split.feature]), [0.0; FEATURES]);
        layers[taken[split.feature] - 1][split.feature] = split.threshold;
    }
    #[inline(always)]
    fn add(counts: &mut [u32; FEATURES], values: &Features, thresholds: &Features) {
        for feature in 0..FEATURES {
            counts[feature] += u32::from(values[feature] <= thresholds[feature]);
        }
    }
    let mut by_class = vec![[[0; FEATURES]; 32]; layers.len()];
    // Those in which nothing happened all have class 0. A few at a time stay in the cache for all layers.
    for some in still.chunks(128) {
        for (thresholds, by_class) in layers.iter().zip(&mut by_class) {
            let (mut counts, thresholds) = (by_class[0], *thresholds);
            for &example in some {
                add(&mut counts, &training.features[example as usize], &thresholds);
            }
            by_class[0] = counts;
        }
    }
    for &example in changed {
        for (thresholds, by_class) in layers.iter().zip(&mut by_class) {
            let mut is_lower = [0; FEATURES];
            add(&mut is_lower, &training.features[example as usize], thresholds);
            for class in training.labels[example as usize] {
                let counts = &mut by_class[usize::from(class % 32)];
                for feature in 0..FEATURES {
                    counts[feature] += is_lower[feature];
                }
            }
        }
    }
    let counts = |(split, layer): (&Split, usize)| std::array::from_fn(|class| by_class[layer][class][split.feature]);
    splits.iter().zip(layer_of).map(counts).collect()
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
        let is_still = |example: &u32| labels[*example as usize][0] == 0;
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

fn best_split(
    training: &Training,
    changed: &[u32],
    still: &[u32],
    growth: &Growth,
    stream: &mut Stream,
) -> Option<Split> {
    let total = changed.len() + still.len();
    if changed.is_empty() || total < 2 * growth.min_leaf {
        return None;
    }
    let mut all = Counts::default();
    all[0] = still.len() as u32;
    changed
        .iter()
        .flat_map(|&example| training.labels[example as usize])
        .for_each(|class| all[usize::from(class % 32)] += 1);
    let draw = |_| {
        let (feature, penalty) = *growth.features.get(stream.below(growth.features.len()))?;
        let from = if still.is_empty() || stream.below(2) == 0 { changed } else { still };
        let value = training.features[from[stream.below(from.len())] as usize][feature];
        Some(Split { feature, penalty, threshold: if stream.below(2) == 0 { value } else { value.next_down() } })
    };
    let splits: Vec<Split> = (0..growth.tries).map(draw).collect::<Option<_>>()?;
    let (mut best, mut best_score) = (None, log_likelihood(&all) + growth.min_gain);
    for (split, lower) in splits.iter().zip(count_lower(training, changed, still, &splits)) {
        let size = lower[ANSWER_CLASSES[0].clone()].iter().sum::<u32>() as usize;
        if size.min(total - size) >= growth.min_leaf {
            let score = -split.penalty
                + log_likelihood(&lower)
                + log_likelihood(&std::array::from_fn(|class| all[class] - lower[class]));
            if score > best_score {
                (best, best_score) = (Some(*split), score);
            }
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Feature 0 tells examples 0-3, which change, from 4-7, which do not. The even ones are workload 0's.
    #[test]
    fn draws_have_the_probabilities_worked_out_by_hand() {
        let training = Training {
            features: (0..8).map(|example| [f32::from(example >= 4); FEATURES]).collect(),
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

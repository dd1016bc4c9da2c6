//! Extremely randomised trees that sort examples into leaves of like context. A draw is one example of a leaf.

use std::ops::Range;

use hashbrown::HashMap;
use rayon::prelude::*;
use skx_core::{ObjectId, Seed, Stream};

use super::eras::EraChances;
use super::features::{FEATURES, Features};
use super::labels::Label;
use super::split::{Growth, Split, Training, best_split};

/// After this many refusals a draw takes any workload's example. Only an own weight far above the default gets there.
const MAX_PROPOSALS: usize = 2048;

/// How often to draw for an example of an era that counts. A leaf may have none.
const ERA_TRIES: usize = 32;

/// How a draw backs off from a workload's own examples to those of similar workloads, and then to less similar ones.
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

struct Tree {
    nodes: Vec<TreeNode>,
    /// The examples, leaf by leaf. Within a leaf, each workload's lie together.
    order: Vec<u32>,
    /// The era of each of those, which a draw reads many of.
    eras: Vec<u8>,
    /// By leaf and workload.
    own: HashMap<(u32, ObjectId), OwnExamples>,
}

/// The places of one workload's examples in one leaf, and their share of all.
#[derive(Clone, Copy, Default)]
struct OwnExamples {
    start: u32,
    end: u32,
    share: f32,
}

pub struct Forest {
    trees: Vec<Tree>,
}

/// One workload's context, and its leaf in each tree. A tree is descended only once a draw needs it.
pub struct Leaves {
    owner: ObjectId,
    features: Features,
    /// Counts the contexts that it has had.
    version: u64,
    by_tree: Vec<Leaf>,
}

#[derive(Clone, Copy, Default)]
struct Leaf {
    /// Of the context that fell into it. 0 before the first.
    version: u64,
    node: u32,
    own: OwnExamples,
}

impl Leaves {
    pub fn new(forest: &Forest, owner: ObjectId) -> Self {
        Self { owner, features: [0.0; FEATURES], version: 1, by_tree: vec![Leaf::default(); forest.trees.len()] }
    }

    pub fn move_to(&mut self, features: Features) {
        (self.features, self.version) = (features, self.version + 1);
    }
}

impl Forest {
    pub fn grow(training: &Training, growth: &Growth) -> Self {
        // The seed is fixed, so that the model depends on the input alone.
        let tree = |index: usize| Tree::grow(training, growth, Seed(0).derive("tree", index).stream());
        Self { trees: (0..growth.trees).into_par_iter().map(tree).collect() }
    }

    /// An example like those of `leaves`. Each tree has the same weight in all, and the workload's own get more.
    /// Among those that it then picks from, `eras` decides.
    ///
    /// This is rejection sampling: a tree is proposed at random, and accepted more often the more of the workload's
    /// own examples its leaf has. So a draw descends a few trees, and not all.
    pub fn draw(
        &self,
        leaves: &mut Leaves,
        back_off: BackOff,
        eras: &EraChances,
        stream: &mut Stream,
    ) -> Option<usize> {
        for proposal in 1.. {
            let index = stream.below(self.trees.len());
            let tree = &self.trees[index];
            let leaf = tree.back_off(tree.locate(leaves, index), leaves.owner, back_off.parent, stream);
            // Below 0 it stands for the examples of all workloads, and from there for the extra weight of its own.
            let point = stream.uniform() * (1.0 + back_off.own) - 1.0;
            let places = if point < 0.0 || proposal == MAX_PROPOSALS {
                tree.examples(leaf.node)
            } else if point < back_off.own * f64::from(leaf.own.share) {
                leaf.own.start as usize..leaf.own.end as usize
            } else {
                continue;
            };
            let mut place = places.start;
            for _ in 0..ERA_TRIES {
                place = places.start + stream.below(places.len());
                if stream.uniform() < eras.of(*tree.eras.get(place)?) {
                    break;
                }
            }
            return Some(tree.order[place] as usize);
        }
        None
    }
}

impl Tree {
    fn examples(&self, node: u32) -> Range<usize> {
        self.nodes[node as usize].start as usize..self.nodes[node as usize].end as usize
    }

    /// The leaf below `node` that is reached by going to the second child wherever `is_second` holds for a node.
    fn descend(&self, mut node: u32, is_second: impl Fn(&TreeNode) -> bool) -> u32 {
        while self.nodes[node as usize].children != 0 {
            let parent = &self.nodes[node as usize];
            node = parent.children + u32::from(is_second(parent));
        }
        node
    }

    /// The leaf of a workload's context in this tree, which is the forest's tree `index`.
    #[inline]
    fn locate(&self, leaves: &mut Leaves, index: usize) -> Leaf {
        let leaf = &mut leaves.by_tree[index];
        if leaf.version != leaves.version {
            let node = self.descend(0, |node| leaves.features[node.feature as usize] > node.threshold);
            // A workload stays in one leaf for long.
            if leaf.version == 0 || leaf.node != node {
                *leaf = self.leaf(node, leaves.owner);
            }
            leaf.version = leaves.version;
        }
        *leaf
    }

    fn leaf(&self, node: u32, owner: ObjectId) -> Leaf {
        Leaf { version: 0, node, own: self.own.get(&(node, owner)).copied().unwrap_or_default() }
    }

    /// The same leaf, or now and then one that is drawn by size from all those below a node above it.
    #[inline]
    fn back_off(&self, leaf: Leaf, owner: ObjectId, back_off: f64, stream: &mut Stream) -> Leaf {
        let mut node = leaf.node;
        while node != 0 && stream.uniform() * (self.examples(node).len() as f64 + back_off) < back_off {
            node = self.nodes[node as usize].parent;
        }
        if node == leaf.node {
            return leaf;
        }
        let place = self.examples(node).start + stream.below(self.examples(node).len());
        self.leaf(self.descend(node, |parent| place >= self.examples(parent.children).end), owner)
    }

    fn grow(training: &Training, growth: &Growth, mut stream: Stream) -> Self {
        let Training { features, labels, .. } = training;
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
                // The split was judged on some of the examples only.
                if lower.min(higher) == 0 {
                    next += 1;
                    continue;
                }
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
        Self::index(nodes, order, training)
    }

    /// Finds each workload's examples in each leaf.
    fn index(nodes: Vec<TreeNode>, mut order: Vec<u32>, training: &Training) -> Self {
        let owner_of = |example: &u32| training.owners[*example as usize];
        let leaves = nodes.iter().zip(0..).filter(|(node, _)| node.children == 0);
        for (leaf, _) in leaves.clone() {
            order[leaf.start as usize..leaf.end as usize].sort_by_cached_key(owner_of);
        }
        let mut own = HashMap::new();
        for (leaf, node) in leaves {
            let (all, mut start) = (leaf.start as usize..leaf.end as usize, leaf.start);
            for examples in order[all.clone()].chunk_by(|a, b| owner_of(a) == owner_of(b)) {
                let end = start + examples.len() as u32;
                let share = examples.len() as f32 / all.len() as f32;
                own.extend(owner_of(&examples[0]).map(|owner| ((node, owner), OwnExamples { start, end, share })));
                start = end;
            }
        }
        Self { nodes, eras: order.iter().map(|example| training.eras[*example as usize]).collect(), order, own }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Feature 0 tells examples 0-3, which change, from 4-7, which do not. The even ones are workload 0's.
    #[test]
    fn draws_have_the_probabilities_worked_out_by_hand() {
        let training = Training {
            features: (0..8).map(|example| [f32::from(example >= 4); FEATURES]).collect(),
            labels: (0..8).map(|example| if example < 4 { Label([1, 8, 20]) } else { Label::STILL }).collect(),
            eras: vec![0, 1, 2, 3, 0, 0, 0, 6],
            owners: (0..8).map(|example| Some(ObjectId(example % 2))).collect(),
        };
        let forest = Forest::grow(
            &training,
            &Growth { trees: 3, min_leaf: 1, min_gain: 1.0, tries: 50, features: vec![(0, 0.0)] },
        );
        let eras = EraChances { chances: std::array::from_fn(|era| (era + 1) as f64 / 8.0), until: 0 };
        let cases = [
            (BackOff { own: 0.0, parent: 0.0 }, [1.0, 2.0, 3.0, 4.0, 0.0, 0.0, 0.0, 0.0]),
            // Its own are half of the leaf, so two draws in three are of those alone.
            (BackOff { own: 4.0, parent: 0.0 }, [6.0, 2.0, 18.0, 4.0, 0.0, 0.0, 0.0, 0.0]),
            // Half of the draws come from the root, and half of those from its other leaf.
            (BackOff { own: 0.0, parent: 4.0 }, [3.0, 6.0, 9.0, 12.0, 1.0, 1.0, 1.0, 7.0]),
        ];
        for (back_off, weights) in cases {
            let (mut stream, mut shares, mut leaves) = (Seed(1).stream(), [0.0; 8], Leaves::new(&forest, ObjectId(0)));
            (0..100_000).for_each(|_| shares[forest.draw(&mut leaves, back_off, &eras, &mut stream).unwrap()] += 1e-5);
            let total: f64 = weights.iter().sum();
            assert!(
                shares.iter().zip(weights).all(|(share, weight)| (share - weight / total).abs() < 0.006),
                "{shares:?}"
            );
        }
    }

    /// Each example's chance, by adding up every node that every tree can back off to.
    fn chances(forest: &Forest, training: &Training, features: &Features, back_off: BackOff) -> Vec<f64> {
        let mut weights = vec![0.0; training.eras.len()];
        for tree in &forest.trees {
            let mut path = vec![0];
            while let node = tree.nodes[path[path.len() - 1] as usize]
                && node.children != 0
            {
                path.push(node.children + u32::from(features[node.feature as usize] > node.threshold));
            }
            let mut reached = 1.0;
            for &node in path.iter().rev() {
                let examples: Vec<usize> = tree.examples(node).map(|place| tree.order[place] as usize).collect();
                let passed_on =
                    if node == 0 { 0.0 } else { back_off.parent / (examples.len() as f64 + back_off.parent) };
                let total = examples.len() as f64;
                for example in examples {
                    let own = if training.owners[example] == Some(ObjectId(1)) { back_off.own } else { 0.0 };
                    weights[example] += reached * (1.0 - passed_on) * (1.0 + own) / total;
                }
                reached *= passed_on;
            }
        }
        let total: f64 = weights.iter().sum();
        weights.iter().map(|weight| weight / total).collect()
    }

    #[test]
    fn draws_agree_with_a_sum_over_all_trees_as_the_context_moves() {
        const DRAWS: f64 = 100_000.0;
        let mut stream = Seed(2).stream();
        let features: Vec<Features> = (0..60).map(|_| std::array::from_fn(|_| stream.uniform() as f32)).collect();
        let label = |own: &Features| if own[0] + own[1] > 1.0 { Label([1, 8, 20]) } else { Label::STILL };
        let training = Training {
            labels: features.iter().map(label).collect(),
            eras: vec![0; 60],
            owners: (0..60).map(|example| (example % 7 < 5).then_some(ObjectId(example % 7))).collect(),
            features,
        };
        let growth = Growth { trees: 9, min_leaf: 2, min_gain: 0.1, tries: 3, features: vec![(0, 0.0), (1, 0.0)] };
        let (forest, back_off) = (Forest::grow(&training, &growth), BackOff { own: 30.0, parent: 3.0 });
        assert!(forest.trees.iter().all(|tree| tree.nodes.len() >= 5));
        let (mut leaves, eras) = (Leaves::new(&forest, ObjectId(1)), EraChances { chances: [1.0; 16], until: 0 });
        for features in &training.features[..6] {
            leaves.move_to(*features);
            let mut counts = [0.0; 60];
            (0..DRAWS as usize)
                .for_each(|_| counts[forest.draw(&mut leaves, back_off, &eras, &mut stream).unwrap()] += 1.0);
            for (count, chance) in counts.iter().zip(chances(&forest, &training, features, back_off)) {
                assert!((count - DRAWS * chance).abs() < 2.0 + 5.0 * (DRAWS * chance).sqrt(), "{count} {chance}");
            }
        }
    }
}

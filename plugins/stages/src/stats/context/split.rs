//! Picks the split of one node of a tree: the best of a few random ones.

use skx_core::{ObjectId, Stream};

use super::features::{FEATURES, Features};
use super::labels::{CLASSES, EVENTS, Label, QUESTIONS};

/// As many as fit a first-level cache.
const CACHED_EXAMPLES: usize = 128;

/// A split is judged on about this many examples with a change at most, and as many without.
const JUDGED_EXAMPLES: usize = 512;

/// How trees are grown.
#[derive(Debug, Clone)]
pub struct Growth {
    pub trees: usize,
    /// The fewest examples in a leaf.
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
    pub labels: Vec<Label>,
    pub eras: Vec<u8>,
    pub owners: Vec<Option<ObjectId>>,
}

type Counts = [u32; CLASSES];

#[derive(Clone, Copy)]
pub struct Split {
    pub feature: usize,
    pub threshold: f32,
    penalty: f64,
}

fn log_likelihood(counts: &Counts) -> f64 {
    let term = |count: u32| if count > 1 { f64::from(count) * f64::from(count).ln() } else { 0.0 };
    QUESTIONS
        .into_iter()
        .map(|classes| {
            counts[classes.clone()].iter().map(|&count| term(count)).sum::<f64>() - term(counts[classes].iter().sum())
        })
        .sum()
}

/// For each split, counts the examples on its lower side. Each stands for as many as `strides` says.
///
/// Splits on different features are laid out like an example, so that a few vector instructions try them all.
fn count_lower(
    training: &Training,
    changed: &[u32],
    still: &[u32],
    strides: [u32; 2],
    splits: &[Split],
) -> Vec<Counts> {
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
    let mut by_class = vec![[[0; FEATURES]; CLASSES]; layers.len()];
    // Those in which nothing happened all have class 0. A few at a time stay in the cache for all layers.
    for some in still.chunks(CACHED_EXAMPLES) {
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
            for class in training.labels[example as usize].0 {
                let counts = &mut by_class[usize::from(class) % CLASSES];
                for feature in 0..FEATURES {
                    counts[feature] += is_lower[feature];
                }
            }
        }
    }
    let counts = |(split, layer): (&Split, usize)| {
        std::array::from_fn(|class| by_class[layer][class][split.feature] * strides[usize::from(class == 0)])
    };
    splits.iter().zip(layer_of).map(counts).collect()
}

/// `changed` and `still` are the node's examples with a change and without. `None` makes it a leaf.
pub fn best_split(
    training: &Training,
    changed: &[u32],
    still: &[u32],
    growth: &Growth,
    stream: &mut Stream,
) -> Option<Split> {
    if changed.is_empty() || changed.len() + still.len() < 2 * growth.min_leaf {
        return None;
    }
    let strides = [changed, still].map(|all| all.len() / JUDGED_EXAMPLES + 1);
    let [changed, still] = &[(changed, strides[0]), (still, strides[1])]
        .map(|(all, stride)| Vec::from_iter(all.iter().copied().step_by(stride)));
    let (total, strides) = (changed.len() * strides[0] + still.len() * strides[1], strides.map(|stride| stride as u32));
    let mut all = Counts::default();
    all[0] = still.len() as u32 * strides[1];
    changed
        .iter()
        .flat_map(|&example| training.labels[example as usize].0)
        .for_each(|class| all[usize::from(class) % CLASSES] += strides[0]);
    let draw = |_| {
        let (feature, penalty) = *growth.features.get(stream.below(growth.features.len()))?;
        let from = if still.is_empty() || stream.below(2) == 0 { changed } else { still };
        let value = training.features[from[stream.below(from.len())] as usize][feature];
        Some(Split { feature, penalty, threshold: if stream.below(2) == 0 { value } else { value.next_down() } })
    };
    let splits: Vec<Split> = (0..growth.tries).map(draw).collect::<Option<_>>()?;
    let (mut best, mut best_score) = (None, log_likelihood(&all) + growth.min_gain);
    for (split, lower) in splits.iter().zip(count_lower(training, changed, still, strides, &splits)) {
        let size = lower[EVENTS].iter().sum::<u32>() as usize;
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

//! Where a load is heading, apart from its cycles: along a trend, or along the curve that several runs share.

use skx_core::summary::{mean, weighted_mean};
use skx_core::{Origin, Stream};

use crate::grid_series::{GridSeries, dot, persistence, standard_deviation};

/// A trend is judged by the means of this many stretches. More would take bursts for changes of the trend.
pub const BLOCKS: usize = 8;
/// The straightness at which a trend becomes possible, and certain. A random walk over the blocks has about 0.4.
const CHANCE_STRAIGHTNESS: f64 = 0.45;
const SURE_STRAIGHTNESS: f64 = 0.9;
/// In the slope after the recording, each block weighs this many times as much as the one before.
const RECENT_BLOCK_WEIGHT: f64 = 1.6;
/// Trends end more often than they steepen. The doubt that one goes on is this much for a perfect line, and grows by
/// this many times the unevenness of its slopes, over the run and as a share of the load.
const LEAST_DOUBT: f64 = 0.2;
const DOUBT_BY_UNEVENNESS: f64 = 4.0;
/// Under full doubt, a sample loses up to this share of the slope. Over 1, some samples turn back.
const MAX_SLOPE_LOST: f64 = 1.6;
/// Samples' slopes also scatter by this share of the standard deviation of the blocks' slopes.
const SLOPE_SCATTER: f64 = 0.7;
/// With this many independent swings in each, the means of blocks are about independent too.
const SWINGS_A_BLOCK: f64 = 2.0;

/// The slow part of a load, by steps since the start of a run.
#[derive(Debug, Clone)]
pub struct Course {
    recorded: GridSeries,
    /// For a continuation: the gain a step after the recording's end.
    slope_after: f64,
    /// From 0 to 1: how much of that gain may be an episode, which passes.
    doubt: f64,
}

/// The gain a step from each block to the next.
fn block_slopes(run: &GridSeries) -> Vec<f64> {
    let means = run.block_means(BLOCKS);
    let steps = run.duration() / means.len() as f64;
    means.windows(2).map(|pair| (pair[1] - pair[0]) / steps).collect()
}

/// How sure it is that a run has a trend, from 0 to 1, by how much of its way from block to block leads in one
/// direction. The first block is left out, since it may be a warm-up.
pub fn trend_probability(run: &GridSeries) -> f64 {
    let slopes = block_slopes(run);
    let later = || slopes.iter().skip(1);
    let straightness = later().sum::<f64>().abs() / later().map(|slope| slope.abs()).sum::<f64>().max(1e-12);
    ((straightness - CHANCE_STRAIGHTNESS) / (SURE_STRAIGHTNESS - CHANCE_STRAIGHTNESS)).clamp(0.0, 1.0)
}

impl Course {
    /// A straight line through one run. After it, the slope is drawn around that of the latest blocks.
    pub fn draw_trend(run: &GridSeries, weights: &[f64], is_unsure: bool, stream: &mut Stream) -> Self {
        let weighted =
            |value: &dyn Fn(usize) -> f64| weighted_mean((0..run.len()).map(|index| (value(index), weights[index])));
        let (middle, level) = (weighted(&|index| index as f64), weighted(&|index| run.values[index]));
        let covariance = weighted(&|index| (index as f64 - middle) * (run.values[index] - level));
        let per_step = covariance / weighted(&|index| (index as f64 - middle).powi(2)).max(1e-12);
        let line = (0..run.len()).map(|index| per_step * (index as f64 - middle)).collect();

        let slopes = block_slopes(run);
        let by_recency = slopes.iter().zip(0..).map(|(slope, block)| (*slope, RECENT_BLOCK_WEIGHT.powi(block)));
        let (mut slope_after, mut doubt) = (weighted_mean(by_recency), 0.0);
        if is_unsure {
            let unevenness = standard_deviation(&slopes);
            let share_of_load = unevenness * run.duration() / run.values[run.len() - 1].abs().max(1.0);
            doubt = (LEAST_DOUBT + DOUBT_BY_UNEVENNESS * share_of_load).min(1.0);
            slope_after *= 1.0 - MAX_SLOPE_LOST * doubt * stream.uniform();
            slope_after += SLOPE_SCATTER * unevenness * stream.normal();
        }
        Self { recorded: GridSeries { first: 0, step: run.step, values: line }, slope_after, doubt }
    }

    /// The line through a run whose swings hide a trend from block to block, as they hide a few percent of growth a
    /// month. Its slope counts as far as it stands out from the blocks' scatter around it. That scatter says nothing
    /// unless swings are much shorter than a block, so there is then no line.
    pub fn draw_faint_trend(run: &GridSeries, is_unsure: bool, stream: &mut Stream) -> Option<Self> {
        let kept = persistence(std::slice::from_ref(&run.values));
        if run.len() as f64 * (1.0 - kept) / (1.0 + kept) < SWINGS_A_BLOCK * BLOCKS as f64 {
            return None;
        }
        // The first block may be a warm-up.
        let means = run.block_means(BLOCKS).split_off(1);
        let (count, level) = (means.len() as f64, mean(means.iter().copied()));
        let time = |block: usize| (block as f64 - (count - 1.0) / 2.0) * run.duration() / BLOCKS as f64;
        let times = Vec::from_iter((0..means.len()).map(time));
        let fitted = dot(&times, &means) / dot(&times, &times);
        let left = Vec::from_iter(means.iter().zip(&times).map(|(mean, time)| mean - level - fitted * time));
        let variance = dot(&left, &left) / (count - 2.0) / dot(&times, &times);
        let belief = Some(1.0 - variance / fitted.powi(2)).filter(|belief| *belief > 0.0)?;
        let scatter = if is_unsure { (belief * variance).sqrt() * stream.normal() } else { 0.0 };
        let line = (0..run.len()).map(|index| belief * fitted * index as f64).collect();
        let recorded = GridSeries { first: 0, step: run.step, values: line };
        Some(Self { recorded, slope_after: belief * fitted + scatter, doubt: 1.0 - belief })
    }

    /// The mean of the runs by time since their start, if the others foretell each run better than their level does.
    pub fn shared_by(runs: &[GridSeries]) -> Option<Self> {
        let longest = runs.iter().map(GridSeries::len).max()?;
        // Steps are averaged, not levels, so that the curve does not jump where a run ends. The first is from 0.
        let step = |run: &GridSeries, index: usize| {
            Some(run.values.get(index)? - index.checked_sub(1).map_or(0.0, |before| run.values[before]))
        };
        let sum_and_count = |index: usize| {
            runs.iter()
                .filter_map(|run| step(run, index))
                .fold((0.0, 0.0), |(sum, count), own| (sum + own, count + 1.0))
        };
        let steps = Vec::from_iter((0..longest).map(sum_and_count));
        let curve = |left_out: Option<&GridSeries>| {
            let (mut values, mut level) = (Vec::with_capacity(longest), 0.0);
            for (index, &(sum, count)) in steps.iter().enumerate() {
                level += match left_out.and_then(|run| step(run, index)) {
                    Some(_) if count == 1.0 => 0.0,
                    Some(own) => (sum - own) / (count - 1.0),
                    None => sum / count,
                };
                values.push(level);
            }
            GridSeries { first: 0, step: runs[0].step, values }
        };
        let (mut left, mut all) = (0.0, 0.0);
        for run in runs {
            let others = curve(Some(run));
            left += standard_deviation(&run.minus(|time| others.at(time - run.first)).values).powi(2);
            all += standard_deviation(&run.values).powi(2);
        }
        (left < all).then(|| Self { recorded: curve(None), slope_after: 0.0, doubt: 0.0 })
    }

    pub fn duration(&self) -> i64 {
        self.recorded.last_time().max(1)
    }

    /// Within the recording.
    pub fn at(&self, since_start: i64) -> f64 {
        self.recorded.at(since_start)
    }

    /// The moment of the recording that a walk is at. A new trace that outlasts the recording goes back along it, and
    /// forth again, so a ramp becomes episodes that rise and fall. A continuation stays at the end.
    pub fn moment(&self, since_start: i64, origin: Origin) -> i64 {
        match origin {
            Origin::FirstState => self.duration() - (since_start % (2 * self.duration()) - self.duration()).abs(),
            Origin::LastState => since_start.min(self.duration()),
        }
    }

    /// What a continuation has gained since the recording's end. The trend holds for as long as it was seen. It then
    /// levels off: at twice that gain if it is beyond doubt, and otherwise at less, down to none.
    pub fn gain_after(&self, since_start: i64) -> f64 {
        let lengths = ((since_start - self.duration()) as f64 / self.duration() as f64).max(0.0);
        let counted =
            if lengths <= 1.0 { lengths } else { 1.0 + (1.0 - 2.0 * self.doubt) * (1.0 - (1.0 - lengths).exp()) };
        self.slope_after * counted * self.duration() as f64
    }
}

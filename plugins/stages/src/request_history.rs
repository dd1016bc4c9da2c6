//! What a workload's own past says about its requests: which it may have, and for how long it keeps each.
//!
//! A resize is mostly a decision that lasts, so nothing is borrowed from other workloads, and nothing is extrapolated.

use std::collections::BTreeSet;

use skx_core::{Origin, Scope, Seed, Stream};

use crate::runs::FAR_LONGER;

/// The most requests that a workload moves among. Each multiplies the states of its graph.
const MAX_CHOICES: usize = 16;
/// Each draw looks through this many stays at most.
const MAX_STAYS: usize = 256;
/// One change is a decision, and two may be a mistake and its repair. Only more are a habit that will go on.
const MIN_HABIT: usize = 3;

/// CPU, memory and GPU for each container, as in a state.
pub type PodRequests = Vec<i64>;

/// A time in which the requests did not change. The last one of a trace has its own as `next`.
#[derive(Debug, Clone)]
struct Stay {
    /// The [`sizes`] of its requests.
    sizes: Vec<f64>,
    seconds: i64,
    next: PodRequests,
}

#[derive(Debug, Clone, Default)]
pub struct RequestHistory {
    /// Empty if its requests stay as they are.
    stays: Vec<Stay>,
    /// The requests that it may be given, spread over its range.
    pub choices: Vec<PodRequests>,
    /// Each (field, sign) in which a request has moved.
    directions: BTreeSet<(usize, i64)>,
    /// For how long it has had its requests when a walk begins.
    pub age: i64,
}

impl RequestHistory {
    /// One for each member of the scope, in one input trace.
    pub fn all(scope: &Scope, trace: usize, origin: Origin) -> Vec<Self> {
        let path = &scope.paths[trace];
        let mut changes: Vec<Vec<(i64, PodRequests)>> = vec![Vec::new(); scope.members.len()];
        let mut note = |index: usize, time: i64, state: &[i64]| {
            let (member, own) = (&scope.members[index], &mut changes[index]);
            let requests = member.requests(state);
            if member.exists(state) && own.last().is_none_or(|(_, last)| last != requests) {
                own.push((time, requests.to_vec()));
            }
        };
        (0..scope.members.len()).for_each(|member| note(member, path.start, &path.opening));
        path.replay(|step, state| scope.by_member(&step.edits).for_each(|(member, _)| note(member, step.time, state)));
        let history = |own: &Vec<_>| match origin {
            Origin::FirstState => Self::new(own, path.end),
            Origin::LastState => Self::recent(own, path.start, path.end),
        };
        changes.iter().map(history).collect()
    }

    /// For a continuation: the second half of the trace, if the workload still resizes as a habit.
    fn recent(changes: &[(i64, PodRequests)], start: i64, end: i64) -> Self {
        let Some((last_change, _)) = changes.last() else { return Self::default() };
        let recent = &changes[changes.partition_point(|(time, _)| *time <= start.midpoint(end)).saturating_sub(1)..];
        let longest = recent.windows(2).map(|pair| pair[1].0 - pair[0].0).max().unwrap_or(0);
        let age = end - last_change;
        let goes_on = changes.len() > MIN_HABIT && age <= FAR_LONGER * longest;
        Self { age, ..Self::new(if goes_on { recent } else { &changes[changes.len() - 1..] }, end) }
    }

    /// `changes` has the first requests, and then each later ones, with their times.
    fn new(changes: &[(i64, PodRequests)], end: i64) -> Self {
        let distinct = Vec::from_iter(BTreeSet::from_iter(changes.iter().map(|(_, requests)| requests)));
        let count = distinct.len().min(MAX_CHOICES);
        let choice = |index: usize| distinct[index * (distinct.len() - 1) / (count - 1).max(1)].clone();
        let mut history = Self { choices: (0..count).map(choice).collect(), ..Self::default() };
        for (index, (since, requests)) in changes.iter().enumerate().filter(|_| count > 1) {
            let (until, next) = changes.get(index + 1).map_or((end, requests), |(time, next)| (*time, next));
            history.directions.extend(directions(requests, next));
            history.stays.push(Stay {
                sizes: sizes(requests).collect(),
                seconds: (until - since).max(1),
                next: next.clone(),
            });
        }
        Seed(0).stream().shuffle(&mut history.stays);
        history.stays.truncate(MAX_STAYS);
        history
    }

    pub fn resizes(&self) -> bool {
        !self.stays.is_empty()
    }

    /// Whether it may go from these requests to those. What has only ever grown does not shrink.
    pub fn allows(&self, from: &[i64], to: &[i64]) -> bool {
        self.choices.iter().any(|choice| choice == to) && directions(from, to).all(|way| self.directions.contains(&way))
    }

    /// The seconds until the next resize, and its requests, as after one of the stays that were most like this one.
    /// Of n stays, the square root of n are like it.
    pub fn draw(&self, requests: &[i64], age: i64, stream: &mut Stream) -> Option<(i64, &[i64])> {
        let own = Vec::from_iter(sizes(requests));
        let distances = Vec::from_iter(self.stays.iter().map(|stay| distance(stay.sizes.iter().copied(), &own)));
        let last_near = distances.len().isqrt().checked_sub(1)?;
        let farthest = *distances.clone().select_nth_unstable_by(last_near, f64::total_cmp).1;
        let near = self.stays.iter().zip(distances).filter(|(_, distance)| *distance <= farthest);
        let near: Vec<&Stay> = near.map(|(stay, _)| stay).collect();
        let longer: Vec<&Stay> = near.iter().copied().filter(|stay| stay.seconds > age).collect();
        // If no stay is known to be this long, the time spent says nothing.
        let (stays, spent) = if longer.is_empty() { (near, 0) } else { (longer, age) };
        let stay = stays[stream.below(stays.len())];
        Some((stay.seconds - spent, &stay.next))
    }
}

fn directions(from: &[i64], to: &[i64]) -> impl Iterator<Item = (usize, i64)> {
    from.iter().zip(to).map(|(from, to)| to.cmp(from) as i64).enumerate().filter(|(_, sign)| *sign != 0)
}

/// Logarithms, so that cores and bytes count alike.
pub fn sizes(requests: &[i64]) -> impl Iterator<Item = f64> {
    requests.iter().map(|amount| (*amount.max(&0) as f64).ln_1p())
}

/// Between the [`sizes`] of two requests.
pub fn distance(a: impl Iterator<Item = f64>, b: &[f64]) -> f64 {
    a.zip(b).map(|(a, b)| (a - b).abs()).sum()
}

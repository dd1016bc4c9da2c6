//! A value that changes now and then.

use serde::{Deserialize, Serialize};

/// Values that each hold from their time until the next one's, such as a workload's replicas.
///
/// ```
/// let replicas: skx_core::StepSeries<i64> = [(0, 2), (60, 2), (100, 5)].into_iter().collect();
/// assert_eq!([replicas.at(99), replicas.at(100)], [Some(2), Some(5)]);
/// assert_eq!(replicas.steps().collect::<Vec<_>>(), [(100, 3)]);
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StepSeries<T> {
    points: Vec<(i64, T)>,
}

impl<T> Default for StepSeries<T> {
    fn default() -> Self {
        Self { points: Vec::new() }
    }
}

impl<T> StepSeries<T> {
    /// Each value after its time. Times rise, and no value is the same as the one before it.
    pub fn points(&self) -> &[(i64, T)] {
        &self.points
    }

    pub(crate) fn shrink_to_fit(&mut self) {
        self.points.shrink_to_fit();
    }

    /// The value at `time`. `None` before the first.
    pub fn get(&self, time: i64) -> Option<&T> {
        self.points[..self.passed(time)].last().map(|(_, value)| value)
    }

    /// The points later than `time`.
    pub fn after(&self, time: i64) -> &[(i64, T)] {
        &self.points[self.passed(time)..]
    }

    /// The time of the first point after `time`.
    pub fn next_change(&self, time: i64) -> Option<i64> {
        self.after(time).first().map(|(since, _)| *since)
    }

    fn passed(&self, time: i64) -> usize {
        self.points.partition_point(|(since, _)| *since <= time)
    }
}

impl<T: PartialEq> StepSeries<T> {
    /// Sets the value from `time` on, which is no earlier than the last point.
    pub fn push(&mut self, time: i64, value: T) {
        self.points.pop_if(|(last, _)| *last == time);
        if self.points.last().is_none_or(|(_, last)| *last != value) {
            self.points.push((time, value));
        }
    }
}

impl<T: Copy> StepSeries<T> {
    /// The value at `time`, or the first one if that is earlier. `None` if it has no value at all.
    pub fn at(&self, time: i64) -> Option<T> {
        self.points.get(self.passed(time).saturating_sub(1)).map(|(_, value)| *value)
    }

    /// In the order of time.
    pub fn values(&self) -> impl Iterator<Item = T> + Clone + '_ {
        self.points.iter().map(|(_, value)| *value)
    }

    /// Each value that it has from `from` to `to`.
    pub fn within(&self, from: i64, to: i64) -> impl Iterator<Item = T> + '_ {
        let later = self.after(from).iter().take_while(move |(since, _)| *since <= to);
        self.at(from).into_iter().chain(later.map(|(_, value)| *value))
    }
}

impl StepSeries<i64> {
    /// The time and the size of each change.
    pub fn steps(&self) -> impl Iterator<Item = (i64, i64)> + Clone + '_ {
        self.points.windows(2).map(|pair| (pair[1].0, pair[1].1 - pair[0].1))
    }

    /// How many changes there are.
    pub fn changes(&self) -> usize {
        self.points.len().saturating_sub(1)
    }

    /// The size of each change.
    pub fn sizes(&self) -> impl Iterator<Item = i64> + Clone + '_ {
        self.steps().map(|(_, size)| size)
    }

    /// The seconds before each change.
    pub fn waits(&self) -> impl Iterator<Item = i64> + '_ {
        self.points.windows(2).map(|pair| pair[1].0 - pair[0].0)
    }

    /// How many times it stays at `value`, and the share of the time until `end` that those make.
    pub fn stays_at(&self, value: i64, end: i64) -> (usize, f64) {
        let ends = self.points.iter().skip(1).map(|(time, _)| *time).chain([end]);
        let stays =
            self.points.iter().zip(ends).filter(|((_, own), _)| *own == value).map(|((since, _), end)| end - since);
        let duration = self.points.first().map_or(0, |(start, _)| end - start).max(1);
        (stays.clone().count(), stays.sum::<i64>() as f64 / duration as f64)
    }

    /// The highest value less the lowest.
    pub fn range(&self) -> i64 {
        self.values().max().unwrap_or(0) - self.values().min().unwrap_or(0)
    }

    /// Whether these replicas did more than start and stop once.
    pub fn has_scaled(&self) -> bool {
        self.points.windows(2).any(|pair| pair[0].1 > 0 && pair[1].1 > 0) || self.changes() > 2
    }

    /// Whether these replicas went to 0 once they had started.
    pub fn sleeps(&self) -> bool {
        self.values().skip_while(|count| *count == 0).any(|count| count == 0)
    }

    /// When these replicas started, if they open at 0 and never go back to it. Otherwise the earliest time that there is.
    pub fn late_start(&self) -> i64 {
        match self.points[..] {
            [(_, 0), (started, _), ..] if !self.sleeps() => started,
            _ => i64::MIN,
        }
    }
}

impl<T: PartialEq> FromIterator<(i64, T)> for StepSeries<T> {
    fn from_iter<I: IntoIterator<Item = (i64, T)>>(points: I) -> Self {
        let mut series = Self::default();
        points.into_iter().for_each(|(time, value)| series.push(time, value));
        series
    }
}

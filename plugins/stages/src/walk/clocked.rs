use std::ops::ControlFlow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::calendar::{DAY, HOUR, Timezone, hour_of_day};
use skx_core::{Clock, Observations, Origin, Result, SteadyClock, Step, Stream, Trace, Walk, Walker, Walks};

use super::merge::walk_all;
use crate::time_scales::{TimeScales, member_changes};

/// The clock is steady unless the input has this many wakings, and they vary this many standard errors beyond chance.
const MIN_WAKINGS: f64 = 50.0;
const MIN_EVIDENCE: f64 = 2.0;
/// Each slot is set against the eighth of the input on either side, which must not be empty.
const MIN_SLOTS: usize = 8;
/// At 1 the clock would keep its first pace for ever. This lets it forget in about 20 slots.
const MAX_PERSISTENCE: f64 = 0.95;

/// `markov`, with a clock that all scopes share, so that they are busy together and quiet together.
///
/// A workload wakes when it changes after a slot of stillness. The clock's pace is the product of the input's wakings
/// by hour of the day, if it has two days or more, and of a log-normal process with the variance and the correlation
/// from slot to slot that the wakings have beyond chance. Its mean is 1, so rates stay as they were learned.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Clocked {
    /// Whether the pace follows the time of day.
    daily: bool,
    /// Whether it has bursts.
    bursts: bool,
}

impl Default for Clocked {
    fn default() -> Self {
        Self { daily: true, bursts: true }
    }
}

skx_core::register!(Walker, Clocked);

#[typetag::serde(name = "clocked")]
impl Walker for Clocked {
    fn prepare(&self, observed: &Observations) -> Result<Box<dyn Walks>> {
        let slot = TimeScales::of(observed).slot;
        Ok(Box::new(RateModels(
            (0..observed.traces.len()).map(|trace| self.fit_rates(observed, trace, slot)).collect(),
        )))
    }
}

/// One for each input trace that shows any.
struct RateModels(Vec<Option<RateModel>>);

impl Walks for RateModels {
    fn walk(&self, walk: &Walk<'_>, emit: &mut dyn FnMut(Step) -> ControlFlow<()>) -> Result<()> {
        let Some(rates) = self.0[walk.start.trace].clone() else {
            walk_all(walk, SteadyClock, emit);
            return Ok(());
        };
        let mut stream = walk.seed.derive("clock", 0).stream();
        let log_rate = if walk.start.origin == Origin::LastState { rates.last_log_rate } else { stream.normal() };
        walk_all(
            walk,
            SharedClock { rates, start: walk.start.time, end: walk.start.end, log_rate, stream, work: vec![0.0] },
            emit,
        );
        Ok(())
    }
}

#[derive(Clone)]
struct RateModel {
    slot: i64,
    timezone: Timezone,
    by_hour: [f64; 24],
    /// The standard deviation of the logarithm of the bursts, and its correlation from one slot to the next.
    spread: f64,
    persistence: f64,
    /// Where that logarithm was when the input ended, in standard deviations.
    last_log_rate: f64,
}

impl Clocked {
    fn fit_rates(&self, observed: &Observations, trace: usize, slot: i64) -> Option<RateModel> {
        let input = &observed.traces[trace];
        let wakings = |changes: Vec<(i64, i64)>| {
            changes.windows(2).filter(|pair| pair[1].0 - pair[0].0 > slot).map(|pair| pair[1].0).collect::<Vec<_>>()
        };
        let wakings: Vec<i64> = member_changes(observed, trace).flat_map(wakings).collect();
        let mut counts = vec![0.0; (input.duration() / slot) as usize];
        for time in &wakings {
            if let Some(count) = counts.get_mut(((input.end() - time) / slot) as usize) {
                *count += 1.0;
            }
        }
        counts.reverse();
        if (wakings.len() as f64) < MIN_WAKINGS || counts.len() < MIN_SLOTS {
            return None;
        }
        let has_days = self.daily && input.duration() >= 2 * DAY && slot <= 6 * HOUR;
        let by_hour = if has_days { hourly_shares(&wakings, input) } else { [1.0; 24] };
        let mut rates = RateModel {
            slot,
            timezone: input.timezone().clone(),
            by_hour,
            spread: 0.0,
            persistence: 0.0,
            last_log_rate: 0.0,
        };
        let first = input.end() - counts.len() as i64 * slot;
        let daily: Vec<f64> = (0..counts.len()).map(|index| rates.daily_factor(first + index as i64 * slot)).collect();
        // The slow trend belongs to the workloads' own rates, so each slot is set against those around it.
        let expected = |index: usize| {
            let around = index.saturating_sub(counts.len() / 8 + 1)..counts.len().min(index + counts.len() / 8 + 2);
            daily[index] * counts[around.clone()].iter().sum::<f64>() / daily[around].iter().sum::<f64>()
        };
        let expected: Vec<f64> = (0..counts.len()).map(expected).collect();
        let excess: Vec<f64> = counts.iter().zip(&expected).map(|(count, expected)| count - expected).collect();
        let moment = |values: &[f64], lag: usize| values.iter().zip(&values[lag..]).map(|(a, b)| a * b).sum::<f64>();
        let beyond_chance = moment(&excess, 0) - expected.iter().sum::<f64>();
        if self.bursts && beyond_chance > MIN_EVIDENCE * (2.0 * moment(&expected, 0)).sqrt() {
            let variance = (beyond_chance / moment(&expected, 0)).ln_1p();
            rates.spread = variance.sqrt();
            rates.persistence =
                ((moment(&excess, 1) / moment(&expected, 1)).max(0.0).ln_1p() / variance).min(MAX_PERSISTENCE);
            let last = counts.len() - 1;
            rates.last_log_rate =
                ((counts[last] + 1.0 / variance) / (expected[last] + 1.0 / variance)).ln() / rates.spread;
        }
        Some(rates)
    }
}

/// Each hour's rate over the mean, smoothed over its neighbours.
fn hourly_shares(wakings: &[i64], input: &Trace) -> [f64; 24] {
    let hour_of = |time: i64| hour_of_day(input.timezone().local(time));
    let (mut counts, mut hours) = ([0.0; 24], [0.0; 24]);
    wakings.iter().for_each(|&time| counts[hour_of(time)] += 1.0);
    (input.start()..input.end()).step_by(HOUR as usize).for_each(|time| hours[hour_of(time)] += 1.0);
    let smoothed =
        |values: &[f64; 24], hour: usize| values[(hour + 23) % 24] + 2.0 * values[hour] + values[(hour + 1) % 24];
    let rates: [f64; 24] = std::array::from_fn(|hour| (1.0 + smoothed(&counts, hour)) / smoothed(&hours, hour));
    rates.map(|rate| rate * 24.0 / rates.iter().sum::<f64>())
}

impl RateModel {
    /// The pace that the time of day gives to the slot from `time`.
    fn daily_factor(&self, time: i64) -> f64 {
        let time = self.timezone.local(time);
        (0..6).map(|part| self.by_hour[hour_of_day(time + self.slot * (2 * part + 1) / 12)]).sum::<f64>() / 6.0
    }
}

#[derive(Clone)]
struct SharedClock {
    rates: RateModel,
    start: i64,
    end: i64,
    /// The logarithm of the bursts now, in standard deviations.
    log_rate: f64,
    stream: Stream,
    /// The seconds at the usual pace that have passed by the start of each slot. It grows as it is needed.
    work: Vec<f64>,
}

impl SharedClock {
    fn add_slot(&mut self) {
        let RateModel { slot, spread, persistence, .. } = self.rates;
        self.log_rate = persistence * self.log_rate + (1.0 - persistence * persistence).sqrt() * self.stream.normal();
        let last = self.work.len() - 1;
        let pace = self.rates.daily_factor(self.start + last as i64 * slot)
            * (spread * self.log_rate - spread * spread / 2.0).exp();
        self.work.push(self.work[last] + pace * slot as f64);
    }
}

impl Clock for SharedClock {
    fn stretch(&mut self, now: i64, seconds: f64) -> f64 {
        let slot = self.rates.slot as f64;
        let position = (now - self.start) as f64 / slot;
        let mut index = position as usize;
        while self.work.len() < index + 2 {
            self.add_slot();
        }
        let goal = self.work[index] + position.fract() * (self.work[index + 1] - self.work[index]) + seconds;
        while self.work[index + 1] < goal {
            index += 1;
            if index as f64 * slot > (self.end - self.start) as f64 {
                return (self.end - now) as f64 + slot;
            }
            if self.work.len() < index + 2 {
                self.add_slot();
            }
        }
        (index as f64 + (goal - self.work[index]) / (self.work[index + 1] - self.work[index]) - position) * slot
    }
}

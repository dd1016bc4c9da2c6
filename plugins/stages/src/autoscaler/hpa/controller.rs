//! One HPA at work. It skips the syncs at which nothing can happen.

use std::collections::VecDeque;

use skx_core::{Controller, Decision, PolicyUnit, Reading, SelectPolicy, StepSeries};

use super::settings::{Direction, Settings};

pub struct HpaController<'a> {
    known: &'a StepSeries<Option<Settings>>,
    learned: &'a Settings,
    /// Those of them that hold now, and until when.
    settings: (&'a Settings, i64),
    sleeps: bool,
    sync_period: i64,
    /// The time of some sync.
    phase: i64,
    /// The replicas that it has wanted, each after the last sync at which it did.
    recommendations: VecDeque<(i64, i64)>,
    /// The time and the size of its recent steps up, and down.
    steps: [Vec<(i64, i64)>; 2],
}

impl<'a> HpaController<'a> {
    pub fn new(
        known: &'a StepSeries<Option<Settings>>,
        learned: &'a Settings,
        sleeps: bool,
        sync_period: i64,
        phase: i64,
    ) -> Self {
        let (settings, recommendations, steps) = ((learned, i64::MIN), VecDeque::new(), Default::default());
        Self { known, learned, settings, sleeps, sync_period, phase, recommendations, steps }
    }

    fn settings_at(&mut self, time: i64) -> &'a Settings {
        if time >= self.settings.1 {
            let until = self.known.next_change(time).unwrap_or(i64::MAX);
            self.settings = (self.known.get(time).and_then(Option::as_ref).unwrap_or(self.learned), until);
        }
        self.settings.0
    }

    fn recommend(&self, settings: &Settings, Reading { demand, replicas, .. }: Reading) -> i64 {
        let tolerated = 1.0 - settings.down.tolerance..=1.0 + settings.up.tolerance;
        if tolerated.contains(&(demand / replicas as f64)) { replicas } else { Reading::replicas_for(demand) }
    }

    fn remember(&mut self, settings: &Settings, time: i64, wanted: i64) {
        // The syncs that were skipped would all have made the last recommendation again.
        if let Some((last_made, _)) = self.recommendations.back_mut() {
            *last_made = (time - self.sync_period).max(*last_made);
        }
        if self.recommendations.back().is_some_and(|(_, last)| *last == wanted) {
            self.recommendations.pop_back();
        }
        self.recommendations.push_back((time, wanted));
        while self.recommendations[0].0 < time - settings.up.window.max(settings.down.window) {
            self.recommendations.pop_front();
        }
    }

    fn wanted_since(&self, time: i64) -> impl Iterator<Item = i64> {
        self.recommendations.iter().filter(move |(made, _)| *made >= time).map(|(_, wanted)| *wanted)
    }

    /// The replicas that the windows and the policies allow, before the bounds. `most_wanted` is in the scale-down window.
    fn normalize(&self, settings: &Settings, time: i64, replicas: i64, most_wanted: i64) -> i64 {
        if !settings.has_behavior {
            return most_wanted.min((2 * replicas).max(4));
        }
        let least_wanted = self.wanted_since(time - settings.up.window).min().unwrap_or(replicas);
        match replicas.max(least_wanted).min(most_wanted) {
            up if up > replicas => up.min(replicas + self.allowance(&settings.up, 1, time, replicas)),
            down => down.max(replicas - self.allowance(&settings.down, -1, time, replicas)),
        }
    }

    /// The largest step that the policies allow, up for a `sign` of 1 and down for -1.
    fn allowance(&self, direction: &Direction, sign: i64, time: i64, replicas: i64) -> i64 {
        let allowances = direction.policies.iter().map(|policy| {
            let recent = self.steps.iter().flatten().filter(|(made, _)| time - made < policy.period_seconds.into());
            let at_start = replicas - recent.map(|(_, step)| step).sum::<i64>();
            let by_share = at_start as f64 * (1.0 + sign as f64 * f64::from(policy.value) / 100.0);
            let limit = match policy.unit {
                PolicyUnit::Pods => at_start + sign * i64::from(policy.value),
                PolicyUnit::Percent if sign > 0 => by_share.ceil() as i64,
                PolicyUnit::Percent => by_share as i64,
            };
            (sign * (limit - replicas)).max(0)
        });
        match direction.select {
            SelectPolicy::Max => allowances.max().unwrap_or(0),
            SelectPolicy::Min => allowances.min().unwrap_or(0),
            SelectPolicy::Disabled => 0,
        }
    }

    /// As in Kubernetes, it overwrites a step that its own direction no longer counts, even if the other still would.
    fn note_step(&mut self, settings: &Settings, time: i64, step: i64) {
        let (steps, direction) =
            if step > 0 { (&mut self.steps[0], &settings.up) } else { (&mut self.steps[1], &settings.down) };
        match steps.iter_mut().rfind(|(made, _)| time - made >= direction.longest_period()) {
            Some(outdated) => *outdated = (time, step),
            None => steps.push((time, step)),
        }
    }
}

impl Controller for HpaController<'_> {
    fn sync(&mut self, reading: Reading) -> Decision {
        let Reading { time, replicas, min, max, .. } = reading;
        if self.recommendations.is_empty() {
            self.recommendations.push_back((time, replicas));
        }
        let early_by = (self.phase - time).rem_euclid(self.sync_period);
        if early_by > 0 {
            return Decision { replicas, next_sync: Some(time + early_by) };
        }
        let settings = self.settings_at(time);
        let wanted = self.recommend(settings, reading);
        self.remember(settings, time, wanted);
        let next = match self.wanted_since(time - settings.down.window).fold(wanted, i64::max) {
            0 if self.sleeps => 0,
            _ if replicas == 0 => min,
            most_wanted => self.normalize(settings, time, replicas, most_wanted).clamp(min, max),
        };
        // Only policies count the steps.
        if next != replicas && settings.has_behavior {
            self.note_step(settings, time, next - replicas);
        }
        let is_disabled =
            (if wanted > replicas { &settings.up } else { &settings.down }).select == SelectPolicy::Disabled;
        let goal = if wanted == 0 && self.sleeps { 0 } else { wanted.clamp(min, max) };
        let is_settled = next == replicas && self.recommendations.len() == 1 && (goal == replicas || is_disabled);
        // With no policies, what holds it still does so until the oldest recommendation leaves the window.
        let is_held = next == replicas && !settings.has_behavior && self.recommendations.len() > 1;
        let held_for = if is_held { (self.recommendations[0].0 + settings.down.window - time).max(0) } else { 0 };
        let next_sync = time + (held_for / self.sync_period + 1) * self.sync_period;
        Decision { replicas: next, next_sync: (!is_settled).then_some(next_sync) }
    }
}

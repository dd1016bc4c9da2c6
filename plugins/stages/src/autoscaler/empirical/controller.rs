//! One workload in one sample: it draws when it next scales, and by how much.

use skx_core::{Controller, Decision, Hpa, Reading, StepSeries, Stream};

use super::hazards::Odds;
use super::history::History;
use super::luck::Luck;
use super::situation::{Memory, Situation, shortfall};
use super::ticks::next_tick;

/// How often to draw for a recorded step that keeps a workload within its band.
const TRIES: usize = 8;

pub struct EmpiricalController<'a> {
    pub history: &'a History,
    pub odds: &'a Odds,
    pub hpa: Option<&'a StepSeries<Option<Hpa>>>,
    /// From a scale-up to a scale-down, unless its HPA sets a window.
    pub shortest_wait: i64,
    pub memory: Memory,
    /// The first tick at which it may still step.
    pub first_tick: i64,
    /// The last situation, with its odds.
    pub seen: Option<(Situation, [f64; 2])>,
    pub luck: Luck,
    pub stream: Stream,
}

impl EmpiricalController<'_> {
    fn earliest_scale_down(&self, time: i64) -> i64 {
        let window = self.hpa.and_then(|hpa| hpa.get(time)?.as_ref()?.scale_down_window());
        let (made, step) = self.memory.last_step;
        if step > 0 { made + window.unwrap_or(self.shortest_wait) } else { made }
    }

    /// The odds of a step up and down at the sampling step `time`, and until when they hold.
    fn odds_at(&mut self, time: i64, Reading { demand, replicas, min, max, .. }: Reading) -> ([f64; 2], i64) {
        let (situation, until) = self.memory.look(&self.history.units, time, demand, replicas);
        let ((low, high), shortfall) = (self.history.band, shortfall(demand, replicas));
        // Outside its band there is no example to go by, and it does what any autoscaler would.
        let [up, down] = match shortfall {
            _ if shortfall > high => [1e9, 0.0],
            _ if shortfall < low => [0.0, 1e9],
            _ => {
                let known = self.seen.filter(|(last, _)| *last == situation);
                self.seen.insert(known.unwrap_or_else(|| (situation, self.odds.at(situation)))).1
            }
        };
        let scales_down_from = self.earliest_scale_down(time);
        let can_shrink = time >= scales_down_from && replicas > if self.history.units.fewest == 0 { 0 } else { min };
        let until = if time < scales_down_from { until.min(scales_down_from) } else { until };
        ([if replicas < max { up } else { 0.0 }, if can_shrink { down } else { 0.0 }], until)
    }

    /// The replicas after a step like a recorded one at about this shortfall, if it has any that way.
    fn step(&mut self, is_down: bool, Reading { demand, replicas, min, max, .. }: Reading) -> i64 {
        let (steps, shortfall) = (&self.history.steps[usize::from(is_down)], shortfall(demand, replicas));
        let reach = steps.len().isqrt() / 2 + 1;
        let first = steps.partition_point(|(own, _)| *own < shortfall).saturating_sub(reach);
        let near = &steps[first..steps.len().min(steps.partition_point(|(own, _)| *own <= shortfall) + reach)];
        let (low, high) = self.history.band;
        let allowed = (shortfall - high).ceil() as i64..=(shortfall - low).floor() as i64;
        let drawn = (0..near.len().min(TRIES)).map(|_| near[self.stream.below(near.len())].1);
        let mut sizes = drawn.chain(near.is_empty().then_some(if is_down { -1 } else { 1 }));
        // If none keeps it within its band, it moves only as far as it must.
        match replicas
            + sizes.find(|size| allowed.contains(size)).unwrap_or(0.min(*allowed.end()).max(*allowed.start()))
        {
            ..=0 if self.history.units.fewest == 0 => 0,
            next => next.clamp(min, max),
        }
    }
}

impl Controller for EmpiricalController<'_> {
    fn sync(&mut self, mut reading: Reading) -> Decision {
        let (tick, now) = (self.history.units.tick, reading.time);
        reading.max =
            self.history.maximum.map_or(reading.max, |most| most.clamp(reading.min.min(reading.max), reading.max));
        loop {
            let time = next_tick(now.max(self.first_tick), self.first_tick, tick);
            let ([up, down], until) = self.odds_at(time, reading);
            let [up, down] = [up, down].map(|odds| odds / (1.0 + up + down));
            // It looks no further than its demand is likely to hold.
            let (until, mut due) = (until.min(time + self.history.units.renewal), time);
            while due < until && (up..1.0 - down).contains(&self.luck.at(due)) {
                due += tick;
            }
            if due > now {
                return Decision { replicas: reading.replicas, next_sync: Some(due) };
            }
            let replicas = self.step(self.luck.at(now) >= up, reading);
            if replicas != reading.replicas {
                self.memory.last_step = (now, replicas - reading.replicas);
            }
            (reading.replicas, self.first_tick) = (replicas, now + tick);
        }
    }
}

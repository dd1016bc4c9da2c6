//! One workload in one sample of a scenario: its demand, and the autoscaler that follows it.

use super::plan::WorkloadPlan;
use crate::model::Origin;
use crate::scenario::{LoadCurve, Pace};
use crate::trace::{Autoscaler, ObjectId, Spec};
use crate::traits::{Statistics, WalkStart};

/// Keeps 3 x 1/3 from being rounded up to 2.
const MARGIN: f64 = 1e-9;
/// A demand is more than the replicas below it by this much at least.
const LEAST_PART: f64 = 0.01;
const MAX_REPLICAS: u32 = i32::MAX as u32;

/// What one sample has drawn for a workload.
#[derive(Clone, Copy)]
pub struct Luck {
    /// How much of its last replica it needs where no load says so, above 0 and up to 1.
    pub last_replica: f64,
    /// How far it is off its calibration, in standard deviations.
    pub offset: f64,
}

pub struct Follower<'a> {
    /// The workload of the input that it is, or is a copy of.
    pub original: ObjectId,
    plan: &'a WorkloadPlan,
    load: &'a LoadCurve,
    statistics: &'a dyn Statistics,
    start: WalkStart,
    luck: Luck,
    /// What the walk has made of it, at the recorded load, and what it is in the output.
    walked: Option<Spec>,
    pub shown: Option<Spec>,
    /// The unrounded replicas that it last went by: at the recorded load, or at the scenario's traffic.
    demand: f64,
    last_scale_up: Option<i64>,
    /// When it next looks at its load.
    pub next_look: Option<i64>,
    /// Whether it ever wanted more than the autoscaler of the recording allows.
    pub was_capped: bool,
}

impl<'a> Follower<'a> {
    pub fn new(
        original: ObjectId,
        plan: &'a WorkloadPlan,
        load: &'a LoadCurve,
        statistics: &'a dyn Statistics,
        start: WalkStart,
        luck: Luck,
    ) -> Self {
        let (walked, shown, last_scale_up, next_look) = (None, None, None, None);
        let (demand, was_capped) = (0.0, false);
        Self {
            original,
            plan,
            load,
            statistics,
            start,
            luck,
            walked,
            shown,
            demand,
            last_scale_up,
            next_look,
            was_capped,
        }
    }

    /// Takes a change that the walk made.
    pub fn take(&mut self, time: i64, to: Option<Spec>) {
        let is_opening = time == self.start.time;
        if self.plan.is_held() && !is_opening {
            return;
        }
        let before = std::mem::replace(&mut self.walked, to.clone());
        let Some(spec) = to else {
            (self.shown, self.next_look) = (None, None);
            return;
        };
        if self.plan.is_held() || (is_opening && self.start.origin == Origin::LastState) {
            // A continuation opens as the recording ended, and the scenario's load begins there.
            (self.shown, self.next_look) = (Some(spec), (!self.plan.is_held()).then_some(time + 1));
            self.last_scale_up = (self.load.at(time) < 1.0).then_some(time);
            return;
        }
        let is_new = before.as_ref().is_none_or(|before| before.replicas == 0 && self.plan.calibration.is_none());
        let own_step = f64::from(spec.replicas) - before.as_ref().map_or(0.0, |before| before.replicas.into());
        let was_in_step = before.is_some_and(|before| before.replicas == self.replicas());
        let replicas = if is_new { spec.replicas } else { self.replicas() };
        self.shown = Some(Spec { replicas, ..spec });
        if self.plan.calibration.is_none() && own_step != 0.0 {
            self.demand = 0.0;
        }
        if is_new || (was_in_step && self.plan.calibration.is_none() && self.factor(time) == 1.0) {
            // The walk has drawn the timing of this step already.
            let wanted = self.wanted(time);
            self.move_to(wanted, time, !is_opening);
            self.plan_next_look(time, wanted);
        } else if self.plan.calibration.is_none() && own_step != 0.0 {
            self.step(time, own_step);
        }
    }

    /// Looks at its load, at the time that it had planned to.
    pub fn look(&mut self, time: i64) {
        self.step(time, 0.0);
    }

    /// Goes as far towards the wanted replicas as its pace allows. A step that the walk took is never too large.
    fn step(&mut self, time: i64, own_step: f64) {
        let (replicas, wanted) = (self.replicas(), self.wanted(time));
        let outgrown = self.plan.response.most.map_or(1.0, |most| f64::from(replicas.max(wanted)) / f64::from(most));
        let largest = |pace: Pace, own_step: f64| {
            let usual = (pace.replicas * outgrown.max(1.0)).max(pace.share * f64::from(replicas));
            usual.max((own_step * self.factor(time)).ceil()).max(1.0) as u32
        };
        let (fewest, most) = self.bounds(time);
        let must_wait = self.last_scale_up.is_some_and(|scaled_up| time - scaled_up < self.window(time));
        let next = match wanted {
            0 => 0,
            _ if wanted >= replicas => {
                wanted.min(replicas.saturating_add(largest(self.plan.response.up, own_step))).max(fewest)
            }
            _ if must_wait => replicas.min(most),
            _ => wanted.max(replicas.saturating_sub(largest(self.plan.response.down, -own_step))).min(most),
        };
        self.move_to(next, time, true);
        self.plan_next_look(time, wanted);
    }

    fn move_to(&mut self, replicas: u32, time: i64, is_step: bool) {
        if is_step && replicas > self.replicas() {
            self.last_scale_up = Some(time);
        }
        if let Some(spec) = &mut self.shown {
            spec.replicas = replicas;
        }
    }

    pub fn replicas(&self) -> u32 {
        self.shown.as_ref().map_or(0, |spec| spec.replicas)
    }

    /// In proportion to the load, rounded up, and within its bounds.
    fn wanted(&mut self, time: i64) -> u32 {
        let (walked, (fewest, most)) = (self.walked.as_ref().map_or(0, |spec| spec.replicas), self.bounds(time));
        let demand = match &self.plan.calibration {
            _ if walked == 0 && self.plan.calibration.is_none() => return self.plan.rule.min.unwrap_or(0),
            _ if !self.plan.response.scales => {
                // One that always sat at its maximum is the most surely held back.
                self.was_capped |= walked >= most && self.plan.rule.max.is_none() && self.factor(time) > 1.0;
                return self.replicas().clamp(fewest, most);
            }
            Some(calibration) => {
                let on_curve = calibration.at(self.factor(time));
                self.tolerate(on_curve * (calibration.spread * self.luck.offset).exp())
            }
            None => {
                // The walk gives the whole replicas, and its load says how much of the last one is needed.
                let below = f64::from(walked - 1);
                let part = self.statistics.demand(self.original, time).map(|demand| demand - below);
                self.tolerate(below + part.unwrap_or(self.luck.last_replica).clamp(LEAST_PART, 1.0)) * self.factor(time)
            }
        };
        let wanted = (demand - MARGIN).ceil() as u32;
        if demand == 0.0 && self.plan.calibration.is_some() && self.factor(time) > 0.0 {
            // At this traffic it was scaled to none.
            return self.plan.rule.min.unwrap_or(0);
        }
        self.was_capped |= wanted > most && self.plan.rule.max.is_none();
        wanted.clamp(fewest, most)
    }

    /// The demand to go by: the last one, unless this is far enough from it.
    fn tolerate(&mut self, demand: f64) -> f64 {
        if (demand - self.demand).abs() > self.plan.response.tolerance * self.demand {
            self.demand = demand;
        }
        self.demand
    }

    /// The highest load of the scenario that it has seen within its window.
    fn factor(&self, time: i64) -> f64 {
        let seen = time - self.delay();
        self.load.highest(seen - self.window(time), seen)
    }

    /// It cannot respond in the very second of a change.
    fn delay(&self) -> i64 {
        self.plan.response.delay.max(1)
    }

    fn autoscaler(&self, time: i64) -> Option<Autoscaler> {
        self.plan.autoscalers[self.start.trace].iter().rfind(|(since, _)| *since <= time)?.1
    }

    fn window(&self, time: i64) -> i64 {
        let configured = self.autoscaler(time).and_then(|autoscaler| autoscaler.scale_down_window);
        configured.unwrap_or(0).min(self.start.end - self.start.time).max(self.plan.response.scale_down_wait)
    }

    fn bounds(&self, time: i64) -> (u32, u32) {
        let recorded = self.autoscaler(time).map(|autoscaler| (autoscaler.min.max(1) as u32, autoscaler.max as u32));
        let (fewest, most) = recorded.unwrap_or((1, MAX_REPLICAS));
        self.plan.rule.bounds(fewest, most)
    }

    fn plan_next_look(&mut self, time: i64, wanted: u32) {
        let (response, replicas) = (&self.plan.response, self.replicas());
        let (delay, window) = (self.delay(), self.window(time));
        let changes = [delay, delay + window].map(|lag| self.load.next_change(time - lag).map(|change| change + lag));
        let drifts = response.demand_step.filter(|_| self.plan.calibration.is_none()).map(|step| time + step);
        let pace = if wanted < replicas { response.down } else { response.up };
        let due = match wanted == replicas {
            true => changes.into_iter().chain([drifts]).flatten().min(),
            false => Some(time + pace.period),
        };
        self.next_look = due.map(|due| due + (response.beat - due).rem_euclid(pace.period));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::Scope;
    use crate::scenario::{LoadEvent, Response, Scenario};
    use crate::trace::{ManifestId, ObjectKey, TimePoint};
    use crate::traits::Transition;

    const END: i64 = 4000;

    struct NoLoad;

    impl Statistics for NoLoad {
        fn weight(&self, _: &Scope, _: &Transition<'_>) -> f64 {
            1.0
        }

        fn mean_wait(&self, _: &Scope, _: &Transition<'_>) -> f64 {
            1.0
        }
    }

    /// Kubernetes' rule, second by second: the most that was wanted within the window, and at most double or 4 more.
    fn by_the_book(demand: f64, load: &LoadCurve) -> Vec<u32> {
        let wanted = |time: i64| (demand * load.at(time - 1) - MARGIN).ceil().max(1.0) as u32;
        let (mut replicas, mut scaled_up) = (vec![wanted(0)], i64::MIN / 2);
        for time in 1..=END {
            let now = replicas[replicas.len() - 1];
            let most = (time - 300..=time).map(wanted).max().unwrap();
            replicas.push(match time % 15 {
                0 if most > now => {
                    scaled_up = time;
                    most.min((2 * now).max(now + 4))
                }
                0 if time - scaled_up >= 300 => most,
                _ => now,
            });
        }
        replicas
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(48))]
        #[test]
        fn looking_only_when_the_load_moves_gives_what_looking_in_every_period_does(
            events in prop::collection::vec((1..3000i64, 1..900i64, 0..200i64, 0.0..6.0), 1..3),
            (replicas, last_replica) in (1..20u32, 0.05..1.0),
        ) {
            let event = |(at, lasts, ramp, load)| LoadEvent { lasts: Some(lasts), ramp, ..LoadEvent::new(TimePoint::Offset(at), load) };
            let scenario = Scenario { events: events.into_iter().map(event).collect(), ..Scenario::default() };
            let key = ObjectKey::new("apps/v1", "Deployment", "n", "web");
            let (load, rule) = (scenario.curve(&key, 0, END), scenario.rule(&key));
            let plan = WorkloadPlan { response: Response::default(), rule, autoscalers: vec![Vec::new()], calibration: None };
            let start = WalkStart { trace: 0, origin: Origin::FirstState, time: 0, end: END, lead_in: 0 };
            let mut follower = Follower::new(ObjectId(0), &plan, &load, &NoLoad, start, Luck { last_replica, offset: 0.0 });
            follower.take(0, Some(Spec { manifest: ManifestId(0), replicas, requests: Default::default() }));
            let at = |time: i64| {
                if follower.next_look == Some(time) {
                    follower.look(time);
                }
                follower.replicas()
            };
            let found: Vec<u32> = (0..=END).map(at).collect();
            let expected = by_the_book(f64::from(replicas - 1) + last_replica, &load);
            prop_assert_eq!(found.iter().zip(&expected).position(|(found, expected)| found != expected), None);
        }
    }
}

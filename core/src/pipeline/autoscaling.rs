//! The replicas of one sample: each workload's demand, times the scenario's factor, goes to its autoscaler.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::Model;
use super::followers::WorkloadPlan;
use super::what_if::Factors;
use crate::error::{Error, Result};
use crate::model::Origin;
use crate::random::Seed;
use crate::scenario::{FactorCurve, WorkloadRule};
use crate::step_series::StepSeries;
use crate::trace::{Catalog, Change, Ending, Gauge, Hpa, Measure, ObjectId, Spec};
use crate::traits::{Controller, ControllerSeeds, Demands, Reading, WalkStart};

const NEVER: i64 = i64::MAX;
const GOLDEN_RATIO: f64 = 1.618_033_988_749_895;

pub(super) struct Autoscaling<'a> {
    model: &'a Model,
    drawn: Box<dyn Demands + 'a>,
    /// By follower, with the time until which they hold.
    demands: Vec<f64>,
    demands_due: i64,
    /// Those whose replicas are not simply the chain's, and by object of the output the place of each.
    workloads: Vec<Workload<'a>>,
    places: Vec<Option<usize>>,
    /// The places of those that a new demand wakes.
    followers: Vec<usize>,
    /// When each is next due. An entry is void if the workload has since planned otherwise.
    timers: BinaryHeap<Reverse<(i64, usize)>>,
    woken: Vec<usize>,
    /// See [`Demands::under_load`].
    doubt: f64,
}

/// The demands of one moment.
#[derive(Clone, Copy)]
struct Present<'a> {
    time: i64,
    /// Whether no autoscaler acts yet.
    is_fixed: bool,
    demands: &'a [f64],
    drawn: &'a dyn Demands,
    doubt: f64,
}

/// Spreads the samples evenly over a bell curve, from its middle: the second and third lie at its quartiles, and so on.
fn doubt_of(sample: usize) -> f64 {
    let share = f64::from((sample as u32 + 1).reverse_bits()) / 2f64.powi(32);
    // The logistic distribution with a variance of 1.
    (share / (1.0 - share)).ln() * 3f64.sqrt() / std::f64::consts::PI
}

struct Workload<'a> {
    /// In the output, and the one of the input that it stands for.
    object: ObjectId,
    original: ObjectId,
    plan: &'a WorkloadPlan,
    /// Its place among the demands, if it follows a load in this sample.
    follower: Option<usize>,
    rule: &'a WorkloadRule,
    hpa: &'a StepSeries<Option<Hpa>>,
    bounds: Bounds,
    /// The request with which its demand was measured, or 0.
    measured_cpu: i64,
    factor: &'a FactorCurve,
    controller: Option<Box<dyn Controller + 'a>>,
    /// The share of its last replica that it does not need, if the chain walks its replicas.
    spare: f64,
    /// The replicas with which it opens, if those are not the ones that its demand asks for.
    opens_with: Option<i64>,
    /// Nothing is done to it after this time.
    held_after: i64,
    /// What the chain has made of it, and what it is in the output.
    walked: Option<Spec>,
    shown: Option<Spec>,
    is_running: bool,
    due: i64,
    /// Its recorded target over the scenario's, or over that of this sample's input trace.
    by_target: f64,
    /// The time at which the sample opens.
    opens: i64,
    /// The seconds for which it has wanted more than its maximum, and since when it has if it still does.
    capped: (i64, Option<i64>),
    /// Kept only where it is measured or a scenario changes it, since it grows with the length of the sample.
    demand: Option<StepSeries<f64>>,
}

/// What a workload's HPA and the scenario allow it. They are kept at hand, since each new demand needs them.
#[derive(Clone, Copy)]
struct Bounds {
    min: i64,
    max: i64,
    /// The replicas that it has in place of none. A bound of the scenario keeps it from sleeping.
    asleep: i64,
    /// When its HPA next changes.
    until: i64,
}

impl Bounds {
    fn at(time: i64, hpas: &StepSeries<Option<Hpa>>, rule: &WorkloadRule) -> Self {
        let hpa = hpas.get(time).and_then(Option::as_ref);
        let (min, max) = rule.bounds(hpa.map_or((1, i32::MAX.into()), |hpa| (hpa.min.max(1), hpa.max)));
        let until = hpas.next_change(time).unwrap_or(NEVER);
        Self { min, max, asleep: rule.min.map_or(0, i64::from), until }
    }
}

impl<'a> Autoscaling<'a> {
    /// The walk begins at `start`, and the sample at `opening`.
    pub fn new(
        model: &'a Model,
        factors: &'a Factors<'a>,
        [start, opening]: [&WalkStart; 2],
        sample: usize,
        keeps_demand: bool,
        seed: Seed,
    ) -> Self {
        let (followers, mut stream) = (&model.followers, seed.stream());
        let start = WalkStart { lead_in: opening.time - start.time, ..*start };
        let is_at_origin = start.time == start.origin.time(&model.observed.traces[start.trace]);
        // Steps of the golden ratio spread evenly, so that any number of samples has a doubtful load in about its share.
        let chance = (model.seed.derive("doubtful loads", 0).stream().uniform() + sample as f64 * GOLDEN_RATIO).fract();
        let (mut workloads, mut places) = (Vec::new(), vec![None; model.scaling.catalog.objects().len()]);
        for (object, original) in model.scaling.copies(&model.observed) {
            let (plan, rule, factor) =
                (&followers.plans[original.index()], model.what_if.rule(original), factors.of(original));
            let follower = plan.follower.filter(|_| chance < plan.probability);
            let has_demand = follower.is_some() || plan.is_changed;
            if !has_demand && !rule.is_set() {
                continue;
            }
            let is_held = rule.hold == Some(true);
            let controller = plan.controller.filter(|_| has_demand && !is_held);
            // Only a continuation opens as the recording ended. Any other trace opens at the scenario's load.
            let own_target = plan.targets[start.trace];
            let stated_at = plan.measurement.map(|own| own.target).or(own_target);
            let by_target =
                stated_at.zip(rule.target.or(own_target)).map_or(1.0, |(stated_at, asked)| stated_at / asked);
            let is_retargeted = stated_at.is_some() && rule.target.is_some_and(|asked| Some(asked) != own_target);
            let is_as_recorded =
                is_at_origin && factor.at(start.time) == 1.0 && !plan.follows_traffic && !is_retargeted;
            let keeps_opening = opening.origin == Origin::LastState || is_as_recorded || controller.is_none();
            let own = seed.derive("workload", object.index());
            let seeds = ControllerSeeds { own, of_load: plan.load.map_or(own, |load| seed.derive("followers", load)) };
            places[object.index()] = Some(workloads.len());
            workloads.push(Workload {
                object,
                original,
                plan,
                follower,
                rule,
                hpa: &plan.hpas[start.trace],
                bounds: Bounds::at(start.time, &plan.hpas[start.trace], rule),
                measured_cpu: plan.measurement.map_or(0, |own| own.cpu),
                factor,
                controller: controller.map(|own| followers.controllers.start(own, &start, seeds)),
                spare: stream.uniform(),
                opens_with: keeps_opening.then_some(plan.replicas[start.trace]),
                held_after: if is_held { opening.time } else { NEVER },
                walked: None,
                shown: None,
                is_running: false,
                due: NEVER,
                by_target,
                opens: opening.time,
                capped: (0, None),
                demand: (keeps_demand && controller.is_some() && (plan.is_changed || plan.measurement.is_some()))
                    .then(StepSeries::default),
            });
        }
        Self {
            model,
            drawn: followers.loads.draw(&start, seed.derive("loads", 0)),
            demands: vec![0.0; followers.count()],
            demands_due: if workloads.iter().any(|own| own.follower.is_some()) { start.time } else { NEVER },
            followers: (0..workloads.len()).filter(|place| workloads[*place].follows_load()).collect(),
            workloads,
            places,
            timers: BinaryHeap::new(),
            woken: Vec::new(),
            doubt: doubt_of(sample),
        }
    }

    /// It has all workloads of the output.
    pub fn catalog(&self) -> &Catalog {
        &self.model.scaling.catalog
    }

    /// The next time at which it may change anything by itself.
    pub fn next_due(&self) -> i64 {
        self.timers.peek().map_or(NEVER, |Reverse((due, _))| *due).min(self.demands_due)
    }

    /// Turns the chain's `changes` of one second into those of the output. With `is_fixed`, no autoscaler acts yet.
    pub fn run(&mut self, time: i64, is_fixed: bool, changes: &mut Vec<Change>) -> Result<()> {
        if self.workloads.is_empty() {
            return Ok(());
        }
        changes.retain_mut(|change| {
            let Some(&Some(place)) = self.places.get(change.object.index()) else { return true };
            self.workloads[place].walked = change.to.take();
            self.woken.push(place);
            false
        });
        while let Some(&Reverse((due, place))) = self.timers.peek().filter(|Reverse((due, _))| *due <= time) {
            self.timers.pop();
            self.woken.extend((self.workloads[place].due == due).then_some(place));
        }
        if time >= self.demands_due {
            self.renew_demands(time)?;
        }
        self.woken.sort_unstable();
        self.woken.dedup();
        let present = Present { time, is_fixed, demands: &self.demands, drawn: &*self.drawn, doubt: self.doubt };
        for place in self.woken.drain(..) {
            let workload = &mut self.workloads[place];
            changes.extend(workload.update(present));
            if workload.due <= time {
                return Err(Error::plugin(self.model.config.autoscaler.typetag_name(), "its next sync must be later"));
            }
            // A new demand wakes each follower anyway.
            if workload.due < if workload.follows_load() { self.demands_due } else { NEVER } {
                self.timers.push(Reverse((workload.due, place)));
            }
        }
        Ok(())
    }

    fn renew_demands(&mut self, time: i64) -> Result<()> {
        self.demands_due = self.drawn.advance(time, &mut self.demands);
        if self.demands_due <= time || !self.demands.iter().all(|demand| (0.0..f64::INFINITY).contains(demand)) {
            let cause = "its demands must be finite, not negative, and hold until a later time";
            return Err(Error::plugin(self.model.config.load.typetag_name(), cause));
        }
        self.woken.extend(&self.followers);
        Ok(())
    }

    /// What it knows of a sample that lasts until `end`.
    pub fn finish(self, end: i64) -> Ending {
        let (mut at_autoscaler_max, mut gauges) = (BTreeMap::new(), BTreeMap::new());
        for workload in self.workloads {
            if let seconds @ 1.. = workload.seconds_capped(end) {
                at_autoscaler_max.entry(workload.original).or_insert(seconds);
            }
            gauges.extend(workload.demand.map(|demand| (workload.object, Gauge { demand, ..Gauge::default() })));
        }
        Ending { end, at_autoscaler_max, gauges, ..Ending::default() }
    }
}

impl Workload<'_> {
    fn follows_load(&self) -> bool {
        self.follower.is_some() && self.controller.is_some()
    }

    /// Lets it act, and gives its change if it made one.
    fn update(&mut self, present: Present<'_>) -> Option<Change> {
        let time = present.time;
        self.due = NEVER;
        if time > self.held_after {
            return None;
        }
        let replicas = self.walked.as_ref().map(|walked| walked.replicas.into());
        let replicas = replicas.map(|walked| self.scale(present, walked));
        if replicas.is_none() {
            self.note(time, 0.0, false);
        }
        self.is_running &= replicas.is_some();
        if let Some((walked, replicas)) = self.walked.as_ref().zip(replicas) {
            let is_shown = |shown: &Spec| {
                (shown.manifest, shown.replicas, &shown.requests) == (walked.manifest, replicas, &walked.requests)
            };
            if self.shown.as_ref().is_some_and(is_shown) {
                return None;
            }
            self.shown = Some(Spec { replicas, ..walked.clone() });
        } else {
            self.shown.take()?;
        }
        Some(Change { time, object: self.object, to: self.shown.clone() })
    }

    fn demand(&self, Present { time, demands, drawn, doubt, .. }: Present<'_>, walked: i64) -> f64 {
        let mut demand = self.follower.map_or((walked as f64 - self.spare).max(0.0), |follower| demands[follower]);
        let factor = self.factor.at(time);
        if factor != 1.0 {
            demand = drawn.under_load(self.follower, demand, factor, doubt);
        }
        // Pods that ask for more CPU than those that were measured need to be fewer.
        if let (measured @ 1.., Some(spec)) = (self.measured_cpu, &self.walked)
            && let cpu @ 1.. = spec.measure(Measure::Cpu)
        {
            demand *= measured as f64 / cpu as f64;
        }
        demand * self.by_target
    }

    /// What happens before the sample opens counts as its opening.
    fn note(&mut self, time: i64, demand: f64, is_capped: bool) {
        let time = time.max(self.opens);
        if let Some(kept) = &mut self.demand {
            kept.push(time, (100.0 * demand).round() / 100.0);
        }
        self.capped = (self.seconds_capped(time), is_capped.then_some(time));
    }

    fn seconds_capped(&self, until: i64) -> i64 {
        self.capped.0 + self.capped.1.map_or(0, |since| until - since)
    }

    /// Its replicas, given those of the chain, which for a follower only say whether it has started.
    fn scale(&mut self, present: Present<'_>, walked: i64) -> u32 {
        let Present { time, is_fixed, .. } = present;
        if time >= self.bounds.until {
            self.bounds = Bounds::at(time, self.hpa, self.rule);
        }
        let Bounds { min, max, asleep, until: next_hpa } = self.bounds;
        let bounded = |replicas: i64| if replicas <= 0 { asleep } else { replicas.clamp(min, max) };
        let demand = self.demand(present, walked);
        let wanted = || Reading::replicas_for(demand);
        let has_started = walked > 0 || self.is_running;
        let is_capped = demand > max as f64 && wanted() > max && self.controller.is_some();
        self.note(time, if has_started { demand } else { 0.0 }, has_started && is_capped);

        self.due = if is_fixed { time + 1 } else { self.factor.next_change(time).unwrap_or(NEVER).min(next_hpa) };
        let is_follower = self.follower.is_some();
        if walked == 0 && !(is_follower && self.is_running) {
            (self.is_running, self.opens_with) = (false, self.opens_with.filter(|_| is_follower));
            return if is_fixed { 0 } else { asleep as u32 };
        }
        let replicas = match (std::mem::replace(&mut self.is_running, true), &self.shown) {
            _ if !is_follower && self.controller.is_none() && self.plan.has_scaled => walked,
            (true, Some(shown)) => shown.replicas.into(),
            _ if !is_follower && (self.opens_with.take().is_some() || self.controller.is_none()) => walked,
            _ if !is_follower => wanted().max(1),
            _ => self.opens_with.take().unwrap_or(wanted().max(i64::from(!self.plan.sleeps))),
        };
        if is_fixed {
            return replicas as u32;
        }
        let Some(controller) = &mut self.controller else { return bounded(replicas) as u32 };
        let decision = controller.sync(Reading { time, demand, replicas: bounded(replicas), min, max });
        self.due = self.due.min(decision.next_sync.unwrap_or(NEVER));
        bounded(decision.replicas) as u32
    }
}

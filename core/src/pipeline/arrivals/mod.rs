//! Jobs, CronJobs and bare Pods, which come and go instead of scaling.
//!
//! Each kind in each namespace is one stream of arrivals. They are timed by the recorded patterns, or by resampled
//! gaps. Each takes the spec of a recorded one, and the lifetime of another with the same requests.

mod patterns;
mod recorded;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use self::patterns::{Batch, Patterns};
use self::recorded::{RecordedObject, recorded_objects};
use super::passthrough::Background;
use super::what_if::ArrivalRates;
use crate::error::{Error, Result};
use crate::model::Observations;
use crate::random::{Seed, Stream};
use crate::settings::ArrivalMode;
use crate::trace::{Catalog, Change, ContainerRequests, Lifecycle, ObjectId};
use crate::traits::WalkStart;

/// A sample's arrivals are held in memory. This is also the most pods that a replay takes.
const MAX_ARRIVALS: usize = 5_000_000;
/// Requests that fewer recorded objects have than this borrow lifetimes from the whole stream.
const MIN_ALIKE: usize = 5;
/// Under `patterns`, a lifetime is drawn from those within this share of ranks of the recorded object's own. A burst of
/// short Jobs is then a burst of short Jobs again.
const NEAR_RANKS: f64 = 0.03;

#[derive(Default)]
struct ArrivalStream {
    lives: Vec<RecordedObject>,
    /// Indices into `lives`, one list for each second in which some arrived.
    batches: Vec<Vec<usize>>,
    gaps: Vec<f64>,
    /// By input trace, where it has enough arrivals to show any.
    patterns: Vec<Option<Patterns>>,
    /// Indices into `lives`, the shortest first: by their requests, and all of them.
    alike: HashMap<ContainerRequests, Vec<usize>>,
    everyone: Vec<usize>,
    is_cron: bool,
}

/// The time that one sample's arrivals fill.
pub(super) struct ArrivalSpan {
    /// They begin at an end of the input, so that those which still run when the sample opens are there.
    pub start: WalkStart,
    pub opens: i64,
    /// The most seconds with arrivals after that.
    pub max_events: Option<u64>,
}

pub(super) struct Arrivals {
    scale: f64,
    input: Arc<Catalog>,
    /// The seconds that the input traces last together.
    recorded_seconds: i64,
    streams: BTreeMap<(String, String), ArrivalStream>,
}

impl Arrivals {
    pub fn learn(observed: &Observations, mode: ArrivalMode, scale: f64) -> Self {
        let (input, recorded_seconds) = (observed.catalog.clone(), observed.duration().max(1));
        let mut arrivals = Self { scale, input, recorded_seconds, streams: BTreeMap::new() };
        for (index, trace) in observed.traces.iter().enumerate() {
            for life in recorded_objects(trace, index, mode) {
                let key = observed.catalog.key(life.object);
                let stream = arrivals.streams.entry((key.gvk(), key.namespace.clone())).or_default();
                stream.is_cron = key.kind == "CronJob";
                stream.lives.push(life);
            }
        }
        arrivals.streams.values_mut().for_each(|stream| stream.index(observed, mode));
        arrivals
    }

    /// Adds one sample's arrivals to its background, and their names to its catalog.
    pub fn add(
        &self,
        span: &ArrivalSpan,
        rates: Option<&ArrivalRates<'_>>,
        seed: Seed,
        catalog: &mut Arc<Catalog>,
        background: &mut Background,
    ) -> Result<()> {
        if span.max_events.is_none() && self.expected(&span.start, rates) > MAX_ARRIVALS as f64 {
            return Err(self.over_limit(&span.start, rates));
        }
        let mut room = MAX_ARRIVALS;
        for (index, stream) in self.streams.values().enumerate() {
            let random = seed.derive("stream", index).stream();
            let mut sampler = Sampler {
                stream,
                input: &self.input,
                start: &span.start,
                // A CronJob keeps its schedule, whatever the load.
                rates: rates.filter(|_| !stream.is_cron),
                random,
                catalog: Arc::make_mut(catalog),
                background,
                named: 0,
            };
            sampler.add_present(self.scale);
            sampler.add_new(self.scale, span, room);
            room = room.checked_sub(sampler.named).ok_or_else(|| self.over_limit(&span.start, rates))?;
        }
        background.later.sort_by_key(|change| change.time);
        Ok(())
    }

    /// How many objects a sample gets at the recorded mean rate, times the scale and the scenario's load.
    fn expected(&self, start: &WalkStart, rates: Option<&ArrivalRates<'_>>) -> f64 {
        let lengths = (start.end - start.time) as f64 / self.recorded_seconds as f64;
        let mean_rates = rates.map(ArrivalRates::means);
        let count = |stream: &ArrivalStream, life: &RecordedObject| {
            let is_present = life.trace == start.trace && life.is_running_at(start.time);
            let [at_start, later] = match rates.zip(mean_rates.as_ref()).filter(|_| !stream.is_cron) {
                Some((rates, means)) => [rates.at_start(life.object), means[life.object.index()]],
                None => [1.0; 2],
            };
            f64::from(is_present) * at_start + f64::from(!life.is_of_opening) * later * lengths
        };
        let counts = self.streams.values().flat_map(|stream| stream.lives.iter().map(|life| count(stream, life)));
        self.scale * counts.sum::<f64>()
    }

    /// Names what multiplies the arrivals.
    fn over_limit(&self, start: &WalkStart, rates: Option<&ArrivalRates<'_>>) -> Error {
        let load = self.expected(start, rates) / self.expected(start, None);
        let remedy = match (load > 1.0, self.scale > 1.0) {
            (true, _) => format!("the load makes them {load:.0} times as many, so lower --load or the scenario's load"),
            (_, true) => format!("--scale makes them {} times as many, so lower it", self.scale),
            _ => "make it shorter, with --duration".to_owned(),
        };
        Error::Limit(format!("a trace would have more Jobs and Pods than the limit of {MAX_ARRIVALS}; {remedy}"))
    }
}

impl ArrivalStream {
    fn index(&mut self, observed: &Observations, mode: ArrivalMode) {
        let lives = &self.lives;
        self.everyone = (0..lives.len()).collect();
        self.everyone.sort_by_cached_key(|&life| lives[life].lasted());
        self.everyone
            .iter()
            .for_each(|&life| self.alike.entry(lives[life].spec.requests.clone()).or_default().push(life));
        let later: Vec<usize> =
            (0..lives.len()).filter(|&life| lives[life].created > observed.traces[lives[life].trace].start()).collect();
        let moment = |life: usize| (lives[life].trace, lives[life].created);
        self.batches = later.chunk_by(|&a, &b| moment(a) == moment(b)).map(<[usize]>::to_vec).collect();
        // The time before a trace's first arrival and after its last make one gap, so that the rate is the input's.
        for (index, trace) in observed.traces.iter().enumerate() {
            let own = self.batches.iter().enumerate().filter(|(_, batch)| moment(batch[0]).0 == index);
            let batch = |(id, batch): (usize, &Vec<usize>)| {
                let first = &lives[batch[0]];
                Batch { id, time: first.created, size: batch.len(), kind: self.alike[&first.spec.requests][0] }
            };
            let own: Vec<Batch> = own.map(batch).collect();
            let times: Vec<i64> = own.iter().map(|batch| batch.time).collect();
            self.patterns.push(if mode == ArrivalMode::Patterns { Patterns::learn(own, trace) } else { None });
            let around = times.first().map(|first| first + trace.duration());
            let next = times.iter().copied().skip(1).chain(around);
            self.gaps.extend(times.iter().zip(next).map(|(time, next)| (next - time) as f64));
        }
    }
}

struct Sampler<'a> {
    stream: &'a ArrivalStream,
    input: &'a Catalog,
    start: &'a WalkStart,
    rates: Option<&'a ArrivalRates<'a>>,
    random: Stream,
    catalog: &'a mut Catalog,
    background: &'a mut Background,
    named: usize,
}

impl<'a> Sampler<'a> {
    /// The objects that exist when the walk begins.
    fn add_present(&mut self, scale: f64) {
        let (now, mut owed) = (self.start.time, 0.5);
        let exists = |life: &&RecordedObject| {
            life.trace == self.start.trace && life.created <= now && life.deleted.is_none_or(|deleted| deleted > now)
        };
        for life in self.stream.lives.iter().filter(exists) {
            // Applying a finished Pod or Job would run it again.
            let is_done = !self.stream.is_cron
                && !life.pods.is_empty()
                && life.pods.iter().all(|(_, pod)| pod.end.is_some_and(|end| end <= now));
            owed += if is_done { 0.0 } else { scale * self.rates.map_or(1.0, |rates| rates.at_start(life.object)) };
            for copy in 0..owed as usize {
                let object = if copy == 0 { life.object } else { self.new_object(life) };
                let current = life
                    .updates
                    .iter()
                    .rfind(|(after, _)| life.created + after <= now)
                    .map_or(&life.spec, |(_, spec)| spec);
                self.background.opening.push(Change { time: now, object, to: Some(current.clone()) });
                self.add_lifetime(object, life, life.created);
            }
            owed = owed.fract();
        }
    }

    /// Adds the later arrivals. It stops once there are more than `room`.
    fn add_new(&mut self, scale: f64, span: &ArrivalSpan, room: usize) {
        let ArrivalStream { batches, lives, patterns, .. } = self.stream;
        // They are drawn at the scenario's highest rate, and thinned to the rate of each moment.
        let highest = self.rates.map_or(1.0, |rates| rates.highest(lives.iter().map(|life| life.object)));
        if highest == 0.0 {
            return;
        }
        let scale = scale * highest;
        let mut by_patterns = patterns[self.start.trace]
            .as_ref()
            .map(|own| own.walk(self.start, scale, MAX_ARRIVALS + 1, &mut self.random));
        let (mut clock, mut seconds, mut latest) = (self.start.time as f64, 0, span.opens);
        while seconds <= span.max_events.unwrap_or(u64::MAX) && self.named <= room {
            let next = match &mut by_patterns {
                Some(walk) => walk.next(&mut self.random),
                None => self.after_gap(&mut clock, scale),
            };
            let Some((time, batch)) = next else { break };
            (seconds, latest) = (seconds + u64::from(time > latest), time.max(latest));
            let chance =
                self.rates.filter(|rates| rates.varies()).map(|rates| (rates, highest * self.random.uniform()));
            let is_kept = |life: &&RecordedObject| chance.is_none_or(|(rates, bar)| bar < rates.at(life.object, time));
            for life in batches[batch].iter().map(|&life| &lives[life]).filter(is_kept) {
                let object = self.new_object(life);
                self.background.later.push(Change { time, object, to: Some(life.spec.clone()) });
                self.add_lifetime(object, life, time);
            }
        }
    }

    /// Moves `clock` on by a recorded gap, and gives that time with any batch. `None` once the walk is over.
    fn after_gap(&mut self, clock: &mut f64, scale: f64) -> Option<(i64, usize)> {
        let ArrivalStream { gaps, batches, .. } = self.stream;
        let mean_gap = || gaps.iter().sum::<f64>() / gaps.len() as f64;
        if gaps.is_empty() {
            return None;
        }
        // With few recorded gaps, an exponential now and then keeps the samples from being alike.
        let gap = gaps.get(self.random.below(gaps.len() + 1)).copied();
        *clock += gap.unwrap_or_else(|| self.random.exponential() * mean_gap()) / scale;
        let time = (clock.round() as i64).max(self.start.time + 1);
        (time <= self.start.end).then(|| (time, self.random.below(batches.len())))
    }

    fn new_object(&mut self, like: &RecordedObject) -> ObjectId {
        self.named += 1;
        let mut stem = self.input.key(like.object).clone();
        stem.name = Some(stem.name.trim_end_matches(|c: char| c.is_ascii_digit()))
            .filter(|name| !name.is_empty())
            .unwrap_or("n")
            .to_owned();
        let key = self.catalog.unused_key(&stem, &format!("s{}", self.named));
        for (_, spec) in &like.updates {
            self.catalog.add(key.clone(), self.input.manifest(spec.manifest).clone());
        }
        self.catalog.add(key, self.input.manifest(like.spec.manifest).clone()).0
    }

    /// Gives an object that was created at `created` its updates, its deletion and its pods.
    fn add_lifetime(&mut self, object: ObjectId, own: &'a RecordedObject, created: i64) {
        let (now, age) = (created.max(self.start.time), (self.start.time - created).max(0));
        // What was left of a life at the input's start is known, and how long it had already lasted is not.
        let has_known_rest = own.is_of_opening && own.is_over() && age == 0;
        let donor = if self.stream.is_cron || has_known_rest { own } else { self.draw_life(own, age) };
        let moved = |time: i64| (time - donor.created + created).max(now);
        // A CronJob that is there from the start stays, and starts its own Jobs for as long as the trace lasts.
        let stays = self.stream.is_cron && created <= self.start.time;
        let deleted = if stays { None } else { donor.deleted.map(|deleted| moved(deleted).max(now + 1)) };
        let updates =
            own.updates.iter().map(|(after, spec)| Change { time: created + after, object, to: Some(spec.clone()) });
        self.background
            .later
            .extend(updates.filter(|update| now < update.time && deleted.is_none_or(|deleted| update.time < deleted)));
        self.background.later.extend(deleted.map(|time| Change { time, object, to: None }));
        let finished = donor.run_times();
        for &(hash, pod) in &donor.pods {
            let mut pod = Lifecycle { start: moved(pod.start), end: pod.end.map(moved) };
            if self.stream.is_cron {
                pod.end = finished.get(self.random.below(finished.len())).map(|seconds| pod.start + seconds);
            }
            self.background.lifecycles.entry(object).or_default().entry(hash).or_default().push(pod);
        }
    }

    /// A life that lasted beyond `age`. One that was cut short by the start or the end of its trace hands on to a longer
    /// one, as in the Kaplan-Meier estimate. The longest is taken as it is, and may never end.
    fn draw_life(&mut self, own: &'a RecordedObject, age: i64) -> &'a RecordedObject {
        let stream = self.stream;
        let alike = Some(&stream.alike[&own.spec.requests])
            .filter(|alike| alike.len() >= MIN_ALIKE)
            .unwrap_or(&stream.everyone);
        let (mut chosen, mut outlived) = (own, if age > 0 { age } else { i64::MIN });
        if age == 0 && stream.patterns[self.start.trace].is_some() {
            let rank = alike.partition_point(|&life| stream.lives[life].lasted() < own.lasted());
            // Near either end the reach is shorter, or the few longest lives would come less often than they did.
            let reach = (2.0 * NEAR_RANKS * rank.min(alike.len() - rank) as f64).ceil() as usize;
            let near = &alike[rank.saturating_sub(reach)..alike.len().min(rank + reach + 1)];
            chosen = &stream.lives[near[self.random.below(near.len())]];
            if chosen.is_whole() {
                return chosen;
            }
            outlived = chosen.lasted();
        }
        loop {
            let longer = &alike[alike.partition_point(|&life| stream.lives[life].lasted() <= outlived)..];
            let Some(&next) = longer.get(self.random.below(longer.len())) else { return chosen };
            chosen = &stream.lives[next];
            if chosen.is_whole() {
                return chosen;
            }
            outlived = chosen.lasted();
        }
    }
}

//! Makes objects of what an [`ArrivalModel`] draws: their names, updates, deletions and pods.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::passthrough::Background;
use super::what_if::Factors;
use crate::error::{Error, Result, catching};
use crate::model::{ArrivalStream, Observations, Origin, RecordedObject};
use crate::random::{Seed, Stream};
use crate::trace::{Catalog, Change, Lifecycle, ObjectId};
use crate::traits::{ArrivalModel, Arrivals, WalkStart};

/// A sample's arrivals are held in memory. This is also the most pods that a replay takes.
const MAX_ARRIVALS: usize = 5_000_000;

/// The time that one sample's arrivals fill.
pub(super) struct ArrivalSpan {
    /// They begin at an end of the input, so that those which still run when the sample opens are there.
    pub start: WalkStart,
    /// Where the sample opens, and whether as the input ended.
    pub opening: WalkStart,
    /// The most seconds with arrivals after that.
    pub max_events: Option<u64>,
}

/// The streams whose objects are drawn anew in each sample.
pub(super) struct DrawnStreams {
    plugin: &'static str,
    scale: f64,
    input: Arc<Catalog>,
    /// The seconds that the input traces last together.
    recorded_seconds: i64,
    streams: Vec<(ArrivalStream, Box<dyn Arrivals>)>,
    /// By object of the input, whether it is in one of them.
    pub is_drawn: Vec<bool>,
}

impl DrawnStreams {
    pub fn learn(observed: &Observations, model: &dyn ArrivalModel, scale: f64) -> Result<Self> {
        let (input, recorded_seconds) = (observed.catalog.clone(), observed.duration().max(1));
        let (mut streams, mut is_drawn) = (Vec::new(), vec![false; input.objects().len()]);
        for stream in ArrivalStream::all(observed) {
            if let Some(arrivals) = catching(|| model.fit(&stream))? {
                stream.objects.iter().for_each(|recorded| is_drawn[recorded.object.index()] = true);
                streams.push((stream, arrivals));
            }
        }
        Ok(Self { plugin: model.typetag_name(), scale, input, recorded_seconds, streams, is_drawn })
    }

    /// Adds one sample's arrivals to its background, and their names to its catalog.
    pub fn add(
        &self,
        span: &ArrivalSpan,
        factors: &Factors<'_>,
        seed: Seed,
        catalog: &mut Arc<Catalog>,
        background: &mut Background,
    ) -> Result<()> {
        if span.max_events.is_none() && self.expected(span, Some(factors)) > MAX_ARRIVALS as f64 {
            return Err(self.over_limit(span, factors));
        }
        let mut room = MAX_ARRIVALS;
        for (index, (stream, arrivals)) in self.streams.iter().enumerate() {
            let mut sampler = Sampler {
                streams: self,
                stream,
                arrivals: &**arrivals,
                span,
                factors: (!stream.is_cron).then_some(factors),
                random: seed.derive("lives", index).stream(),
                catalog: Arc::make_mut(catalog),
                background,
                named: 0,
            };
            catching(|| {
                sampler.add_present();
                sampler.add_new(room, seed.derive("stream", index));
                Ok(())
            })?;
            room = room.checked_sub(sampler.named).ok_or_else(|| self.over_limit(span, factors))?;
        }
        background.later.sort_by_key(|change| change.time);
        Ok(())
    }

    /// How many objects a sample gets at the recorded mean rate, times the scale and the scenario's load.
    fn expected(&self, span: &ArrivalSpan, factors: Option<&Factors<'_>>) -> f64 {
        let WalkStart { trace, time, end, .. } = span.start;
        let lengths = (end - time) as f64 / self.recorded_seconds as f64;
        let (means, traffic) = (factors.map(Factors::means), factors.map_or(1.0, Factors::mean_traffic));
        let count = |stream: &ArrivalStream, recorded: &RecordedObject| {
            let is_present = recorded.trace == trace && recorded.is_running_at(time);
            let [at_start, later] = match factors.zip(means.as_ref()).filter(|_| !stream.is_cron) {
                Some((factors, means)) => {
                    [span.opening_rate(factors, traffic, recorded), traffic * means[recorded.object.index()]]
                }
                None => [1.0; 2],
            };
            f64::from(is_present) * at_start + f64::from(!recorded.is_of_opening) * later * lengths
        };
        let counts = self.streams.iter().flat_map(|(stream, _)| stream.objects.iter().map(|own| count(stream, own)));
        self.scale * counts.sum::<f64>()
    }

    /// Names what multiplies the arrivals.
    fn over_limit(&self, span: &ArrivalSpan, factors: &Factors<'_>) -> Error {
        let load = self.expected(span, Some(factors)) / self.expected(span, None);
        let remedy = match (load > 1.0, self.scale > 1.0) {
            (true, _) => format!("the load makes them {load:.0} times as many, so lower --load or the scenario's load"),
            (_, true) => format!("--scale makes them {} times as many, so lower it", self.scale),
            _ => "make it shorter, with --duration".to_owned(),
        };
        Error::Limit(format!("a trace would have more Jobs and Pods than the limit of {MAX_ARRIVALS}; {remedy}"))
    }
}

impl ArrivalSpan {
    /// How many copies a running object gets. A continuation has just the recorded ones.
    fn opening_rate(&self, factors: &Factors<'_>, traffic: f64, recorded: &RecordedObject) -> f64 {
        match self.opening.origin {
            Origin::LastState => 1.0,
            Origin::FirstState => traffic * factors.of(recorded.object).at(self.opening.time),
        }
    }
}

/// One stream in one sample.
struct Sampler<'a> {
    streams: &'a DrawnStreams,
    stream: &'a ArrivalStream,
    arrivals: &'a dyn Arrivals,
    span: &'a ArrivalSpan,
    /// A CronJob has none, since it keeps its schedule whatever the load.
    factors: Option<&'a Factors<'a>>,
    random: Stream,
    catalog: &'a mut Catalog,
    background: &'a mut Background,
    named: usize,
}

impl<'a> Sampler<'a> {
    /// The objects that exist when the walk begins.
    fn add_present(&mut self) {
        let (WalkStart { trace, time: now, .. }, mut owed) = (self.span.start, 0.5);
        let traffic = self.factors.map_or(1.0, Factors::mean_traffic);
        for (index, recorded) in self.stream.objects.iter().enumerate() {
            let exists = recorded.created <= now && recorded.deleted.is_none_or(|deleted| deleted > now);
            // Applying a finished Pod or Job would run it again.
            let is_done = !self.stream.is_cron
                && !recorded.pods.is_empty()
                && recorded.pods.iter().all(|(_, pod)| pod.end.is_some_and(|end| end <= now));
            if recorded.trace != trace || !exists || is_done {
                continue;
            }
            let rate = self.factors.map_or(1.0, |factors| self.span.opening_rate(factors, traffic, recorded));
            owed += self.streams.scale * rate;
            let update = recorded.updates.iter().rfind(|(after, _)| recorded.created + after <= now);
            let spec = update.map_or(&recorded.spec, |(_, spec)| spec);
            for copy in 0..owed as usize {
                let object = if copy == 0 { recorded.object } else { self.new_object(recorded) };
                self.background.opening.push(Change { time: now, object, to: Some(spec.clone()) });
                self.add_lifetime(object, index, recorded.created);
            }
            owed = owed.fract();
        }
    }

    /// Adds the later arrivals. It stops once there are more than `room`.
    fn add_new(&mut self, room: usize, seed: Seed) {
        let (Self { stream, arrivals, span, factors, .. }, start) = (&*self, self.span.start);
        let (stream, arrivals, span, factors) = (*stream, *arrivals, *span, *factors);
        // They are drawn at the scenario's highest rate, and thinned to the rate of each moment.
        let highest = factors.map_or(1.0, |own| own.highest_of(stream.objects.iter().map(|own| own.object)));
        let rate = self.streams.scale * highest * factors.map_or(1.0, Factors::mean_traffic);
        if rate == 0.0 {
            return;
        }
        let (mut latest, mut seconds) = (start.time, 0);
        arrivals.draw(&start, rate, &mut seed.stream(), &mut |time, index| {
            if time <= start.time || !(latest..=start.end).contains(&time) {
                self.refuse(format!("it drew an arrival at {time}, which is out of order or outside the trace"));
            }
            seconds += u64::from(time > latest.max(span.opening.time));
            latest = time;
            let recorded = self.recorded(index);
            if factors.is_none_or(|own| highest * self.random.uniform() < own.of(recorded.object).at(time)) {
                let object = self.new_object(recorded);
                self.background.later.push(Change { time, object, to: Some(recorded.spec.clone()) });
                self.add_lifetime(object, index, time);
            }
            let goes_on = seconds <= span.max_events.unwrap_or(u64::MAX) && self.named <= room;
            if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
    }

    fn recorded(&self, index: usize) -> &'a RecordedObject {
        self.stream.objects.get(index).unwrap_or_else(|| self.refuse(format!("the stream has no object {index}")))
    }

    fn refuse(&self, cause: String) -> ! {
        Error::plugin(self.streams.plugin, cause).raise()
    }

    fn new_object(&mut self, like: &RecordedObject) -> ObjectId {
        let input = &self.streams.input;
        self.named += 1;
        let mut stem = input.key(like.object).clone();
        stem.name = Some(stem.name.trim_end_matches(|c: char| c.is_ascii_digit()))
            .filter(|name| !name.is_empty())
            .unwrap_or("n")
            .to_owned();
        let key = self.catalog.unused_key(&stem, &format!("s{}", self.named));
        for (_, spec) in &like.updates {
            self.catalog.add(key.clone(), input.manifest(spec.manifest).clone());
        }
        self.catalog.add(key, input.manifest(like.spec.manifest).clone()).0
    }

    /// Gives an object that is `like` a recorded one its updates, its deletion and its pods.
    fn add_lifetime(&mut self, object: ObjectId, like: usize, created: i64) {
        let (own, start, is_cron) = (self.recorded(like), self.span.start, self.stream.is_cron);
        let (now, age) = (created.max(start.time), (start.time - created).max(0));
        let donor = if is_cron { like } else { self.arrivals.draw_life(like, age, &start, &mut self.random) };
        let donor = self.recorded(donor);
        let moved = |time: i64| (time - donor.created + created).max(now);
        // A CronJob that is there from the start stays, and starts its own Jobs for as long as the trace lasts.
        let stays = is_cron && created <= start.time;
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
            if is_cron {
                pod.end = finished.get(self.random.below(finished.len())).map(|seconds| pod.start + seconds);
            }
            self.background.lifecycles.entry(object).or_default().entry(hash).or_default().push(pod);
        }
    }
}

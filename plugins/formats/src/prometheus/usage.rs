//! cAdvisor's series of what containers used.

use std::collections::BTreeMap;

use skx_core::{Notes, UsageSample, UsageSeries};

use super::reply::{Series, each_series, names_a_rate};
use crate::input::Input;

/// What a series measures.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measured {
    Cpu,
    Memory,
}

const NAMES: [(&str, Measured); 2] =
    [("container_cpu_usage_seconds_total", Measured::Cpu), ("container_memory_working_set_bytes", Measured::Memory)];
/// No container uses this many cores, or this few bytes.
const CORES_OR_BYTES: f64 = 1e5;

/// The series of all replies, by pod and then by container. One of a whole pod has an empty name.
#[derive(Default)]
pub struct Collected(BTreeMap<String, BTreeMap<String, Container>>);

#[derive(Default)]
struct Container {
    namespace: Option<String>,
    /// By image, since a container keeps its name when its image is changed in place.
    samples: BTreeMap<(Measured, Option<String>), Vec<UsageSample>>,
}

impl Collected {
    pub fn read(&mut self, input: Input<'_>, notes: &mut Notes) -> Result<(), String> {
        each_series(input, |series| {
            let mut samples = series.samples("samples are NaN, and are left out", notes)?;
            samples.sort_by_key(|sample| sample.0);
            samples.dedup_by_key(|sample| sample.0);
            let (container, image) = (series.own_label("container").unwrap_or_default(), series.label("image"));
            let (Some((measured, is_counter)), false) = (identify(&series, &samples, notes), series.is_sandbox())
            else {
                notes.count("series are no container's CPU or memory, and are not used", || series.describe());
                return Ok(());
            };
            let pod =
                series.own_label("pod").or(series.label("name")).or(series.label("id")).or(image).unwrap_or("unnamed");
            // Two namespaces may each have a pod of one name. An aggregated series may name no namespace.
            let namespace = series.own_label("namespace");
            let is_other = |known: &BTreeMap<String, Container>| {
                known.values().any(|own| own.namespace.as_deref().zip(namespace).is_some_and(|(a, b)| a != b))
            };
            let key = if self.0.get(pod).is_some_and(is_other) {
                format!("{}/{pod}", series.namespace())
            } else {
                pod.to_owned()
            };
            let own = self.0.entry(key).or_default().entry(container.to_owned()).or_default();
            own.namespace = own.namespace.take().or(namespace.map(str::to_owned));
            let steps = series.steps(&samples, is_counter, notes);
            let list = own.samples.entry((measured, image.map(str::to_owned))).or_default();
            list.extend(steps.into_iter().map(|step| UsageSample { time: step.end, value: step.rate }));
            Ok(())
        })
    }

    pub fn finish(self, notes: &mut Notes) -> Vec<UsageSeries> {
        let mut all = Vec::new();
        for (pod, mut containers) in self.0 {
            let whole = if containers.len() > 1 { containers.remove("") } else { None };
            let is_alone = containers.len() == 1;
            for ((measured, _), samples) in whole.into_iter().flat_map(|whole| whole.samples) {
                let lacks = |own: &&mut Container| own.samples.keys().all(|(known, _)| *known != measured);
                match containers.values_mut().find(lacks) {
                    Some(only) if is_alone => _ = only.samples.insert((measured, None), samples),
                    _ => notes.count("series are totals of a pod whose containers are given, and are not used", || {
                        pod.clone()
                    }),
                }
            }
            for (name, container) in containers {
                let name = if name.is_empty() { pod.clone() } else { format!("{pod}/{name}") };
                let first_image = container.samples.keys().find_map(|(_, image)| image.clone());
                let mut by_image = BTreeMap::new();
                for ((measured, image), samples) in container.samples {
                    let image = image.or(first_image.clone());
                    let series = by_image.entry(image.clone()).or_insert_with(|| UsageSeries::new(&name, image));
                    if measured == Measured::Cpu { &mut series.cpu } else { &mut series.memory }.extend(samples);
                }
                all.extend(by_image.into_values());
            }
        }
        all
    }
}

/// What a series measures, and whether it is a counter. `rate` and `sum` drop the name, and then the saved query or
/// the values must tell.
fn identify(series: &Series, samples: &[(i64, f64)], notes: &mut Notes) -> Option<(Measured, bool)> {
    if let Some(text) = series.label("__name__").or(series.query.as_deref()) {
        // A recording rule keeps the name inside its own, which ends in `rate` or the like.
        let (_, measured) = NAMES.into_iter().find(|(name, _)| text.contains(name))?;
        return Some((measured, measured == Measured::Cpu && !names_a_rate(text)));
    }
    let rises = samples.windows(2).filter(|pair| pair[0].1 < pair[1].1).count();
    let falls = samples.windows(2).filter(|pair| pair[0].1 > pair[1].1).count();
    let is_steep = samples.windows(2).any(|pair| (pair[1].1 - pair[0].1) / (pair[1].0 - pair[0].0) as f64 > 1e3);
    let is_counter = rises >= 10 && falls * 20 <= rises && !is_steep;
    let (guess, note) = match samples.iter().any(|sample| sample.1 > CORES_OR_BYTES) {
        _ if is_counter => {
            ((Measured::Cpu, true), "series have no name, and are taken as CPU seconds since they keep rising")
        }
        true => ((Measured::Memory, false), "series have no name, and are taken as bytes of memory by their size"),
        false => ((Measured::Cpu, false), "series have no name, and are taken as cores by their size"),
    };
    notes.count(note, || series.describe());
    Some(guess)
}

//! Profiles of usage by image, over rolling windows. After Aktas, Wang, Youssef and Steinder, "Resource Profile Advisor
//! for Containers in Cognitive Platform", SoCC 2018.

mod backtest;
mod dickey_fuller;
mod lag_columns;
mod regression;
mod rule;
mod stationarity;

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;
use skx_core::{Seconds, UsageSample, UsageSeries};

pub use self::backtest::{Backtest, Judgement};
use self::rule::{RESOURCES, Sizing, Summary};
use self::stationarity::MIN_SAMPLES;
pub use self::stationarity::{Stationarity, Verdict};
use crate::profiles::{FORMAT, Profile, Profiles, plain_name};

/// The share of an image's tested containers that must be steady. The test misses some that are.
const STEADY_SHARE: f64 = 0.75;
/// CPU above a request only slows a container. Memory above it makes its pod the first to be evicted, so a peak this
/// many times the request is a reason for a person to look.
const MOST_MEMORY_PEAK: f64 = 1.5;

/// What usage says about requests. As JSON it is a file of [`Profiles`].
#[derive(Debug, Clone, Serialize)]
pub struct Advice {
    skx_profile_format: u32,
    /// The length of a window.
    pub window_seconds: i64,
    /// One for each image, by name.
    pub profiles: Vec<ImageAdvice>,
    /// Over all advice.
    pub backtest: Backtest,
    /// Over the advice that was confident.
    pub backtest_of_confident: Backtest,
    /// The tests of each whole series.
    pub containers: Vec<ContainerTest>,
}

/// The advice for one image. A container with no image stands for itself.
#[derive(Debug, Clone, Serialize)]
pub struct ImageAdvice {
    /// From the latest window.
    #[serde(flatten)]
    pub profile: Profile,
    /// Why it is not confident, and what else is worth knowing.
    pub notes: Vec<String>,
    /// How many containers ran it.
    pub containers: usize,
    /// The windows that have samples, the earliest first. They are counted back from the image's last sample.
    pub windows: Vec<WindowAdvice>,
}

/// The advice that one window gave.
#[derive(Debug, Clone, Serialize)]
pub struct WindowAdvice {
    /// When it ends, in Unix seconds.
    pub end: i64,
    /// In cores.
    pub cpu: Option<f64>,
    /// In bytes.
    pub memory: Option<u64>,
    /// As in a [`Profile`].
    pub confident: bool,
    #[serde(skip)]
    usage: [Option<Summary>; 2],
    #[serde(skip)]
    notes: Vec<String>,
}

/// One container's tests.
#[derive(Debug, Clone, Serialize)]
pub struct ContainerTest {
    /// Its name.
    pub container: String,
    /// What it ran.
    pub image: Option<String>,
    /// Of its CPU.
    pub cpu: Stationarity,
    /// Of its memory.
    pub memory: Stationarity,
}

impl Advice {
    /// How its JSON begins.
    pub const SIGNATURE: &str = "{\n  \"skx_profile_format\":";

    /// Advises from each image's latest `window`.
    pub fn new(usage: &[UsageSeries], window: Seconds) -> Self {
        let mut by_image = BTreeMap::<String, Vec<&UsageSeries>>::new();
        usage.iter().for_each(|series| by_image.entry(plain_name(image_of(series))).or_default().push(series));
        let profiles: Vec<_> =
            by_image.into_par_iter().map(|(_, series)| advise(image_of(series[0]), &series, window.0)).collect();
        let [mut backtest, mut backtest_of_confident] = [Backtest::default(); 2];
        for pair in profiles
            .iter()
            .flat_map(|image| image.windows.windows(2))
            .filter(|pair| pair[1].end - pair[0].end == window.0)
        {
            judge(&mut backtest, &pair[0], &pair[1]);
            if pair[0].confident {
                judge(&mut backtest_of_confident, &pair[0], &pair[1]);
            }
        }
        let test = |series: &UsageSeries| ContainerTest {
            container: series.container.clone(),
            image: series.image.clone(),
            cpu: Stationarity::of(&series.cpu),
            memory: Stationarity::of(&series.memory),
        };
        let containers = usage.par_iter().map(test).collect();
        Self {
            skx_profile_format: FORMAT,
            window_seconds: window.0,
            profiles,
            backtest,
            backtest_of_confident,
            containers,
        }
    }

    /// Its profiles, to look up by image.
    pub fn to_profiles(&self) -> Profiles {
        self.profiles.iter().map(|image| image.profile.clone()).collect()
    }
}

fn image_of(series: &UsageSeries) -> &str {
    series.image.as_ref().unwrap_or(&series.container)
}

fn judge(backtest: &mut Backtest, earlier: &WindowAdvice, later: &WindowAdvice) {
    for (index, judgement) in [&mut backtest.cpu, &mut backtest.memory].into_iter().enumerate() {
        let enough = |window: &WindowAdvice| window.usage[index].filter(|usage| usage.samples >= MIN_SAMPLES);
        if let (Some(known), Some(next)) = (enough(earlier), enough(later)) {
            judgement.add(&RESOURCES[index], RESOURCES[index].request(&known), &next);
        }
    }
}

fn advise(image: &str, containers: &[&UsageSeries], window: i64) -> ImageAdvice {
    let all = || containers.iter().flat_map(|series| series.cpu.iter().chain(&series.memory));
    let last = all().map(|sample| sample.time).max().unwrap_or(0);
    let end_of = |sample: &UsageSample| last - (last - sample.time) / window * window;
    let mut parts = BTreeMap::<i64, [Vec<&[UsageSample]>; 2]>::new();
    for (index, sizing) in RESOURCES.iter().enumerate() {
        for part in
            containers.iter().flat_map(|series| (sizing.samples)(series).chunk_by(|a, b| end_of(a) == end_of(b)))
        {
            parts.entry(end_of(&part[0])).or_default()[index].push(part);
        }
    }
    let windows: Vec<WindowAdvice> = parts.into_iter().map(|(end, parts)| advise_window(end, &parts)).collect();
    let (cpu, memory, confident, notes) = match windows.last() {
        Some(latest) => (latest.cpu, latest.memory, latest.confident, latest.notes.clone()),
        None => (None, None, false, vec!["no samples".to_owned()]),
    };
    ImageAdvice {
        profile: Profile { image: image.to_owned(), cpu, memory, confident },
        notes,
        containers: containers.len(),
        windows,
    }
}

/// `parts` has each container's samples, of CPU and of memory.
fn advise_window(end: i64, parts: &[Vec<&[UsageSample]>; 2]) -> WindowAdvice {
    let (usage, mut notes, mut confident) = (parts.each_ref().map(|own| Summary::of(&own.concat())), Vec::new(), true);
    for ((sizing, usage), own) in RESOURCES.iter().zip(&usage).zip(parts) {
        let Some(usage) = usage else {
            notes.push(format!("{}: no samples in this window", sizing.name));
            continue;
        };
        let doubt = doubt(sizing, usage, own);
        confident &= doubt.is_none();
        let remarks = [doubt, sizing.is_bursty(usage).then_some("bursty, so the request covers its p98")];
        notes.extend(remarks.into_iter().flatten().map(|remark| format!("{}: {remark}", sizing.name)));
    }
    let [cpu, memory] = [0, 1].map(|index| usage[index].map(|usage| RESOURCES[index].request(&usage)));
    WindowAdvice { end, cpu, memory: memory.map(|bytes| bytes as u64), confident, usage, notes }
}

/// Why a window is no guide to the next.
fn doubt(sizing: &Sizing, usage: &Summary, containers: &[&[UsageSample]]) -> Option<&'static str> {
    let tested = || containers.iter().copied().filter(|samples| samples.len() >= MIN_SAMPLES);
    let (tests, request): (Vec<_>, _) = (tested().map(Stationarity::of).collect(), sizing.request(usage));
    let share = |holds: fn(&&Stationarity) -> bool| tests.iter().filter(holds).count() as f64 / tests.len() as f64;
    let mean_of =
        |samples: &[UsageSample]| samples.iter().map(|sample| sample.value).sum::<f64>() / samples.len() as f64;
    if tests.is_empty() {
        Some("too few samples")
    } else if sizing.name == "memory" && usage.peak < 1e5 {
        Some("always under 100 kB, which no running container is")
    } else if tested().any(|samples| mean_of(samples) > request) {
        Some("its containers differ, and one uses more than this on average")
    } else if sizing.name == "memory" && usage.peak > MOST_MEMORY_PEAK * request {
        Some("its peaks are over 1.5 times this, and could get its pods evicted")
    } else if share(|test| test.gap_share <= 0.5) < STEADY_SHARE {
        Some("mostly gaps")
    } else {
        (share(|test| test.verdict.is_steady()) < STEADY_SHARE).then_some("not stationary")
    }
}

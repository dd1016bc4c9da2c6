//! The series of one reply.

use std::collections::BTreeMap;

use serde::Deserialize;
use skx_core::{Notes, Trace};

use crate::input::Input;

#[derive(Deserialize)]
struct Reply {
    data: Option<Data>,
    error: Option<String>,
    /// Prometheus leaves it out, but some tools that save its replies add it.
    query: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    result_type: String,
    result: Vec<Series>,
}

#[derive(Deserialize)]
pub struct Series {
    metric: BTreeMap<String, String>,
    #[serde(default)]
    pub values: Vec<(f64, Sample)>,
    /// What was asked, if the file says so.
    #[serde(skip)]
    pub query: Option<String>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Sample(f64);

impl TryFrom<String> for Sample {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse().map(Self).map_err(|_| format!("`{text}` is not a number"))
    }
}

pub struct Step {
    pub end: i64,
    pub seconds: f64,
    pub rate: f64,
}

/// Calls `read` with each series. Its errors are given the series' number.
pub fn each_series(input: Input<'_>, mut read: impl FnMut(Series) -> Result<(), String>) -> Result<(), String> {
    let reply: Reply = serde_json::from_reader(input.into_text()?).map_err(|error| error.to_string())?;
    let data = reply.data.ok_or(
        reply.error.map_or("there is no `data`, so this is no query_range reply".to_owned(), |error| {
            format!("the query failed: {error}")
        }),
    )?;
    if data.result_type != "matrix" {
        return Err(format!("the result is a {}, not the matrix of a query_range reply", data.result_type));
    }
    let query = reply.query.as_deref();
    without_cpu_label(data.result).into_iter().enumerate().try_for_each(|(index, series)| {
        read(Series { query: query.map(str::to_owned), ..series }).map_err(|cause| format!("series {index}: {cause}"))
    })
}

/// cAdvisor may count a container's use of each core apart. Those series are added up, unless their total is there too.
fn without_cpu_label(all: Vec<Series>) -> Vec<Series> {
    let (by_core, mut others): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|series| series.label("cpu").is_some_and(|core| core != "total"));
    let mut sums = BTreeMap::<_, BTreeMap<i64, f64>>::new();
    for mut series in by_core {
        series.metric.insert("cpu".to_owned(), "total".to_owned());
        let sum = sums.entry(series.metric).or_default();
        series.values.iter().for_each(|(time, value)| *sum.entry(time.floor() as i64).or_default() += value.0);
    }
    others.iter().for_each(|series| _ = sums.remove(&series.metric));
    for (metric, sum) in sums {
        others.push(Series {
            metric,
            values: sum.into_iter().map(|(time, value)| (time as f64, Sample(value))).collect(),
            query: None,
        });
    }
    others
}

/// Whether a query, or the name of a recording rule or a file, says that a counter has been made a rate.
pub fn names_a_rate(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphabetic()).any(|word| word == "rate" || word == "irate")
}

impl Series {
    pub fn label(&self, name: &str) -> Option<&str> {
        self.metric.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// A label of the thing measured. Prometheus renames it where the exporter's own pod has one of that name.
    pub fn own_label(&self, name: &str) -> Option<&str> {
        self.label(&format!("exported_{name}")).or(self.label(name))
    }

    /// An aggregation drops the name, and then the labels tell.
    pub fn may_be(&self, name: &str) -> bool {
        self.label("__name__").is_none_or(|own| own == name)
    }

    pub fn namespace(&self) -> &str {
        self.own_label("namespace").unwrap_or("default")
    }

    /// Whether it is of a pod's pause container.
    pub fn is_sandbox(&self) -> bool {
        self.own_label("container")
            .map_or(self.label("image").is_some_and(|image| image.contains("pause")), |name| name == "POD")
    }

    /// The rate between each two samples: of a counter, or of a series that is a rate already. The step in which a counter
    /// was reset is left out, since it is not known when in that step the count began again.
    pub fn steps(&self, samples: &[(i64, f64)], is_counter: bool, notes: &mut Notes) -> Vec<Step> {
        let pairs = || samples.windows(2).filter(|pair| pair[0].0 < pair[1].0);
        // A rate says nothing about a gap before it.
        let shortest = pairs().map(|pair| pair[1].0 - pair[0].0).min().unwrap_or(1) as f64;
        if !is_counter {
            return samples.iter().map(|&(end, rate)| Step { end, seconds: shortest, rate }).collect();
        }
        let step = |pair: &[(i64, f64)]| {
            let (rise, seconds) = (pair[1].1 - pair[0].1, (pair[1].0 - pair[0].0) as f64);
            if rise < 0.0 {
                notes.count("counters are reset, and that step is left out", || self.describe());
            }
            (rise >= 0.0).then_some(Step { end: pair[1].0, seconds, rate: rise / seconds })
        };
        pairs().filter_map(step).collect()
    }

    pub fn describe(&self) -> String {
        serde_json::json!(self.metric).to_string()
    }

    /// The finite samples, at whole seconds. The others are counted under `dropped`.
    pub fn samples(&self, dropped: &'static str, notes: &mut Notes) -> Result<Vec<(i64, f64)>, String> {
        let all = self.values.iter().map(|(time, value)| (time.floor() as i64, value.0));
        let (samples, unusable): (Vec<_>, Vec<_>) = all.partition(|sample| sample.1.is_finite());
        unusable.iter().for_each(|_| notes.count(dropped, || self.describe()));
        match samples.iter().find(|(time, value)| !(0.0..1e30).contains(value) || !(0..Trace::MAX_TIME).contains(time))
        {
            Some((time, value)) => Err(format!("the sample {value} at {time} is out of range")),
            None => Ok(samples),
        }
    }
}

//! The series of one reply.

use std::collections::BTreeMap;

use serde::Deserialize;
use skx_core::{Notes, Trace};

use crate::input::Input;

/// Prometheus answers with a series' last sample for this long, by default, and then takes the series as gone.
pub(super) const LOOKBACK_SECONDS: i64 = 300;

type Labels = BTreeMap<String, String>;

#[derive(Deserialize)]
struct Reply {
    status: Option<String>,
    /// VictoriaMetrics sets it when some of its nodes did not answer.
    #[serde(default, rename = "isPartial")]
    is_partial: bool,
    data: Option<Data>,
    error: Option<String>,
    #[serde(default)]
    warnings: Option<Vec<String>>,
    /// Prometheus leaves it out, but some tools that save its replies add it.
    query: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    result_type: String,
    result: Vec<Written>,
}

/// A series as a reply has it.
#[derive(Deserialize)]
struct Written {
    metric: Labels,
    #[serde(default)]
    values: Vec<(f64, Sample)>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Sample(f64);

impl TryFrom<String> for Sample {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse().map(Self).map_err(|_| format!("`{text}` is not a number"))
    }
}

pub struct Series {
    pub labels: Labels,
    /// What was asked, if the file says so.
    pub query: Option<String>,
    pub file: String,
    /// Finite, and in time order, with one for a second at the most.
    pub samples: Vec<(i64, f64)>,
    /// The time of its last sample, even if that is NaN.
    pub last_seen: i64,
}

/// The series in the reply of `file`.
pub fn read_series(file: &str, input: Input<'_>, notes: &mut Notes) -> Result<Vec<Series>, String> {
    let reply: Reply = serde_json::from_reader(input.into_text()?).map_err(|error| error.to_string())?;
    if reply.error.is_some() || reply.status.as_deref() == Some("error") {
        return Err(format!("the query failed: {}", reply.error.as_deref().unwrap_or("its status is `error`")));
    } else if reply.is_partial {
        return Err("the server says that its reply is partial; ask again when all of its nodes answer".to_owned());
    }
    let data = reply.data.ok_or("there is no `data`, so this is no query_range reply")?;
    if data.result_type != "matrix" {
        return Err(format!("the result is a {}, not the matrix of a query_range reply", data.result_type));
    }
    for warning in reply.warnings.into_iter().flatten() {
        notes.add(format!("{file}: the server warned that its reply may be wrong or partial: {warning}"));
    }
    let mut all = Vec::new();
    for (index, Written { metric, values }) in data.result.into_iter().enumerate() {
        let mut series = Series {
            labels: metric,
            query: reply.query.clone(),
            file: file.to_owned(),
            samples: Vec::new(),
            last_seen: 0,
        };
        series.take_samples(values, notes).map_err(|cause| format!("series {index}: {cause}"))?;
        all.push(series);
    }
    sort_series(&mut all);
    Ok(without_cpu_label(all, notes))
}

/// Puts them in an order that does not depend on the one that they came in.
pub fn sort_series(all: &mut [Series]) {
    let bits = |&(time, value): &(i64, f64)| (time, value.to_bits());
    all.sort_by(|a, b| {
        let by_samples = || a.samples.iter().map(bits).cmp(b.samples.iter().map(bits));
        (&a.labels, &a.query).cmp(&(&b.labels, &b.query)).then_with(by_samples)
    });
}

/// cAdvisor may count a container's use of each core apart. Those series are added up, unless their total is there too.
fn without_cpu_label(all: Vec<Series>, notes: &mut Notes) -> Vec<Series> {
    let (by_core, mut others): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|series| series.label("cpu").is_some_and(|core| core != "total"));
    let mut sums = BTreeMap::<Labels, (BTreeMap<i64, f64>, Series)>::new();
    for mut series in by_core {
        notes.count("series are of one core, and count through their container's total", || series.describe());
        series.labels.insert("cpu".to_owned(), "total".to_owned());
        let samples = std::mem::take(&mut series.samples);
        let (sum, _) = sums.entry(series.labels.clone()).or_insert((BTreeMap::new(), series));
        samples.into_iter().for_each(|(time, value)| *sum.entry(time).or_default() += value);
    }
    others.iter().for_each(|series| _ = sums.remove(&series.labels));
    others.extend(sums.into_values().map(|(sum, series)| Series { samples: Vec::from_iter(sum), ..series }));
    others
}

/// Whether a query, or the name of a recording rule or a file, says that a counter has been made a rate.
pub fn names_a_rate(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphabetic()).any(|word| word == "rate" || word == "irate")
}

/// Gives what to put before the name of a series' pod: its cluster, if the series are of several.
pub fn cluster_prefix(all: &[Series]) -> impl Fn(&Series) -> String + use<> {
    let mut clusters = all.iter().filter_map(|series| series.label("cluster"));
    let are_several = clusters.next().is_some_and(|first| clusters.any(|other| other != first));
    move |series| {
        series.label("cluster").filter(|_| are_several).map(|cluster| format!("{cluster}/")).unwrap_or_default()
    }
}

impl Series {
    fn take_samples(&mut self, mut values: Vec<(f64, Sample)>, notes: &mut Notes) -> Result<(), String> {
        values.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.0.total_cmp(&b.1.0)));
        for (time, Sample(value)) in values {
            let time = time.floor() as i64;
            if !(0..Trace::MAX_TIME).contains(&time) || (value.is_finite() && !(0.0..1e30).contains(&value)) {
                return Err(format!("the sample {value} at {time} is out of range"));
            }
            self.last_seen = time;
            if !value.is_finite() {
                notes.count("samples are NaN or infinite, and are left out", || self.describe());
                continue;
            }
            if self.samples.pop_if(|last| last.0 == time).is_some() {
                notes.count("samples share their second with a later one, which counts", || self.describe());
            }
            self.samples.push((time, value));
        }
        Ok(())
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self.labels.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// A label of the thing measured. Prometheus renames it where the exporter's own pod has one of that name.
    pub fn own_label(&self, name: &str) -> Option<&str> {
        self.label(&format!("exported_{name}")).or(self.label(name))
    }

    /// Whether it has this very name.
    pub fn is(&self, name: &str) -> bool {
        self.label("__name__") == Some(name)
    }

    /// An aggregation drops the name, and then the labels tell.
    pub fn may_be(&self, name: &str) -> bool {
        self.label("__name__").is_none_or(|own| own == name)
    }

    /// Its name, or else the query that gave it.
    pub fn name(&self) -> Option<&str> {
        self.label("__name__").or(self.query.as_deref())
    }

    pub fn namespace(&self) -> &str {
        self.own_label("namespace").unwrap_or("default")
    }

    /// Whether it is of a pod's pause container.
    pub fn is_sandbox(&self) -> bool {
        self.own_label("container")
            .map_or(self.label("image").is_some_and(|image| image.contains("pause")), |name| name == "POD")
    }

    pub fn describe(&self) -> String {
        serde_json::json!(self.labels).to_string()
    }
}

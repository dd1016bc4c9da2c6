//! Reads the continuations of a trace from a table with the columns of an export.
//!
//! A program wrote the table, and its answer will be scored. So nothing is guessed, and any oddity is an error.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use indexmap::IndexMap;
use skx_core::{
    ABSENT, Error, Lifecycle, Measure, Notes, ObjectId, ObjectKey, Resource, Result, Spec, Trace, TraceBuilder,
};

use crate::input::Input;
use crate::table::{Table, is_no_value};
use crate::timeline::{Kind, made_up_object};

const NEEDED: [&str; 4] = ["trace", "time", "workload", "replicas"];

struct Row {
    line: u64,
    time: i64,
    key: ObjectKey,
    replicas: u32,
    /// Of one pod. [`ABSENT`] leaves one as it is.
    requests: [i64; 3],
}

/// One trace for each value of the column `trace`. Each starts where `prefix` ends, in its last state, and lasts
/// `seconds`. The error names the line, and not the file.
pub fn read_continuations(path: &Path, prefix: &Trace, seconds: i64) -> Result<Vec<Trace>> {
    let rows = read_rows(path, prefix, seconds).map_err(Error::Input)?;
    let opening = Continuation::from_end_of(prefix).map_err(Error::Input)?;
    let follow = |mut rows: Vec<Row>| {
        let mut continuation = opening.clone();
        rows.sort_by(|a, b| (a.time, &a.key).cmp(&(b.time, &b.key)));
        let contradicts = |a: &Row, b: &Row| {
            let is_same_moment = (a.time, &a.key) == (b.time, &b.key) && a.key.is_workload();
            is_same_moment && (a.replicas, a.requests) != (b.replicas, b.requests)
        };
        if let Some([a, b]) = rows.windows(2).find(|pair| contradicts(&pair[0], &pair[1])) {
            return Err(format!("lines {} and {} give {} two values at one time", a.line, b.line, a.key));
        }
        for row in &rows {
            continuation.take(row, prefix).map_err(|cause| format!("line {}: {cause}", row.line))?;
        }
        continuation.finish(prefix.end() + seconds)
    };
    rows.into_values().map(follow).collect::<Result<_, String>>().map_err(Error::Input)
}

fn read_rows(path: &Path, prefix: &Trace, seconds: i64) -> Result<IndexMap<String, Vec<Row>>, String> {
    let (input, mut notes) = (Input::open(path).map_err(|error| error.to_string())?, Notes::default());
    let (table, [trace, time, workload, replicas]) = Table::with_columns(input, NEEDED, &mut notes)?;
    let (namespace, kind) = (table.find("namespace")?, table.find("kind")?);
    let request_columns = [table.find("cpu")?, table.find("memory")?, table.find("gpu")?];
    let mut known: HashMap<&str, Vec<&ObjectKey>> = HashMap::new();
    for (_, key) in prefix.catalog().objects().filter(|(_, key)| key.is_workload() || key.is_job_or_pod()) {
        known.entry(&key.name).or_default().push(key);
    }
    let mut rows: IndexMap<String, Vec<Row>> = IndexMap::new();
    table.each_row(&mut notes, |cells, _| {
        let given = |column: Option<usize>| column.map(|column| cells.text(column)).filter(|text| !text.is_empty());
        let mut requests = [ABSENT; 3];
        for (resource, column) in Resource::ALL.into_iter().zip(request_columns) {
            if let Some(text) = given(column).filter(|text| !is_no_value(text)) {
                requests[resource as usize] = resource.parse(&text)?;
            }
        }
        let name = cells.required(workload, |text| Ok(text.to_owned()))?;
        let named = known.get(&*name).map_or(&[][..], Vec::as_slice);
        let row = Row {
            line: cells.line(),
            time: cells.required(time, |text| time_between(text, prefix.end(), prefix.end() + seconds))?,
            key: key_of(&name, given(kind).as_deref(), given(namespace).as_deref(), named)?,
            replicas: cells.required(replicas, whole_count)?,
            requests,
        };
        rows.entry(cells.text(trace)).or_default().push(row);
        Ok(())
    })?;
    Ok(rows)
}

fn time_between(text: &str, first: i64, last: i64) -> Result<i64, String> {
    let time = text.parse::<f64>().ok().filter(|time| (first as f64..=last as f64).contains(time));
    time.map(|time| time as i64).ok_or_else(|| format!("`{text}` is no time from {first} to {last}, in Unix seconds"))
}

/// numpy writes 3 as `3.0`.
fn whole_count(text: &str) -> Result<u32, String> {
    let is_count = |count: &f64| count.fract() == 0.0 && (0.0..=f64::from(i32::MAX)).contains(count);
    let count = text.parse().ok().filter(is_count);
    count.map(|count| count as u32).ok_or_else(|| format!("`{text}` is no whole number of 0 or more"))
}

/// One of the prefix's objects that have this name, or else a new one.
fn key_of(name: &str, kind: Option<&str>, namespace: Option<&str>, named: &[&ObjectKey]) -> Result<ObjectKey, String> {
    let fits =
        |key: &&ObjectKey| kind.is_none_or(|own| own == key.kind) && namespace.is_none_or(|own| own == key.namespace);
    let new = |api_version, kind| Ok(ObjectKey::new(api_version, kind, namespace.unwrap_or("default"), name));
    match (&named.iter().copied().filter(fits).collect::<Vec<_>>()[..], kind) {
        ([key], _) => Ok((*key).clone()),
        ([_, _, ..], _) => Err(format!("the prefix has several `{name}`; say which with `namespace` and `kind`")),
        // Taken for a new object, a slip in the namespace would leave the real one standing still.
        ([], _) if !named.is_empty() => Err(format!("the prefix has `{name}` only as {}", named[0])),
        ([], Some(kind @ ("Deployment" | "StatefulSet"))) => new("apps/v1", kind),
        ([], Some("Job")) => new("batch/v1", "Job"),
        ([], Some("Pod")) => new("v1", "Pod"),
        ([], Some(kind)) => Err(format!("the kind `{kind}` is none of Deployment, StatefulSet, Job and Pod")),
        ([], None) => Err(format!("the prefix has no workload `{name}`; a new one needs a `kind`")),
    }
}

/// A trace that is built from rows in time order.
#[derive(Clone)]
struct Continuation {
    builder: TraceBuilder,
    /// The pods that have not ended, as the hash of their spec and their start.
    running: BTreeMap<ObjectId, Vec<(u64, i64)>>,
}

impl Continuation {
    fn from_end_of(prefix: &Trace) -> Result<Self, String> {
        let (mut builder, mut running) = (TraceBuilder::default(), BTreeMap::<_, Vec<_>>::new());
        builder.advance(prefix.end())?;
        for change in prefix.live_at(prefix.end()) {
            let Some(spec) = &change.to else { continue };
            let (object, _) = builder.apply(prefix.catalog().render(change.object, spec))?;
            for (&hash, pods) in prefix.lifecycles().get(&change.object).into_iter().flatten() {
                for pod in pods {
                    match pod.end {
                        Some(_) => builder.add_lifecycle(object, hash, *pod)?,
                        None => running.entry(object).or_default().push((hash, pod.start)),
                    }
                }
            }
        }
        Ok(Self { builder, running })
    }

    fn take(&mut self, row: &Row, prefix: &Trace) -> Result<(), String> {
        self.builder.advance(row.time)?;
        let known = self.builder.catalog().find(&row.key);
        let live = known.and_then(|object| Some((object, self.builder.current(object)?.clone())));
        match (live, row.key.is_workload(), row.replicas) {
            (Some((object, spec)), true, _) => self.builder.set(object, Some(changed(spec, row))),
            (Some((object, _)), false, 0) => {
                for (hash, start) in self.running.remove(&object).unwrap_or_default() {
                    self.builder.add_lifecycle(object, hash, Lifecycle { start, end: Some(row.time) })?;
                }
                self.builder.set(object, None);
            }
            // A table with a row at every step repeats what runs, and what does not exist.
            (Some(_), false, _) | (None, _, 0) => {}
            (None, ..) => {
                let (object, spec) = self.builder.apply(first_form(row, prefix))?;
                self.builder.set(object, Some(changed(spec, row)));
                if !row.key.is_workload() {
                    self.running.insert(object, vec![(0, row.time)]);
                }
            }
        }
        Ok(())
    }

    fn finish(mut self, end: i64) -> Result<Trace, String> {
        self.builder.advance(end)?;
        for (object, pods) in self.running {
            for (hash, start) in pods {
                self.builder.add_lifecycle(object, hash, Lifecycle { start, end: None })?;
            }
        }
        self.builder.finish()
    }
}

/// A workload that the prefix once had comes back as it last was.
fn first_form(row: &Row, prefix: &Trace) -> serde_json::Value {
    let earlier = prefix.catalog().find(&row.key).filter(|_| row.key.is_workload()).and_then(|object| {
        let mut own = prefix.changes().iter().rev().filter(|change| change.object == object);
        Some(prefix.catalog().render(object, own.find_map(|change| change.to.as_ref())?))
    });
    let kind = match &*row.key.kind {
        "Job" => Kind::Job(row.replicas),
        "Pod" => Kind::Pod,
        "StatefulSet" => Kind::StatefulSet,
        _ => Kind::Deployment,
    };
    earlier.unwrap_or_else(|| made_up_object(kind, &row.key.namespace, &row.key.name))
}

/// A pod's new request is shared among its containers as the old one was.
fn changed(mut spec: Spec, row: &Row) -> Spec {
    if row.key.is_workload() {
        spec.replicas = row.replicas;
    }
    for resource in Resource::ALL {
        let (wanted, before) = (row.requests[resource as usize], spec.measure(Measure::from(resource)));
        if wanted == ABSENT || wanted == before {
            continue;
        }
        let first = spec.requests.iter().position(|own| own[resource] > 0).unwrap_or(0);
        let mut left = wanted;
        for own in spec.requests.iter_mut().skip(first + 1).filter(|own| own[resource] > 0) {
            own[resource] = (i128::from(own[resource]) * i128::from(wanted) / i128::from(before)) as i64;
            left -= own[resource];
        }
        if let Some(own) = spec.requests.get_mut(first) {
            own[resource] = left;
        }
    }
    spec
}

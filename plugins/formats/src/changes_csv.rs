//! The `csv` format: a row gives a workload's values from its time on.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use skx_core::summary::median;
use skx_core::{Lifecycle, Notes, Resource};

use crate::input::Input;
use crate::runs::Runs;
use crate::table::{Dialect, Labels, Layout, Row, TimeColumn, Times, is_no_value};
use crate::timeline::{Fact, Kind, MAIN_CONTAINER, Timeline, UNCHANGED};

pub const COLUMNS: [&str; 13] = [
    "time",
    "workload",
    "namespace",
    "run",
    "kind",
    "utilization",
    "min_replicas",
    "max_replicas",
    "target",
    "replicas",
    "cpu",
    "memory",
    "gpu",
];
const RUN: usize = 3;
const UTILIZATION: usize = 5;
const FIRST_VALUE: usize = 9;
/// In seconds. Through a shorter gap, the last values are a fair guess.
const SHORTEST_HOLE: i64 = 300;

/// How the rows are read.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub dialect: Dialect<'a>,
    /// Whether the column `run` says which recording a row belongs to.
    pub has_runs: bool,
    pub zero_is_missing: bool,
    /// Whether a utilization of 1 is the whole request.
    pub utilization_is_share: bool,
}

/// With no column of workloads, the file is the one called `stem`.
pub fn read(
    options: Options<'_>,
    stem: &str,
    input: Input<'_>,
    runs: &mut Runs,
    notes: &mut Notes,
) -> Result<(), String> {
    let mut ignored = options.dialect.ignored.to_vec();
    // In a wide table these may be the names of workloads.
    if !options.dialect.wide.is_empty() {
        ignored.extend(["workload", "kind"].iter().chain(&COLUMNS[UTILIZATION..]).map(|name| name.to_string()));
    }
    let dialect = Dialect { ignored: &ignored, ..options.dialect };
    let (table, mut layout) = Layout::open(input, dialect, COLUMNS, FIRST_VALUE, notes)?;
    if !options.has_runs {
        layout.leave_unused(RUN, notes);
    }
    let [_, workload_column, namespace_column, run_column, kind_column, ..] = layout.columns;
    // An export of several traces says in this column which one a row belongs to.
    let trace_column = layout.unused.iter().find(|(name, _)| name.eq_ignore_ascii_case("trace"));
    let trace_column = trace_column.map(|(_, column)| *column).filter(|_| run_column.is_none());
    let (run_column, mut only_trace) = (run_column.or(trace_column.filter(|_| options.has_runs)), None);
    if options.has_runs && run_column.is_none() {
        return Err("there is no column `run`".to_owned());
    }
    let suffixes = [layout.suffix(FIRST_VALUE + 1)?, layout.suffix(FIRST_VALUE + 2)?, layout.suffix(FIRST_VALUE + 3)?];
    let (mut times, mut rows, mut count) = (TimeColumn::default(), BTreeMap::<String, Rows>::new(), 0);
    let mut labels = Labels::new(&layout.unused);
    table.each_row(notes, |row, notes| {
        let text = |column: Option<usize>| column.map(|column| row.required(column, |text| Ok(text.to_owned())));
        if let Some(trace) = trace_column.filter(|_| !options.has_runs).map(|column| row.text(column))
            && *only_trace.get_or_insert_with(|| trace.clone()) != trace
        {
            return Err("this is an export of several traces; pass --each run to get a recording of each".to_owned());
        }
        let mut workloads = Vec::new();
        for (name, column) in &layout.wide {
            workloads.push((
                Some(name),
                Vec::from_iter(fact_in(row, *column, notes, |text| layout.replicas(text).map(Fact::Replicas))?),
            ));
        }
        if layout.wide.is_empty() {
            let of_hpa = hpa_facts(row, &layout, options.utilization_is_share, notes)?;
            workloads.push((None, [facts_of(row, &layout, suffixes, notes)?, of_hpa].concat()));
        }
        workloads.retain(|(_, own)| {
            let is_missing = options.zero_is_missing && own.contains(&Fact::Replicas(0));
            if is_missing {
                notes.count("rows have 0 replicas, and are skipped as missing samples", || row.place());
            }
            !is_missing
        });
        if workloads.is_empty() {
            return Ok(());
        }
        if workloads.iter().all(|(_, own)| own.is_empty()) {
            notes.count("rows have no value, and change nothing", || row.place());
        }
        layout.push_time(row, &mut times)?;
        labels.push(row);
        let (name, run) = (text(workload_column).transpose()?, text(run_column).transpose()?.unwrap_or_default());
        let namespace = namespace_column.map(|column| row.text(column)).filter(|namespace| !namespace.is_empty());
        let (timeline, rows) = (runs.entry(run.clone()).or_default(), rows.entry(run).or_default());
        for (header, own) in workloads {
            let name = header.or(name.as_ref()).map_or(stem, String::as_str);
            let namespace = namespace.as_deref().unwrap_or("default");
            let kind = kind_column.map_or(Kind::Deployment, |column| kind_in(row, column, notes));
            if matches!(kind, Kind::Job(_) | Kind::Pod) {
                rows.jobs.entry((kind, namespace.to_owned(), name.to_owned())).or_default().push((count, own));
                continue;
            }
            let object = timeline.object(kind, namespace, name);
            timeline.container(object, MAIN_CONTAINER);
            if own.iter().any(|fact| matches!(fact, Fact::Request(_, Resource::Memory, 1..=0xf_ffff))) {
                notes.count("rows have under 1Mi of memory, since a bare number is bytes", || row.place());
            }
            rows.facts.extend(own.into_iter().map(|fact| (count, object, fact)));
        }
        rows.numbers.push(count);
        count += 1;
        Ok(())
    })?;
    let times = layout.resolve_times(times, notes)?;
    for (run, Rows { numbers, facts, jobs }) in rows {
        check_not_split(&facts, &times, &labels)?;
        let timeline = runs.entry(run).or_default();
        let seen = Vec::from_iter(BTreeSet::from_iter(numbers.into_iter().map(|row| times.seconds[row as usize])));
        seen.iter().for_each(|time| timeline.cover(*time));
        if let Some(step) = polling_step(&seen, &facts) {
            timeline.add_holes(&seen, (step, SHORTEST_HOLE.max(step.saturating_mul(3))), notes);
        }
        for (row, object, fact) in facts {
            timeline.add_within_second(times.seconds[row as usize], times.nanoseconds[row as usize], object, fact);
        }
        for (key, rows) in jobs {
            let mut rows: Vec<_> = rows.into_iter().map(|(row, facts)| (times.seconds[row as usize], facts)).collect();
            rows.sort_by_key(|(time, _)| *time);
            add_job(&key, &rows, timeline);
        }
    }
    Ok(())
}

/// The seconds between the times that were `seen`, if the table is a poll: nine in ten of its gaps are alike, and one in
/// ten of its counts repeats the last. In a log of changes, a gap only says that nothing happened.
fn polling_step(seen: &[i64], facts: &[(u32, usize, Fact)]) -> Option<i64> {
    let gaps = || seen.windows(2).map(|pair| pair[1].abs_diff(pair[0]) as f64);
    let step = median(gaps())?;
    let (mut last, mut counts, mut repeats) = (HashMap::new(), 0, 0);
    for (_, object, fact) in facts.iter().filter(|(.., fact)| matches!(fact, Fact::Replicas(_))) {
        (counts, repeats) = (counts + 1, repeats + usize::from(last.insert(object, fact) == Some(fact)));
    }
    let alike = gaps().filter(|gap| (gap - step).abs() <= step / 4.0).count();
    (10 * alike >= 9 * gaps().count() && 10 * repeats >= counts.max(1)).then_some(step as i64)
}

/// Refuses rows that give one workload several counts at each time, one for each zone, cluster or run.
fn check_not_split(facts: &[(u32, usize, Fact)], times: &Times, labels: &Labels) -> Result<(), String> {
    let moment = |row: u32| (times.seconds[row as usize], times.nanoseconds[row as usize]);
    let counts = facts.iter().filter(|(.., fact)| matches!(fact, Fact::Replicas(_)));
    let Some(split) = labels.splitting(counts.map(|(row, object, _)| ((*object, moment(*row)), *row))) else {
        return Ok(());
    };
    Err(format!(
        "line {}: the column `{column}` splits a workload into several rows at one time. If those run side by side, pass \
         --column namespace={column}; if they are separate recordings, --each run --column run={column}; and to take \
         the highest, --ignore {column}",
        times.lines[split.row as usize],
        column = split.column
    ))
}

/// The kind, the namespace and the name of a Job or a bare Pod.
type JobKey = (Kind, String, String);

fn kind_in(row: &Row<'_>, column: usize, notes: &mut Notes) -> Kind {
    match row.text(column).to_lowercase().as_str() {
        "" | "deployment" => Kind::Deployment,
        "statefulset" => Kind::StatefulSet,
        "job" => Kind::Job(1),
        "pod" => Kind::Pod,
        _ => {
            notes.count("rows have another kind, and are taken for Deployments", || row.place());
            Kind::Deployment
        }
    }
}

/// It starts at a row that has replicas, and ends at the next that has none.
fn add_job((kind, namespace, name): &JobKey, rows: &[(i64, Vec<Fact>)], timeline: &mut Timeline) {
    let mut running: Option<(usize, i64)> = None;
    for (time, facts) in rows {
        let pods = facts.iter().find_map(|fact| if let Fact::Replicas(pods) = fact { Some(*pods) } else { None });
        match (running, pods.unwrap_or(1)) {
            (Some((job, start)), 0) => {
                timeline.add_pod(job, Lifecycle { start, end: Some(*time) });
                timeline.add((*time).max(start + 1), job, Fact::Deleted);
                running = None;
            }
            (None, pods @ 1..) => {
                let job =
                    timeline.object(if *kind == Kind::Pod { Kind::Pod } else { Kind::Job(pods) }, namespace, name);
                timeline.container(job, MAIN_CONTAINER);
                // A fraction of a second puts it after the end of a run before it.
                let requests = facts.iter().filter(|fact| matches!(fact, Fact::Request(..)));
                requests.chain(&[Fact::Exists]).for_each(|fact| timeline.add_within_second(*time, 1, job, *fact));
                running = Some((job, *time));
            }
            _ => {}
        }
    }
    if let Some((job, start)) = running {
        timeline.add_pod(job, Lifecycle { start, end: None });
    }
}

/// The rows of one run, which wait until the whole file has settled what their times are.
#[derive(Default)]
struct Rows {
    numbers: Vec<u32>,
    /// Each after its row and its object.
    facts: Vec<(u32, usize, Fact)>,
    /// The facts of each row of each Job and bare Pod.
    jobs: BTreeMap<JobKey, Vec<(u32, Vec<Fact>)>>,
}

fn facts_of(
    row: &Row<'_>,
    layout: &Layout<'_, 13>,
    suffixes: [&str; 3],
    notes: &mut Notes,
) -> Result<Vec<Fact>, String> {
    let mut facts = Vec::new();
    let present =
        layout.columns[FIRST_VALUE..].iter().enumerate().filter_map(|(index, column)| Some((index, (*column)?)));
    for (index, column) in present {
        let read = |text: &str| match index.checked_sub(1).map(|resource| Resource::ALL[resource]) {
            None => layout.replicas(text).map(Fact::Replicas),
            Some(resource) => {
                let (number, suffix) = layout.quantity(resource, suffixes[resource as usize], text)?;
                Ok(Fact::Request(0, resource, resource.parse(&(number + &suffix))?))
            }
        };
        facts.extend(fact_in(row, column, notes, read)?);
    }
    Ok(facts)
}

fn hpa_facts(row: &Row<'_>, layout: &Layout<'_, 13>, is_share: bool, notes: &mut Notes) -> Result<Vec<Fact>, String> {
    let percent = |text: &str, of_one: f64| {
        let number = layout.number(text.trim_end_matches('%').trim())?;
        let percent = if text.ends_with('%') { number } else { number * of_one };
        if (0.0..1e6).contains(&percent) { Ok(percent) } else { Err(format!("`{text}` is no percent")) }
    };
    let mut cell = |column: usize, read: &dyn Fn(&str) -> Result<f64, String>| match layout.columns[column] {
        Some(column) if row.text(column) != "<unknown>" => fact_in(row, column, notes, read),
        _ => Ok(None),
    };
    let utilization = cell(UTILIZATION, &|text| percent(text, if is_share { 100.0 } else { 1.0 }))?;
    let count = |text: &str| layout.replicas(text).map(f64::from);
    let target = |text: &str| match percent(text, 1.0)? {
        percent @ 1.0.. => Ok(percent.round()),
        _ => Err(format!("`{text}` is no target; give a percent, such as 70")),
    };
    let settings = [cell(UTILIZATION + 1, &count)?, cell(UTILIZATION + 2, &count)?, cell(UTILIZATION + 3, &target)?];
    let hpa = (settings != [None; 3]).then(|| Fact::Hpa(settings.map(|own| own.map_or(UNCHANGED, |own| own as i32))));
    Ok(utilization.map(Fact::utilization).into_iter().chain(hpa).collect())
}

fn fact_in<T>(
    row: &Row<'_>,
    column: usize,
    notes: &mut Notes,
    read: impl FnOnce(&str) -> Result<T, String>,
) -> Result<Option<T>, String> {
    if is_no_value(&row.text(column)) {
        notes.count("cells such as NaN or n/a leave their value as it was", || row.place());
        return Ok(None);
    }
    row.optional(column, read)
}

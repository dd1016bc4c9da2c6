//! The `csv` format: a row gives a workload's values from its time on.

use std::collections::BTreeMap;

use skx_core::{Notes, Resource};

use crate::input::Input;
use crate::runs::Runs;
use crate::table::{Dialect, Layout, Row, TimeColumn, is_no_value};
use crate::timeline::{Fact, Kind, MAIN_CONTAINER};

pub const COLUMNS: [&str; 8] = ["time", "workload", "namespace", "run", "replicas", "cpu", "memory", "gpu"];
const FIRST_VALUE: usize = 4;

/// How the rows are read.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub dialect: Dialect<'a>,
    /// Whether the column `run` says which recording a row belongs to.
    pub has_runs: bool,
    pub zero_is_missing: bool,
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
    if !options.has_runs {
        ignored.push("run".to_owned());
    }
    // In a wide table these may be the names of workloads.
    if !options.dialect.wide.is_empty() {
        ignored.extend(["workload"].iter().chain(&COLUMNS[FIRST_VALUE..]).map(|name| name.to_string()));
    }
    let dialect = Dialect { ignored: &ignored, ..options.dialect };
    let (table, layout) = Layout::open(input, dialect, COLUMNS, FIRST_VALUE, notes)?;
    let [_, workload_column, namespace_column, run_column, ..] = layout.columns;
    if options.has_runs && run_column.is_none() {
        return Err("there is no column `run`".to_owned());
    }
    let suffixes = [layout.suffix(5)?, layout.suffix(6)?, layout.suffix(7)?];
    let (mut times, mut rows, mut count) = (TimeColumn::default(), BTreeMap::<String, Rows>::new(), 0);
    table.each_row(notes, |row, notes| {
        let text = |column: Option<usize>| column.map(|column| row.required(column, |text| Ok(text.to_owned())));
        let mut workloads = Vec::new();
        for (name, column) in &layout.wide {
            workloads.push((
                Some(name),
                Vec::from_iter(fact_in(row, *column, notes, |text| layout.replicas(text).map(Fact::Replicas))?),
            ));
        }
        if layout.wide.is_empty() {
            workloads.push((None, facts_of(row, &layout, suffixes, notes)?));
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
        let (name, run) = (text(workload_column).transpose()?, text(run_column).transpose()?.unwrap_or_default());
        let namespace = namespace_column.map(|column| row.text(column)).filter(|namespace| !namespace.is_empty());
        let (timeline, rows) = (runs.entry(run.clone()).or_default(), rows.entry(run).or_default());
        for (header, own) in workloads {
            let name = header.or(name.as_ref()).map_or(stem, String::as_str);
            let object = timeline.object(Kind::Deployment, namespace.as_deref().unwrap_or("default"), name);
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
    for (run, Rows { numbers, facts }) in rows {
        let timeline = runs.entry(run).or_default();
        numbers.into_iter().for_each(|row| timeline.cover(times.seconds[row as usize]));
        for (row, object, fact) in facts {
            timeline.add_within_second(times.seconds[row as usize], times.nanoseconds[row as usize], object, fact);
        }
    }
    Ok(())
}

/// The rows of one run, which wait until the whole file has settled what their times are.
#[derive(Default)]
struct Rows {
    numbers: Vec<u32>,
    /// Each after its row and its object.
    facts: Vec<(u32, usize, Fact)>,
}

fn facts_of(
    row: &Row<'_>,
    layout: &Layout<'_, 8>,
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

fn fact_in(
    row: &Row<'_>,
    column: usize,
    notes: &mut Notes,
    read: impl FnOnce(&str) -> Result<Fact, String>,
) -> Result<Option<Fact>, String> {
    if is_no_value(&row.text(column)) {
        notes.count("cells such as NaN or n/a leave their value as it was", || row.place());
        return Ok(None);
    }
    row.optional(column, read)
}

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
    let dialect = Dialect { ignored: &ignored, ..options.dialect };
    let (table, layout) = Layout::open(input, dialect, COLUMNS, FIRST_VALUE, notes)?;
    let [_, workload_column, namespace_column, run_column, ..] = layout.columns;
    if options.has_runs && run_column.is_none() {
        return Err("there is no column `run`".to_owned());
    }
    let suffixes = [layout.suffix(5)?, layout.suffix(6)?, layout.suffix(7)?];
    let (mut times, mut rows, mut count) = (TimeColumn::default(), BTreeMap::<String, Rows>::new(), 0);
    table.each_row(notes, |row, notes| {
        let own = facts_of(row, &layout, suffixes, notes)?;
        if options.zero_is_missing && own.contains(&Fact::Replicas(0)) {
            notes.count("rows have 0 replicas, and are skipped as missing samples", || row.place());
            return Ok(());
        }
        layout.push_time(row, &mut times)?;
        let text = |column: Option<usize>| column.map(|column| row.required(column, |text| Ok(text.to_owned())));
        let (name, run) = (text(workload_column).transpose()?, text(run_column).transpose()?.unwrap_or_default());
        let namespace = namespace_column.map(|column| row.text(column)).filter(|namespace| !namespace.is_empty());
        let timeline = runs.entry(run.clone()).or_default();
        let object = timeline.object(
            Kind::Deployment,
            namespace.as_deref().unwrap_or("default"),
            name.as_deref().unwrap_or(stem),
            notes,
        );
        timeline.container(object, MAIN_CONTAINER);
        if own.iter().any(|fact| matches!(fact, Fact::Request(_, Resource::Memory, 1..=0xf_ffff))) {
            notes.count("rows have under 1Mi of memory, since a bare number is bytes", || row.place());
        }
        if own.is_empty() {
            notes.count("rows have no value, and change nothing", || row.place());
        }
        let rows = rows.entry(run).or_default();
        rows.numbers.push(count);
        rows.facts.extend(own.into_iter().map(|fact| (count, object, fact)));
        count += 1;
        Ok(())
    })?;
    let times = layout.resolve_times(times, notes)?;
    for (run, Rows { numbers, facts }) in rows {
        let timeline = runs.entry(run).or_default();
        numbers.into_iter().for_each(|row| timeline.cover(times[row as usize]));
        facts.into_iter().for_each(|(row, object, fact)| timeline.add(times[row as usize], object, fact));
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
        if is_no_value(&row.text(column)) {
            notes.count("cells such as NaN or n/a leave their value as it was", || row.place());
        } else {
            facts.extend(row.optional(column, read)?);
        }
    }
    Ok(facts)
}

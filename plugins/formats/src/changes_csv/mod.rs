//! The `csv` format: a row gives a workload's values from its time on.

mod cells;
mod rows;

use std::collections::BTreeMap;

use hashbrown::HashMap;
use skx_core::{Notes, Resource};
use smallvec::SmallVec;

pub use self::cells::COLUMNS;
use self::cells::{FIRST_VALUE, RUN, UTILIZATION, fact_in, facts_of, hpa_cell, hpa_in, kind_in, percent};
use self::rows::Rows;
use crate::facts::{Fact, FactLists, Statement};
use crate::input::Input;
use crate::runs::Runs;
use crate::table::{Dialect, Labels, Layout, Row, TimeColumn, is_no_value};
use crate::timeline::{Kind, MAIN_CONTAINER};

/// Bounds the memory of the rows that are remembered, so as not to parse them again.
const MAX_REMEMBERED: usize = 1 << 16;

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
    let mut reader = Reader::new(options, stem, layout)?;
    table.each_row(notes, |row, notes| reader.read_row(row, runs, notes))?;
    let Reader { layout, times, labels, lists, rows, .. } = reader;
    let times = layout.resolve_times(times, notes)?;
    for (run, rows) in rows {
        rows.check_not_split(&lists, &times, &labels)?;
        rows.add_to(runs.entry(run).or_default(), &lists, &times, notes);
    }
    Ok(())
}

struct Reader<'a> {
    options: Options<'a>,
    stem: &'a str,
    layout: Layout<'a, 13>,
    suffixes: [&'static str; 3],
    run_column: Option<usize>,
    /// An export of several traces says in this column which one a row belongs to. It comes with its first cell.
    trace_column: Option<(usize, Option<String>)>,
    times: TimeColumn,
    labels: Labels,
    lists: FactLists,
    /// The list of each row's cells of values, as they are in the file.
    remembered: HashMap<Vec<u8>, u32>,
    cells: Vec<u8>,
    /// By run.
    rows: BTreeMap<String, Rows>,
    count: u32,
}

impl<'a> Reader<'a> {
    fn new(options: Options<'a>, stem: &'a str, layout: Layout<'a, 13>) -> Result<Self, String> {
        let trace_column = layout.unused.iter().find(|(name, _)| name.eq_ignore_ascii_case("trace"));
        let trace_column = trace_column.map(|(_, column)| *column).filter(|_| layout.columns[RUN].is_none());
        let run_column = layout.columns[RUN].or(trace_column.filter(|_| options.has_runs));
        if options.has_runs && run_column.is_none() {
            return Err("there is no column `run`".to_owned());
        }
        Ok(Self {
            options,
            stem,
            suffixes: [
                layout.suffix(FIRST_VALUE + 1)?,
                layout.suffix(FIRST_VALUE + 2)?,
                layout.suffix(FIRST_VALUE + 3)?,
            ],
            run_column,
            trace_column: trace_column.filter(|_| !options.has_runs).map(|column| (column, None)),
            times: TimeColumn::default(),
            labels: Labels::new(&layout.unused),
            lists: FactLists::default(),
            remembered: HashMap::new(),
            cells: Vec::new(),
            rows: BTreeMap::new(),
            count: 0,
            layout,
        })
    }

    fn read_row(&mut self, row: &Row<'_>, runs: &mut Runs, notes: &mut Notes) -> Result<(), String> {
        if let Some((column, first)) = &mut self.trace_column
            && *first.get_or_insert_with(|| row.text(*column)) != row.cell(*column)
        {
            return Err("this is an export of several traces; pass --each run to get a recording of each".to_owned());
        }
        let workloads = self.workloads_in(row, notes)?;
        if workloads.is_empty() {
            return Ok(());
        }
        if workloads.iter().all(|&(_, list, utilization)| self.lists.get(list).is_empty() && utilization.is_none()) {
            notes.count("rows have no value, and change nothing", || row.place());
        }
        self.layout.push_time(row, &mut self.times)?;
        self.labels.push(row);
        let [_, workload_column, namespace_column, _, kind_column, ..] = self.layout.columns;
        let required = |column: usize| row.required(column, |_| Ok(())).map(|()| row.cell(column));
        let name = workload_column.map(required).transpose()?;
        let run = self.run_column.map(required).transpose()?.unwrap_or_default();
        let namespace = namespace_column.map(|column| row.cell(column)).filter(|namespace| !namespace.is_empty());
        let (timeline, rows) = (of_run(runs, &run), of_run(&mut self.rows, &run));
        for (wide_column, list, utilization) in workloads {
            let name = wide_column.map(|own| &*self.layout.wide[own].0).or(name.as_deref()).unwrap_or(self.stem);
            let (namespace, facts) = (namespace.as_deref().unwrap_or("default"), self.lists.get(list));
            let kind = kind_column.map_or(Kind::Deployment, |column| kind_in(row, column, notes));
            if matches!(kind, Kind::Job(_) | Kind::Pod) {
                rows.jobs
                    .entry((kind, namespace.to_owned(), name.to_owned()))
                    .or_default()
                    .push((self.count, facts.to_vec()));
                continue;
            }
            let object = timeline.object(kind, namespace, name);
            timeline.container(object, MAIN_CONTAINER);
            if facts.iter().any(|fact| matches!(fact, Fact::Request(_, Resource::Memory, 1..=0xf_ffff))) {
                notes.count("rows have under 1Mi of memory, since a bare number is bytes", || row.place());
            }
            if !facts.is_empty() || utilization.is_some() {
                rows.statements.push((self.count, Statement { object: object as u32, list, utilization }));
            }
        }
        rows.numbers.push(self.count);
        self.count += 1;
        Ok(())
    }

    /// For each workload of a row: its place among the columns of a wide table, its list of facts, and its utilization.
    fn workloads_in(&mut self, row: &Row<'_>, notes: &mut Notes) -> Result<SmallVec<[RowOf; 1]>, String> {
        let mut workloads = SmallVec::<[RowOf; 1]>::new();
        for (place, (_, column)) in self.layout.wide.iter().enumerate() {
            let replicas = fact_in(row, *column, notes, |text| self.layout.replicas(text).map(Fact::Replicas))?;
            workloads.push((Some(place), self.lists.add(replicas.as_slice()), None));
        }
        if self.layout.wide.is_empty() {
            let of_one = if self.options.utilization_is_share { 100.0 } else { 1.0 };
            let utilization =
                hpa_cell(row, &self.layout, UTILIZATION, notes, |text| percent(&self.layout, text, of_one))?;
            workloads.push((None, self.list_in(row, notes)?, utilization.map(|own| (100.0 * own).round() as u32)));
        }
        workloads.retain(|(_, list, _)| {
            let is_missing = self.options.zero_is_missing && self.lists.get(*list).contains(&Fact::Replicas(0));
            if is_missing {
                notes.count("rows have 0 replicas, and are skipped as missing samples", || row.place());
            }
            !is_missing
        });
        Ok(workloads)
    }

    fn list_in(&mut self, row: &Row<'_>, notes: &mut Notes) -> Result<u32, String> {
        let columns = || self.layout.columns[UTILIZATION + 1..].iter().flatten().copied();
        self.cells.clear();
        for column in columns() {
            self.cells.extend(row.bytes(column));
            self.cells.push(b'\n');
        }
        if let Some(list) = self.remembered.get(&self.cells) {
            return Ok(*list);
        }
        let (facts, hpa) = (facts_of(row, &self.layout, self.suffixes, notes)?, hpa_in(row, &self.layout, notes)?);
        let list = self.lists.add(&[&facts, hpa.as_slice()].concat());
        if self.remembered.len() == MAX_REMEMBERED {
            self.remembered.clear();
        }
        // Each cell that has no value is counted in a note.
        if !columns().any(|column| is_no_value(&row.cell(column)) || row.bytes(column).contains(&b'\n')) {
            self.remembered.insert(self.cells.clone(), list);
        }
        Ok(list)
    }
}

type RowOf = (Option<usize>, u32, Option<u32>);

/// Most files have one run, with no name, and comparing that on every row is a third of the work.
fn of_run<'a, T: Default>(runs: &'a mut BTreeMap<String, T>, run: &str) -> &'a mut T {
    let is_first = run.is_empty() && runs.first_key_value().is_some_and(|(first, _)| first.is_empty());
    match is_first {
        true => runs.values_mut().next().expect("it has a first value"),
        false => runs.entry(run.to_owned()).or_default(),
    }
}

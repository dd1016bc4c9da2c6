//! One column of numbers over time, such as the requests a second that drive a scenario.

mod rows;
mod units;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use skx_core::{Error, Notes, Result, Trace, TrafficTable};

use self::rows::{Gaps, SameTime, TrafficRow};
use self::units::CellUnit;
use crate::input::{Input, each_file};
use crate::table::{
    DateOrder, DecimalMark, Dialect, Labels, Layout, Remedy, TimeColumn, TimeUnit, UNUSED_COLUMNS, is_no_value,
};

/// Which column of a table to read, and what its text leaves open. These are keys of a scenario's `traffic`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrafficColumn {
    column: String,
    time: Option<String>,
    decimal: Option<DecimalMark>,
    date_order: Option<DateOrder>,
    time_unit: Option<TimeUnit>,
    same_time: Option<SameTime>,
    gaps: Option<Gaps>,
    /// Whether each file may be of another recording, so that the time between two is no gap.
    are_runs: bool,
}

impl TrafficColumn {
    /// Reads it from all of `files`, of which there is at least one.
    pub fn read(&self, files: &[PathBuf]) -> Result<TrafficTable> {
        let (mut rows, mut unit, mut notes) = (Vec::new(), CellUnit::default(), Notes::default());
        each_file(files, |_, input| self.read_table(input, &mut rows, &mut unit, &mut notes))?;
        let failed = |cause: String| Error::input(files[0].display(), cause);
        if rows.iter().all(|row| row.value.is_none()) {
            return Err(failed(format!("the column `{}` has no number", self.column)));
        }
        rows.sort_by_key(|row| row.time);
        let rows = rows::one_for_each_time(&rows, self.same_time, &mut notes).map_err(failed)?;
        let (values, step) = rows::fill_gaps(&rows, self.gaps, self.are_runs).map_err(failed)?;
        // The other columns are left out on purpose.
        let notes = notes.into_lines().into_iter().filter(|note| !note.starts_with(UNUSED_COLUMNS));
        Ok(TrafficTable { values, step, per_seconds: unit.per_seconds(), notes: notes.collect() })
    }

    fn read_table(
        &self,
        input: Input<'_>,
        rows: &mut Vec<TrafficRow>,
        unit: &mut CellUnit,
        notes: &mut Notes,
    ) -> Result<(), String> {
        let mut columns = BTreeMap::from([("value".to_owned(), self.column.clone())]);
        columns.extend(self.time.clone().map(|header| ("time".to_owned(), header)));
        let Self { decimal, date_order, time_unit, .. } = *self;
        let dialect = Dialect {
            columns: &columns,
            ignored: &[],
            wide: &[],
            decimal,
            date_order,
            time_unit,
            remedy: Remedy::Keys,
        };
        let (table, layout) = Layout::open(input, dialect, ["time", "value"], 1, notes)?;
        let (mut times, mut values, mut labels) = (TimeColumn::default(), Vec::new(), Labels::new(&layout.unused));
        let column = layout.columns[1].unwrap_or_default();
        unit.header.clone_from(&layout.headers[1]);
        table.each_row(notes, |row, notes| {
            let traffic = |text: &str| match unit.read(text, |number| layout.number(number))? {
                value if value >= 0.0 => Ok(value),
                _ => Err(format!("`{text}` is negative, which no traffic can be")),
            };
            let value = if is_no_value(&row.text(column)) { None } else { row.optional(column, traffic)? };
            if value.is_none() {
                notes.count("rows have no value, and count as missing", || row.place());
            }
            values.push(value);
            labels.push(row);
            layout.push_time(row, &mut times)
        })?;
        let times = layout.resolve_times(times, notes)?;
        if let Some(time) = times.seconds.iter().find(|time| !(-Trace::MAX_TIME..=Trace::MAX_TIME).contains(*time)) {
            return Err(format!("the time {time} is out of range; times are in seconds"));
        }
        if times.may_be_an_index() {
            return Err("the times count up by 1, and name no unit; set time_unit = s, min, h or d".to_owned());
        }
        if self.same_time.is_none() {
            rows::check_not_split(&times, &labels)?;
        }
        let file = rows.last().map_or(0, |last| last.file + 1);
        rows.extend(times.seconds.into_iter().zip(values).map(|(time, value)| TrafficRow { time, value, file }));
        Ok(())
    }
}

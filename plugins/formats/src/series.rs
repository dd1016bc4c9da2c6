//! One column of numbers over time, such as the requests a second that drive a scenario.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use skx_core::{Error, Notes, Result, Trace};

use crate::input::{Input, each_file};
use crate::table::{DateOrder, DecimalMark, Dialect, Layout, TimeColumn, TimeUnit, UNUSED_COLUMNS, is_no_value};

/// Which column of a table to read, and what its text leaves open.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SeriesColumn {
    /// Its header.
    pub column: String,
    /// The header of the times, if that is not a usual one.
    pub time: Option<String>,
    /// As for an [`Import`](crate::Import).
    pub decimal: Option<DecimalMark>,
    /// As for an [`Import`](crate::Import).
    pub date_order: Option<DateOrder>,
    /// As for an [`Import`](crate::Import).
    pub time_unit: Option<TimeUnit>,
}

/// The values of a column.
#[derive(Debug)]
#[non_exhaustive]
pub struct TimeSeries {
    /// Each after its Unix seconds, in time order. There is at least one, and none is negative.
    pub values: Vec<(i64, f64)>,
    /// Everything that was skipped or assumed.
    pub notes: Vec<String>,
}

impl SeriesColumn {
    /// Reads it from all of `files`, of which there is at least one.
    pub fn read(&self, files: &[PathBuf]) -> Result<TimeSeries> {
        let (mut rows, mut notes) = (Vec::new(), Notes::default());
        each_file(files, |_, input| self.read_table(input, &mut rows, &mut notes).map_err(with_key))?;
        rows.sort_by_key(|(time, _)| *time);
        let no_number = || Error::input(files[0].display(), format!("the column `{}` has no number", self.column));
        let (mut held, mut values) = (rows.iter().find_map(|(_, value)| *value).ok_or_else(no_number)?, Vec::new());
        for second in rows.chunk_by(|a, b| a.0 == b.0) {
            if second.iter().any(|row| row.1 != second[0].1) {
                notes.count("seconds have several values, of which the highest counts", || second[0].0.to_string());
            }
            held = second.iter().filter_map(|(_, value)| *value).reduce(f64::max).unwrap_or(held);
            values.push((second[0].0, held));
        }
        // The other columns are left out on purpose.
        let notes = notes.into_lines().into_iter().filter(|note| !note.starts_with(UNUSED_COLUMNS));
        Ok(TimeSeries { values, notes: notes.collect() })
    }

    fn read_table(
        &self,
        input: Input<'_>,
        rows: &mut Vec<(i64, Option<f64>)>,
        notes: &mut Notes,
    ) -> Result<(), String> {
        let mut columns = BTreeMap::from([("value".to_owned(), self.column.clone())]);
        columns.extend(self.time.clone().map(|header| ("time".to_owned(), header)));
        let Self { decimal, date_order, time_unit, .. } = *self;
        let dialect = Dialect { columns: &columns, ignored: &[], wide: &[], decimal, date_order, time_unit };
        let (table, layout) = Layout::open(input, dialect, ["time", "value"], 1, notes)?;
        let (mut times, mut values, column) =
            (TimeColumn::default(), Vec::new(), layout.columns[1].unwrap_or_default());
        let not_negative = |text: &str| match layout.number(text)? {
            value if value >= 0.0 => Ok(value),
            _ => Err(format!("`{text}` is negative, which no traffic can be")),
        };
        table.each_row(notes, |row, notes| {
            let value = if is_no_value(&row.text(column)) { None } else { row.optional(column, not_negative)? };
            if value.is_none() {
                notes.count("rows have no value, and take that of the row before, or else the first", || row.place());
            }
            values.push(value);
            layout.push_time(row, &mut times)
        })?;
        let times = layout.resolve_times(times, notes)?.seconds;
        if let Some(time) = times.iter().find(|time| !(-Trace::MAX_TIME..=Trace::MAX_TIME).contains(*time)) {
            return Err(format!("the time {time} is out of range; times are in seconds"));
        }
        rows.extend(times.into_iter().zip(values));
        Ok(())
    }
}

/// The table's reader names flags, and here those are keys.
fn with_key(cause: String) -> String {
    let keyed = cause
        .replace("pass --", "set --")
        .replace("--time-unit ", "time_unit = ")
        .replace("--date-order ", "date_order = ");
    if keyed.ends_with("a thousands separator") { keyed + "; set decimal = point or decimal = comma" } else { keyed }
}

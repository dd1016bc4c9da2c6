//! One column of numbers over time, such as the requests a second that drive a scenario.

use std::collections::BTreeMap;
use std::path::PathBuf;

use skx_core::{Error, Notes, Result, SourceRequest, Trace};

use crate::input::{Input, each_file};
use crate::paths::locate;
use crate::table::{Dialect, Layout, TimeColumn, is_no_value};

/// The values of a column, and where they came from.
#[derive(Debug)]
#[non_exhaustive]
pub struct TimeSeries {
    /// Each after its Unix seconds, in time order. There is at least one, and none is negative.
    pub values: Vec<(i64, f64)>,
    /// The files that were read.
    pub files: Vec<PathBuf>,
    /// Everything that was skipped or assumed.
    pub notes: Vec<String>,
}

impl TimeSeries {
    /// Reads the column `column` of the tables at `path`, which may have `*`. `time` is the header of the times, if
    /// that is not a usual one. The inner error is the path, if it is in none of the request's folders.
    pub fn read(
        path: PathBuf,
        request: &SourceRequest,
        column: &str,
        time: Option<&str>,
    ) -> Result<Result<Self, PathBuf>> {
        let files = match locate(&[path], request) {
            Ok(files) => files,
            Err(missing) => return Ok(Err(missing)),
        };
        let mut columns = BTreeMap::from([("value".to_owned(), column.to_owned())]);
        columns.extend(time.map(|header| ("time".to_owned(), header.to_owned())));
        let dialect =
            Dialect { columns: &columns, ignored: &[], wide: &[], decimal: None, date_order: None, time_unit: None };
        let (mut values, mut notes) = (Vec::new(), Notes::default());
        each_file(&files, |_, input| read_table(dialect, input, &mut values, &mut notes))?;
        values.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        if let Some(pair) = values.windows(2).find(|pair| pair[0].0 == pair[1].0 && pair[0].1 != pair[1].1) {
            notes.add(format!("some seconds have several values, such as {}, and the highest counts", pair[0].0));
        }
        values.dedup_by_key(|(time, _)| *time);
        if values.is_empty() {
            return Err(Error::input(files[0].display(), format!("the column `{column}` has no number")));
        }
        // The other columns are left out on purpose.
        let notes = notes.into_lines().into_iter().filter(|note| !note.starts_with(crate::table::UNUSED_COLUMNS));
        Ok(Ok(Self { values, files, notes: notes.collect() }))
    }
}

fn read_table(
    dialect: Dialect<'_>,
    input: Input<'_>,
    out: &mut Vec<(i64, f64)>,
    notes: &mut Notes,
) -> Result<(), String> {
    let (table, layout) = Layout::open(input, dialect, ["time", "value"], 1, notes)?;
    let (mut times, mut values, column) = (TimeColumn::default(), Vec::new(), layout.columns[1].unwrap_or_default());
    table.each_row(notes, |row, notes| {
        if row.text(column).is_empty() || is_no_value(&row.text(column)) {
            notes.count("rows have no value, and the one before them holds on", || row.place());
            return Ok(());
        }
        let not_negative = |text: &str| match layout.number(text)? {
            value if value >= 0.0 => Ok(value),
            _ => Err(format!("`{text}` is negative, which no traffic can be")),
        };
        values.push(row.required(column, not_negative)?);
        layout.push_time(row, &mut times)
    })?;
    let times = layout.resolve_times(times, notes)?.seconds;
    if let Some(time) = times.iter().find(|time| !(-Trace::MAX_TIME..=Trace::MAX_TIME).contains(*time)) {
        return Err(format!("the time {time} is out of range; times are in seconds"));
    }
    out.extend(times.into_iter().zip(values));
    Ok(())
}

//! A table with a column of times, whose columns the user may rename, and whose numbers may have units.

use std::collections::{BTreeMap, HashSet};

use skx_core::{Notes, Resource, Trace, unknown_name};

use super::times::Times;
use super::{DateOrder, DecimalMark, Remedy, Row, Table, TimeColumn, TimeUnit, odd_times, plain_name};
use crate::input::Input;

/// Columns that are also found under other headers. The first header that a table has counts.
const HEADERS: [&[&str]; 3] = [
    &["time", "timestamp", "datetime", "date"],
    &["start", "start_time", "time", "timestamp", "datetime", "date"],
    &["end", "end_time"],
];
/// The same, in a table of Jobs.
const JOB_HEADERS: [&[&str]; 2] = [&["gpu", "gpus", "num_gpus"], &["group", "namespace", "cluster", "queue"]];
/// The words by which a header such as `hour` or `elapsed_min` names the unit of its times.
const TIME_WORDS: [(&[&str], TimeUnit); 5] = [
    (&["ms", "millis", "milliseconds"], TimeUnit::Ms),
    (&["s", "sec", "secs", "second", "seconds"], TimeUnit::S),
    (&["min", "mins", "minute", "minutes"], TimeUnit::Min),
    (&["h", "hr", "hrs", "hour", "hours"], TimeUnit::H),
    (&["day", "days"], TimeUnit::D),
];
/// What spreadsheets and data frames write for no value.
const NO_VALUE: [&str; 8] = ["nan", "na", "n/a", "#n/a", "null", "none", "-", "\\n"];

/// How the note on the columns that are not read begins.
pub const UNUSED_COLUMNS: &str = "these columns are not used";

/// Stands for every column but the time.
pub const ALL_COLUMNS: &str = "*";

/// What the user says about a table that its text leaves open.
#[derive(Clone, Copy)]
pub struct Dialect<'a> {
    pub columns: &'a BTreeMap<String, String>,
    /// Columns that are not read, though they have a known name.
    pub ignored: &'a [String],
    /// The headers of columns that each hold the replicas of the workload of that name.
    pub wide: &'a [String],
    pub decimal: Option<DecimalMark>,
    pub date_order: Option<DateOrder>,
    pub time_unit: Option<TimeUnit>,
    pub remedy: Remedy,
}

impl Dialect<'_> {
    pub fn check(&self, known: &[&str]) -> Result<(), String> {
        if let Some(name) = self.columns.keys().find(|name| !known.contains(&name.as_str())) {
            return Err(unknown_name("column", name, known));
        }
        match self.ignored.iter().find(|name| *name == known[0] || self.columns.contains_key(*name)) {
            Some(name) => Err(format!("the column `{name}` is needed or mapped, and cannot be ignored")),
            None => Ok(()),
        }
    }

    pub fn is_plain(&self) -> bool {
        self.columns.is_empty()
            && self.ignored.is_empty()
            && self.wide.is_empty()
            && self.decimal.is_none()
            && self.date_order.is_none()
            && self.time_unit.is_none()
    }
}

/// Where each column is, and how its cells are read. The first is the time.
pub struct Layout<'a, const N: usize> {
    pub columns: [Option<usize>; N],
    /// The columns of [`Dialect::wide`], after their headers.
    pub wide: Vec<(String, usize)>,
    /// The columns that are neither read nor ignored by name, after their headers.
    pub unused: Vec<(String, usize)>,
    pub headers: [String; N],
    dialect: Dialect<'a>,
    mark: DecimalMark,
    mark_is_certain: bool,
}

impl<'a, const N: usize> Layout<'a, N> {
    /// The table needs its time, and one of the columns from `first_value` on.
    pub fn open<'b>(
        input: Input<'b>,
        dialect: Dialect<'a>,
        known: [&'static str; N],
        first_value: usize,
        notes: &mut Notes,
    ) -> Result<(Table<'b>, Self), String> {
        let names = |column: &'static str| match dialect.columns.get(column) {
            Some(header) => vec![header.as_str()],
            None if dialect.ignored.iter().any(|ignored| ignored == column) => Vec::new(),
            None => {
                let of_jobs = JOB_HEADERS.iter().filter(|_| known[0] == "start");
                HEADERS
                    .iter()
                    .chain(of_jobs)
                    .find(|headers| headers[0] == column)
                    .map_or(vec![column], |all| all.to_vec())
            }
        };
        let mut needed = vec![names(known[0]), known[first_value..].iter().flat_map(|column| names(column)).collect()];
        if !dialect.wide.is_empty() {
            needed.truncate(1);
            needed.extend(
                dialect.wide.iter().filter(|header| *header != ALL_COLUMNS).map(|header| vec![header.as_str()]),
            );
        }
        needed.extend(dialect.columns.values().map(|header| vec![header.as_str()]));
        let table =
            Table::open(input, &needed.iter().map(Vec::as_slice).collect::<Vec<_>>(), Some(dialect.remedy), notes)?;
        let mut columns = [None; N];
        for (slot, column) in columns.iter_mut().zip(known) {
            *slot = names(column).into_iter().find_map(|name| table.find(name).transpose()).transpose()?;
        }
        let others = || (0..table.header.len()).filter(|column| !columns.contains(&Some(*column)));
        let mut wide = Vec::new();
        for header in dialect.wide {
            let all = others().map(|column| &table.header[column]).filter(|name| !name.is_empty());
            for name in if header == ALL_COLUMNS { all.collect() } else { vec![header] } {
                wide.extend(table.find_exactly(name)?.map(|column| (table.header[column].clone(), column)));
            }
        }
        if wide.is_empty() && !dialect.wide.is_empty() {
            return Err("the table has nothing but its times".to_owned());
        }
        let is_there = |name: &&String| known.contains(&name.as_str()) || table.columns_named(name).next().is_some();
        if let Some(name) = dialect.ignored.iter().find(|name| !is_there(name)) {
            return Err(unknown_name("column", name, known.into_iter().chain(table.header.iter().map(String::as_str))));
        }
        let unused = others().filter(|column| wide.iter().all(|(_, used)| used != column));
        let unused = unused.map(|column| (table.header[column].clone(), column)).filter(|(name, _)| !name.is_empty());
        let mut unused: Vec<(String, usize)> = unused.collect();
        // An export's `trace` and `demand` need no reading.
        let noted: Vec<&str> = unused
            .iter()
            .map(|(name, _)| &**name)
            .filter(|name| !["trace", "demand"].contains(&&*plain_name(name)))
            .collect();
        if !noted.is_empty() {
            notes.add(format!("{UNUSED_COLUMNS}: {}", noted.join(", ")));
        }
        unused.retain(|(name, _)| dialect.ignored.iter().all(|ignored| plain_name(ignored) != plain_name(name)));
        let headers = columns.map(|column| column.map_or(String::new(), |place| table.header[place].clone()));
        let (mark, mark_is_certain) = dialect.decimal.map_or(table.decimal_mark(), |mark| (mark, true));
        Ok((table, Self { columns, wide, unused, headers, dialect, mark, mark_is_certain }))
    }

    /// Treats a column that was found as any other that is not read.
    pub fn leave_unused(&mut self, column: usize, notes: &mut Notes) {
        if let Some(place) = self.columns[column].take() {
            notes.add(format!("{UNUSED_COLUMNS}: {}", self.headers[column]));
            self.unused.push((self.headers[column].clone(), place));
        }
    }

    /// The Kubernetes suffix of the unit in a column's header.
    pub fn suffix(&self, column: usize) -> Result<&'static str, String> {
        let header = &self.headers[column];
        let choices = ["cores", "millicores", "bytes", "MiB", "GiB", "MB", "GB"];
        let unknown = |unit: &str| format!("`{header}`: {}", unknown_name("unit", unit, choices));
        unit_of(header).map_or(Ok(""), |unit| kubernetes_suffix(unit).ok_or_else(|| unknown(unit)))
    }

    pub fn push_time(&self, row: &Row<'_>, times: &mut TimeColumn) -> Result<(), String> {
        self.push_time_in(self.columns[0].unwrap_or_default(), row, times)
    }

    pub fn push_time_in(&self, column: usize, row: &Row<'_>, times: &mut TimeColumn) -> Result<(), String> {
        row.required(column, |text| {
            times
                .push(text, || self.number(text).ok(), row.line())
                .or_else(|cause| self.normalise(self.mark, text).and(Err(cause)))
        })
    }

    pub fn resolve_times(&self, times: TimeColumn, notes: &mut Notes) -> Result<Times, String> {
        let in_header =
            unit_of(&self.headers[0]).and_then(|unit| serde_json::from_value(unit.to_lowercase().into()).ok());
        // A column called `hour` may also hold the Unix seconds of each hour.
        let header = self.headers[0].to_lowercase();
        let unit_named = |word: &str| TIME_WORDS.iter().find(|(words, _)| words.contains(&word)).map(|(_, unit)| *unit);
        let by_name =
            header.split(|c: char| !c.is_alphanumeric()).find_map(unit_named).filter(|_| times.are_small_numbers());
        let times = times.resolve(
            self.dialect.date_order,
            self.dialect.time_unit.or(in_header).or(by_name),
            self.dialect.remedy,
        )?;
        if times.unit != TimeUnit::S && self.dialect.time_unit.is_none() {
            notes.add(format!("times are taken to be in {}", format!("{:?}", times.unit).to_lowercase()));
        }
        odd_times::check(&times, notes).map(|()| times)
    }

    /// The seconds in one unit of a column of durations, by its header.
    pub fn duration_unit(&self, column: usize) -> Result<f64, String> {
        let header = &self.headers[column];
        let Some(unit) = unit_of(header) else { return Ok(1.0) };
        seconds_in(&format!("1{}", unit.to_lowercase()))
            .ok_or_else(|| format!("`{header}`: `{unit}` is no unit of time"))
    }

    /// The whole seconds in a number of `unit`s, or in a text such as `1h 30m` or `01:30:00`.
    pub fn duration(&self, text: &str, unit: f64) -> Result<i64, String> {
        let seconds = seconds_in(text).map_or_else(|| self.number(text).map(|number| number * unit), Ok)?;
        let is_duration = (0.0..=Trace::MAX_TIME as f64).contains(&seconds);
        is_duration.then_some(seconds.round() as i64).ok_or_else(|| format!("`{text}` is no duration"))
    }

    fn normalise(&self, mark: DecimalMark, text: &str) -> Result<String, String> {
        mark.normalise(self.mark_is_certain, text, Some(self.dialect.remedy))
    }

    pub fn number(&self, text: &str) -> Result<f64, String> {
        let is_plain = |byte: u8| byte.is_ascii_digit() || (byte == b'.' && self.mark == DecimalMark::Point);
        let plain = text.bytes().all(is_plain).then(|| text.parse::<f64>().ok()).flatten();
        let number = if plain.is_some() { plain } else { self.normalise(self.mark, text)?.parse().ok() };
        number.filter(|number| number.is_finite()).ok_or_else(|| format!("`{text}` is not a number"))
    }

    pub fn replicas(&self, text: &str) -> Result<u32, String> {
        // A count is seldom written with three decimals, so 1.000 must be clear under either mark.
        for mark in [DecimalMark::Point, DecimalMark::Comma] {
            self.normalise(mark, text)?;
        }
        let number = self.number(text)?;
        let is_count = number.fract() == 0.0 && (0.0..=f64::from(i32::MAX)).contains(&number);
        is_count.then_some(number as u32).ok_or_else(|| format!("`{text}` is not a whole number of replicas"))
    }

    /// A cell's number, plainly spelled, and its Kubernetes suffix, which is `usual` if it has no unit.
    pub fn quantity(&self, resource: Resource, usual: &str, text: &str) -> Result<(String, String), String> {
        let plain = self.normalise(self.mark, text)?;
        let number = plain.trim_end_matches(char::is_alphabetic);
        let suffix = match &plain[number.len()..] {
            "" => usual,
            unit => kubernetes_suffix(unit).unwrap_or(unit),
        };
        if resource == Resource::Memory && suffix == "m" && number.parse::<f64>().is_ok() {
            return Err(format!("`{text}` is thousandths of a byte; write M or Mi"));
        }
        if resource != Resource::Memory && suffix == "M" {
            return Err(format!("`{text}` is millions; write m for thousandths"));
        }
        Ok((number.to_owned(), suffix.to_owned()))
    }
}

pub fn is_no_value(text: &str) -> bool {
    NO_VALUE.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// What a table with no column of names is called. Two files of one name, in two folders, get two names.
pub fn name_from_file<'a>(file: &'a str, taken: &mut HashSet<String>) -> &'a str {
    let stem = file.rsplit(['/', '\\']).next().unwrap_or(file).trim_end_matches(".gz");
    let stem = stem.rsplit_once('.').map_or(stem, |(stem, _)| stem);
    if taken.insert(stem.to_owned()) { stem } else { file }
}

/// The unit in brackets at the end of a name.
fn unit_of(name: &str) -> Option<&str> {
    Some(name.split_once(['(', '['])?.1.trim().trim_end_matches([')', ']']).trim())
}

/// The Kubernetes suffix for a unit as people write it.
fn kubernetes_suffix(unit: &str) -> Option<&'static str> {
    let known = [
        ("cores", ""),
        ("core", ""),
        ("vcpu", ""),
        ("bytes", ""),
        ("b", ""),
        ("count", ""),
        ("millicores", "m"),
        ("kb", "k"),
        ("mb", "M"),
        ("gb", "G"),
        ("tb", "T"),
    ];
    let binary = ["Ki", "Mi", "Gi", "Ti"]
        .into_iter()
        .find(|suffix| suffix.eq_ignore_ascii_case(unit.trim_end_matches(['B', 'b'])));
    binary
        .or(known.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(unit)).map(|(_, suffix)| suffix))
        .or((unit == "m").then_some("m"))
}

/// Of a duration that has its units, or is Slurm's `DAYS-HH:MM:SS`. Days count as 24 hours.
fn seconds_in(text: &str) -> Option<f64> {
    if let Some((days, clock)) = text.split_once('-').filter(|(_, clock)| clock.contains(':') && !clock.contains('-')) {
        return Some(f64::from(days.parse::<u32>().ok()?) * 86_400.0 + seconds_in(clock)?);
    }
    let days = jiff::SpanRelativeTo::days_are_24_hours();
    text.parse::<jiff::Span>().ok()?.total((jiff::Unit::Second, days)).ok()
}

//! Times as numbers and as dates. What one cell leaves open is settled by the whole column, or refused.

use std::iter::repeat_n;

use jiff::civil::{Date, Time};
use jiff::tz::{Offset, TimeZone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skx_core::Seconds;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// A spreadsheet's numbers for 1970 and for 2100.
const SPREADSHEET_DAYS: std::ops::Range<f64> = 25_569.0..73_051.0;

use super::Remedy;

/// Which comes first in a date such as `01/02/2024`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DateOrder {
    /// The day.
    Dmy,
    /// The month.
    Mdy,
}

/// What a time that is a plain number counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TimeUnit {
    /// Seconds.
    S,
    /// Milliseconds.
    Ms,
    /// Microseconds.
    Us,
    /// Nanoseconds.
    Ns,
    /// Minutes.
    Min,
    /// Hours.
    H,
    /// Days.
    D,
    /// A spreadsheet's days since the end of 1899.
    Spreadsheet,
    /// A date as digits, with or without a time: `20240130`, `2024013023` or `20240130235900`.
    Yyyymmdd,
}

impl TimeUnit {
    /// What [`TimeUnit::seconds`] has cut off. The longer units are rounded instead.
    fn nanoseconds(self, number: f64) -> u32 {
        let is_cut = matches!(self, Self::S | Self::Ms | Self::Us | Self::Ns);
        let seconds = number / 1000f64.powi(self as i32);
        if is_cut { ((seconds - seconds.floor()) * 1e9) as u32 } else { 0 }
    }

    fn seconds(self, number: f64) -> i64 {
        match self {
            // A spreadsheet's fractions of a day fall just beside whole seconds.
            Self::Spreadsheet => ((number - SPREADSHEET_DAYS.start) * 86_400.0).round() as i64,
            Self::Yyyymmdd => compact_date(number).unwrap_or_default(),
            Self::Min | Self::H | Self::D => {
                (number * [60.0, 3600.0, 86_400.0][self as usize - Self::Min as usize]).round() as i64
            }
            _ => (number / 1000f64.powi(self as i32)).floor() as i64,
        }
    }
}

#[derive(Debug, Clone, Copy)]
enum Stamp {
    Number(f64),
    /// Unix seconds if the day comes first, and if the month does. Then its nanoseconds.
    Date([Option<i64>; 2], u32),
}

/// Rows are held until their times are settled, and this many stay within 4 GB.
const MAX_ROWS: usize = 50_000_000;

/// The times of one file.
#[derive(Default)]
pub struct TimeColumn {
    /// A poll has many rows at each time, so a cell that repeats the one above it is only counted.
    stamps: Vec<Stamp>,
    repeats: Vec<u32>,
    last_cell: String,
    lines: Vec<u32>,
    /// For each date order, the first cell that cannot be read in it.
    against: [Option<String>; 2],
    undecided: Option<String>,
}

/// The times of one file, once it is settled how they are read.
pub struct Times {
    /// Unix seconds.
    pub seconds: Vec<i64>,
    /// What each has beyond its second.
    pub nanoseconds: Vec<u32>,
    /// The unit that numbers were taken to have.
    pub unit: TimeUnit,
    /// Whether the user or the header gave that unit.
    pub has_given_unit: bool,
    pub are_dates: bool,
    pub lines: Vec<u32>,
}

impl Times {
    /// Whether they are bare numbers that count up by one or less, as hours or days do.
    pub fn may_be_an_index(&self) -> bool {
        let is_bare =
            !self.are_dates && !self.has_given_unit && self.seconds.iter().all(|time| *time <= Seconds::MAX.0);
        let by_one = self.seconds.windows(2).filter(|pair| pair[0].abs_diff(pair[1]) <= 1).count();
        is_bare && by_one > 0 && 2 * by_one >= self.seconds.len()
    }
}

impl TimeColumn {
    /// Adds a cell. `number` gives its value if it is a plain number.
    pub fn push(&mut self, text: &str, number: impl FnOnce() -> Option<f64>, line: u64) -> Result<(), String> {
        if self.lines.len() == MAX_ROWS {
            return Err(format!("the table has more rows than the limit of {MAX_ROWS}; keep fewer days or workloads"));
        }
        match self.repeats.last_mut() {
            Some(repeats) if text == self.last_cell => *repeats += 1,
            _ => self.push_new(text, number(), line)?,
        }
        self.lines.push(line.try_into().unwrap_or(u32::MAX));
        Ok(())
    }

    fn push_new(&mut self, text: &str, number: Option<f64>, line: u64) -> Result<(), String> {
        let stamp = number.map(Stamp::Number).or_else(|| Some(Stamp::Date(read_date(text)?, nanoseconds_in(text))));
        let stamp = stamp.ok_or_else(|| {
            format!("`{text}` is neither Unix seconds nor a date and time such as 2024-03-19 23:48:58")
        })?;
        if self.stamps.first().is_some_and(|first| std::mem::discriminant(first) != std::mem::discriminant(&stamp)) {
            return Err(format!("`{text}` is not like the times above it: numbers and dates are mixed"));
        }
        if let Stamp::Date(readings, _) = stamp {
            let open = readings
                .iter()
                .zip(&mut self.against)
                .filter_map(|(reading, against)| reading.is_none().then_some(against));
            for slot in open.chain((readings[0] != readings[1]).then_some(&mut self.undecided)) {
                slot.get_or_insert_with(|| format!("line {line}: `{text}`"));
            }
        }
        self.stamps.push(stamp);
        self.repeats.push(1);
        text.clone_into(&mut self.last_cell);
        Ok(())
    }

    /// Whether all are numbers too small to be dates.
    pub fn are_small_numbers(&self) -> bool {
        self.stamps.iter().all(|stamp| matches!(stamp, Stamp::Number(number) if *number < SPREADSHEET_DAYS.start))
    }

    pub fn resolve(self, order: Option<DateOrder>, unit: Option<TimeUnit>, remedy: Remedy) -> Result<Times, String> {
        let order = match (order, &self.against, &self.undecided) {
            (Some(order), against, _) => against[order as usize]
                .as_ref()
                .map_or(Ok(order), |cell| Err(format!("{cell} is no date in that order")))?,
            (None, [Some(a), Some(b)], _) => return Err(format!("{a} has its month first, and {b} its day")),
            (None, [None, None], Some(cell)) => {
                let remedy = remedy.choose("date_order", ["dmy", "mdy"]);
                return Err(format!("{cell} may have its day or its month first; {remedy}"));
            }
            (None, [Some(_), None], _) => DateOrder::Mdy,
            _ => DateOrder::Dmy,
        };
        let numbers =
            self.stamps.iter().filter_map(|stamp| if let Stamp::Number(number) = stamp { Some(*number) } else { None });
        let (low, high) = numbers.fold((f64::MAX, f64::MIN), |(low, high), number| (low.min(number), high.max(number)));
        let is_compact = low <= high
            && self
                .stamps
                .iter()
                .all(|stamp| matches!(stamp, Stamp::Number(number) if compact_date(*number).is_some()));
        let has_given_unit = unit.is_some();
        let unit = match unit {
            Some(TimeUnit::Yyyymmdd) if !is_compact => {
                return Err("not every time is a date such as 20240130".to_owned());
            }
            None if is_compact && (1e9..1e10).contains(&low) => {
                return Err(format!(
                    "line {}: times such as {low} may be Unix seconds or a date and an hour; {}",
                    self.lines[0],
                    remedy.choose("time_unit", ["s", "yyyymmdd"])
                ));
            }
            None if is_compact => TimeUnit::Yyyymmdd,
            Some(unit) => unit,
            None if SPREADSHEET_DAYS.contains(&low) && high - low < 3660.0 => {
                return Err(format!(
                    "times such as {low} may be seconds or a spreadsheet's dates; {}",
                    remedy.choose("time_unit", ["s", "spreadsheet"])
                ));
            }
            None => [(1e17, TimeUnit::Ns), (1e14, TimeUnit::Us), (1e11, TimeUnit::Ms)]
                .into_iter()
                .find(|(least, _)| high > *least)
                .map_or(TimeUnit::S, |found| found.1),
        };
        let are_dates = matches!(self.stamps.first(), Some(Stamp::Date(..)));
        let (mut seconds, mut nanoseconds) =
            (Vec::with_capacity(self.lines.len()), Vec::with_capacity(self.lines.len()));
        for (stamp, repeats) in self.stamps.into_iter().zip(self.repeats) {
            let (whole, fraction) = match stamp {
                Stamp::Number(number) => (unit.seconds(number), unit.nanoseconds(number)),
                Stamp::Date(readings, fraction) => (readings[order as usize].unwrap_or_default(), fraction),
            };
            seconds.extend(repeat_n(whole, repeats as usize));
            nanoseconds.extend(repeat_n(fraction, repeats as usize));
        }
        Ok(Times { seconds, nanoseconds, unit, has_given_unit, are_dates, lines: self.lines })
    }
}

/// Each of the times once, the earliest first.
pub fn distinct(times: impl Iterator<Item = i64>) -> Vec<i64> {
    let mut seen = Vec::new();
    times.for_each(|time| seen.extend((seen.last() != Some(&time)).then_some(time)));
    seen.sort_unstable();
    seen.dedup();
    seen.shrink_to_fit();
    seen
}

/// The fraction after the seconds of a clock time.
fn nanoseconds_in(text: &str) -> u32 {
    let fraction = text.splitn(3, ':').nth(2).and_then(|seconds| seconds.get(2..)?.strip_prefix(['.', ',']));
    let digits: String = fraction.unwrap_or_default().chars().take_while(char::is_ascii_digit).take(9).collect();
    format!("{digits:0<9}").parse().unwrap_or(0)
}

fn compact_date(number: f64) -> Option<i64> {
    let digits = number.to_string();
    let is_recent = digits.starts_with("19") || digits.starts_with("20");
    let padded = (is_recent && [8, 10, 12, 14].contains(&digits.len())).then(|| format!("{digits:0<14}"))?;
    Some(format!("{}T{}Z", &padded[..8], &padded[8..]).parse::<jiff::Timestamp>().ok()?.as_second())
}

/// A date with an optional time and offset. With no offset it is UTC.
pub fn read_date(text: &str) -> Option<[Option<i64>; 2]> {
    if let Ok(instant) = text.parse::<jiff::Timestamp>() {
        return Some([Some(instant.as_second()); 2]);
    }
    let lower = text.to_lowercase();
    let (date, clock) = match lower.find(':') {
        Some(colon) => {
            let start = lower[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len();
            // `date` prints the year after the time.
            let trailing_year = lower
                .rsplit_once(' ')
                .filter(|(rest, year)| rest.len() > colon && year.len() == 4 && year.parse::<u16>().is_ok());
            let (rest, year) = trailing_year.unwrap_or((&lower, ""));
            (format!("{} {year}", &rest[..start]), read_clock(&rest[start..])?)
        }
        None => (lower, (Time::midnight(), Offset::UTC)),
    };
    let (mut numbers, mut month) = (Vec::new(), None);
    for word in date
        .split(|c: char| !c.is_ascii_alphanumeric() && !c.is_alphabetic() || "年月日".contains(c))
        .filter(|word| !word.is_empty())
    {
        let named = |names: &[&str]| names.iter().position(|name| word.len() >= 3 && name.starts_with(word));
        let digits = ["st", "nd", "rd", "th", "t"].iter().find_map(|ending| word.strip_suffix(ending)).unwrap_or(word);
        match digits.parse::<i16>() {
            Ok(number) => numbers.push((number, digits.len())),
            Err(_) if word == "at" || named(&WEEKDAYS).is_some() => {}
            Err(_) => month = Some(named(&MONTHS)? as i16 + 1),
        }
    }
    let full_year =
        |(year, digits): (i16, usize)| if digits > 2 { year } else { year + if year < 70 { 2000 } else { 1900 } };
    let readings = match (&numbers[..], month) {
        (&[(year, 4), (day, _)], Some(month)) => [(year, month, day); 2],
        (&[(day, _), year], Some(month)) => [(full_year(year), month, day); 2],
        (&[(year, 4), (month, _), (day, _)], None) => [(year, month, day); 2],
        (&[(day, _), (month, _), year], None) if date.contains('.') => [(full_year(year), month, day); 2],
        (&[(first, _), (second, _), year], None) => {
            [(full_year(year), second, first), (full_year(year), first, second)]
        }
        _ => return None,
    };
    let instant = |(year, month, day): (i16, i16, i16)| {
        let date = Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()?;
        Some(TimeZone::fixed(clock.1).to_timestamp(date.to_datetime(clock.0)).ok()?.as_second())
    };
    Some(readings.map(instant)).filter(|readings| readings.iter().any(Option::is_some))
}

/// `5:48 pm`, `17:48:24.5 +01:00`, `17:48:24 utc`.
fn read_clock(text: &str) -> Option<(Time, Offset)> {
    let (digits, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c)).unwrap_or(text.len()));
    let mut parts = digits.split(['.', ',']).next()?.split(':').map(str::parse::<i8>);
    let (mut hour, minute, second) = (parts.next()?.ok()?, parts.next()?.ok()?, parts.next().unwrap_or(Ok(0)).ok()?);
    let mut zone: String = rest.chars().filter(|c| !c.is_whitespace() && !".:".contains(*c)).collect();
    for (half, added) in [("am", 0), ("pm", 12)] {
        if let Some(after) = zone.strip_prefix(half)
            && hour <= 12
        {
            (hour, zone) = (hour % 12 + added, after.to_owned());
        }
    }
    let offset = zone.trim_matches(|c: char| "utcgmz".contains(c));
    let minutes = match offset.len() {
        0 if matches!(&*zone, "" | "z" | "utc" | "gmt") => 0,
        2 | 3 => offset.parse::<i32>().ok()? * 60,
        5 => offset.parse::<i32>().ok().map(|hhmm| hhmm / 100 * 60 + hhmm % 100)?,
        _ => return None,
    };
    Some((Time::new(hour, minute, second, 0).ok()?, Offset::from_seconds(minutes * 60).ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(cells: &[&str], order: Option<DateOrder>) -> Result<Vec<i64>, String> {
        let mut column = TimeColumn::default();
        cells.iter().zip(2..).try_for_each(|(text, line)| column.push(text, || text.parse().ok(), line))?;
        Ok(column.resolve(order, None, Remedy::Flags)?.seconds)
    }

    #[test]
    fn many_spellings_are_one_moment() {
        let spellings = [
            "1648144104",
            "1648144104000",
            "20220324174824",
            "2022-03-24T17:48:24Z",
            "2022-03-24 17:48:24",
            "2022-03-24T17:48:24",
            "2022-03-24T18:48:24.5+01:00",
            "2022/3/24 17:48:24 UTC",
            "24.03.2022 17:48:24",
            "24/03/22 17:48:24",
            "3/24/2022, 5:48:24 PM",
            "24-Mar-2022 17:48:24",
            "March 24th, 2022 at 5:48:24 p.m.",
            "Thu, 24 Mar 2022 12:18:24 -0530",
            "Thu Mar 24 17:48:24 UTC 2022",
            "2022-03-24 17:48:24 +0000 UTC",
        ];
        for text in spellings {
            assert_eq!(resolve(&[text], None), Ok(vec![1_648_144_104]), "{text}");
        }
    }

    #[test]
    fn the_column_settles_the_order_or_it_is_asked_for() {
        assert_eq!(resolve(&["01/02/1970", "13/02/1970"], None).unwrap()[0], 31 * 86_400);
        assert_eq!(resolve(&["01/02/1970"], Some(DateOrder::Mdy)).unwrap()[0], 86_400);
        assert!(resolve(&["01/01/1970", "01/02/1970"], None).unwrap_err().starts_with("line 3: `01/02/1970` may"));
        for cells in [
            &["13/01/1970", "01/13/1970"][..],
            &["45000.5"],
            &["5", "2022-03-24"],
            &["2022-02-30"],
            &["2022-03-24 17:48 CET"],
            &["17:48"],
        ] {
            assert!(resolve(cells, None).is_err(), "{cells:?}");
        }
    }
}

//! The flags that say which clock a recording keeps, and which stretches of it are to teach nothing.

use std::path::Path;

use clap::Args;
use skx_core::calendar::Timezone;
use skx_core::{Error, Hole, Result, Seconds, TimePoint, Trace, spell_date};

use crate::terminal::{Terminal, counted};

/// A note names this many holes of a recording.
const MAX_NAMED: usize = 3;

#[derive(Args)]
pub struct CalendarArguments {
    /// The clock that the load keeps, such as America/New_York. Dates and times with no offset are read by it too [default: UTC]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<Timezone>,
    /// Learn nothing from this stretch, such as a load test or an outage: 2026-10-20T18:00/2h, or two dates. It may be repeated
    #[arg(long, value_name = "FROM/LENGTH", value_parser = read_stretch)]
    exclude: Vec<Stretch>,
}

#[derive(Clone)]
struct Stretch {
    text: String,
    from: TimePoint,
    /// A date, or the seconds after `from`.
    until: TimePoint,
}

fn read_stretch(text: &str) -> Result<Stretch, String> {
    let (from, until) =
        text.split_once('/').ok_or("write a date and a length, such as 2026-10-20T18:00/2h, or two dates")?;
    let length = until.trim().parse().map(|Seconds(seconds)| TimePoint::Offset(seconds));
    let until = length.or_else(|_| TimePoint::read_date(until.trim()));
    let until = until.map_err(|_| "after the `/`, write a length such as 2h, or a date such as 2026-10-20T20:00")?;
    Ok(Stretch { text: text.to_owned(), from: TimePoint::read_date(from.trim())?, until })
}

impl CalendarArguments {
    pub fn timezone(&self) -> Timezone {
        self.timezone.clone().unwrap_or_default()
    }

    /// Gives each recording the clock and the excluded stretches, and names its holes.
    pub fn apply<P: AsRef<Path>>(&self, recordings: &mut [(P, Trace)], terminal: &Terminal) -> Result<()> {
        let (zone, mut holes) = (self.timezone(), Vec::new());
        for Stretch { text, from, until } in &self.exclude {
            let from = from.within_zone(0, 0, &zone);
            let hole = Hole { from, until: until.within_zone(from, from, &zone) };
            if hole.until <= hole.from {
                return Err(Error::input(format!("--exclude {text}"), "it must end after it starts"));
            } else if recordings.iter().all(|(_, trace)| hole.overlap(trace.start(), trace.end() + 1) == 0) {
                let [start, end] = [recordings[0].1.start(), recordings[0].1.end()].map(spell_date);
                let cause = format!("it has nothing of the recording, which is from {start} to {end}");
                return Err(Error::input(format!("--exclude {text}"), cause));
            }
            holes.push(hole);
        }
        for (file, trace) in recordings {
            trace.set_timezone(zone.clone());
            // A stretch up to the end has the last row too, from which a continuation would start.
            let whole = |hole: &Hole| Hole { until: hole.until + i64::from(hole.until == trace.end()), ..*hole };
            trace.add_holes(&Vec::from_iter(holes.iter().map(whole)));
            let spell = |hole: &Hole| format!("{} from {}", Seconds(hole.until - hole.from), spell_date(hole.from));
            let mut named: Vec<String> = trace.holes().iter().take(MAX_NAMED).map(spell).collect();
            named.extend((trace.holes().len() > MAX_NAMED).then(|| "...".to_owned()));
            if !named.is_empty() {
                let (file, count) = (file.as_ref().display(), counted(trace.holes().len(), "hole"));
                terminal.note(format!("nothing is learned from {count} in {file}: {}", named.join(", ")));
            }
        }
        Ok(())
    }
}

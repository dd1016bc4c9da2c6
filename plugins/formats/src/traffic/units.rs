//! Traffic with the units that dashboards write, such as `1.20K req/s`.

/// What may stand between a number and its unit.
const MULTIPLIERS: [(&str, f64); 7] =
    [("k", 1e3), ("K", 1e3), ("M", 1e6), ("Mil", 1e6), ("G", 1e9), ("B", 1e9), ("Bil", 1e9)];
/// The endings of rates, each with its seconds.
const PER: [(&[&str], f64); 4] = [
    (&["s", "sec", "second"], 1.0),
    (&["m", "min", "minute"], 60.0),
    (&["h", "hr", "hour"], 3600.0),
    (&["d", "day"], 86_400.0),
];
const SHORT_RATES: [(&str, f64); 5] = [("rps", 1.0), ("qps", 1.0), ("tps", 1.0), ("rpm", 60.0), ("qpm", 60.0)];

/// The unit of a column's cells, which must all have the same or none.
#[derive(Default)]
pub struct CellUnit {
    in_cells: Option<String>,
    /// As the file has it. It may name the unit instead.
    pub header: String,
}

impl CellUnit {
    pub fn read(&mut self, text: &str, number: impl Fn(&str) -> Result<f64, String>) -> Result<f64, String> {
        let plain = number(text);
        let Some((digits, words)) =
            text.find(char::is_alphabetic).map(|at| text.split_at(at)).filter(|_| plain.is_err())
        else {
            return plain;
        };
        let (first, rest) = words.split_once(char::is_whitespace).unwrap_or((words, ""));
        let multiplier = MULTIPLIERS.iter().find(|(name, _)| *name == first);
        let (factor, unit) = multiplier.map_or((1.0, words), |(_, factor)| (*factor, rest.trim()));
        if !unit.is_empty() {
            if seconds_of_rate(unit).is_none() {
                return Err(format!("`{text}` is neither a number nor a rate such as 100 req/s"));
            }
            let known = self.in_cells.get_or_insert_with(|| unit.to_owned());
            if known != unit {
                return Err(format!("`{text}` has another unit than `{known}` above it"));
            }
        }
        Ok(number(digits)? * factor)
    }

    /// The seconds that the values are for, if the cells or their header say that they are rates.
    pub fn per_seconds(&self) -> Option<f64> {
        seconds_of_rate(self.in_cells.as_deref().unwrap_or(&self.header))
    }
}

/// Of a text such as `req/s`, `requests per minute` or `rps`.
fn seconds_of_rate(text: &str) -> Option<f64> {
    let text = text.to_lowercase().replace('/', " per ");
    let words: Vec<&str> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    match words[..] {
        [.., "per", time] => PER.iter().find(|(names, _)| names.contains(&time)).map(|(_, seconds)| *seconds),
        _ => SHORT_RATES.iter().find(|(name, _)| words.contains(name)).map(|(_, seconds)| *seconds),
    }
}

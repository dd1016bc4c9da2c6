//! The `time_limit` and `memory_limit` of an experiment.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use skx_core::{Error, Mistake, Quantity, Result, Seconds, SettingsReader};

/// What one trial may take.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Limits {
    pub time: Seconds,
    pub memory_bytes: Option<u64>,
}

impl Limits {
    /// There is always a limit on time, so that a plugin that hangs cannot hold up the other trials for good.
    pub fn read(reader: &mut SettingsReader) -> Self {
        let memory = |value: Value| {
            let quantity =
                value.as_str().and_then(|text| text.replace(' ', "").trim_end_matches('B').parse::<Quantity>().ok());
            let bytes = quantity.map(|quantity| quantity.units() as u64).filter(|bytes| *bytes >= 1 << 20);
            bytes.ok_or(vec![Mistake::at(
                &[],
                format!("{value} is not an amount of memory of 1Mi or more, such as \"500Mi\" or \"2G\""),
            )])
        };
        Self {
            time: reader.value("time_limit").unwrap_or(Seconds(600)),
            memory_bytes: reader.with("memory_limit", memory),
        }
    }

    /// The error for a trial that has taken this much, if that is too much.
    pub fn check(&self, seconds: f64, bytes: u64) -> Result<()> {
        match self.memory_bytes {
            _ if seconds > self.time.0 as f64 => Err(Error::Limit(format!("it passed time_limit = {}", self.time))),
            Some(limit) if bytes > limit => Err(Error::Limit(format!("it passed memory_limit = {}Mi", limit >> 20))),
            _ => Ok(()),
        }
    }
}

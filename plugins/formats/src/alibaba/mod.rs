//! Alibaba's cluster traces. Their times count from the trace's start.

pub mod gpu_2023;
pub mod gpu_2025;
pub mod microservices;
mod population;
pub mod v2018;

use skx_core::ABSENT;

const NAMESPACE: &str = "alibaba";
pub const MIB: f64 = (1 << 20) as f64;
const GIB: f64 = (1u64 << 30) as f64;

fn number(text: &str) -> Result<f64, String> {
    text.parse::<f64>()
        .ok()
        .filter(|number| number.abs() < 1e12)
        .ok_or_else(|| format!("`{text}` is not a number in range"))
}

fn time(text: &str) -> Result<i64, String> {
    amount(text).map(|seconds| seconds as i64)
}

pub fn amount(text: &str) -> Result<f64, String> {
    number(text).and_then(|number| if number >= 0.0 { Ok(number) } else { Err(format!("`{text}` is negative")) })
}

/// A request of `amount` times `unit`, which is left unset if it is nothing.
fn request(amount: f64, unit: f64) -> i64 {
    if amount > 0.0 { (amount * unit).round() as i64 } else { ABSENT }
}

fn check_order(start: i64, end: Option<i64>) -> Result<(), String> {
    end.filter(|end| *end < start).map_or(Ok(()), |end| Err(format!("it ends at {end}, before its start at {start}")))
}

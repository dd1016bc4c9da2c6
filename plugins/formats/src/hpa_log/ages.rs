//! Times the rows of a log that has no dates, such as that of `kubectl get hpa --watch`, by their AGE.

use std::collections::HashMap;

use skx_core::Seconds;

use super::lines::{Age, Status, Target};

/// An AGE that is rounded further than this cannot time a change.
const MAX_PRECISION: i64 = 60;

pub struct Undated {
    pub line: usize,
    pub target: Target,
    pub status: Status,
}

/// For each row, the seconds since the first.
pub fn times(rows: &[Undated]) -> Result<Vec<i64>, String> {
    // Of each HPA: when it was created, and its latest age and count.
    let mut known: HashMap<&Target, (i64, Age, u32)> = HashMap::new();
    let (mut now, mut times) = (0, Vec::new());
    for Undated { line, target, status: Status { replicas, age, .. } } in rows {
        let remedy = "put a date before each line, or above each table";
        let age = age.ok_or_else(|| format!("line {line}: the row has no date and no AGE; {remedy}"))?;
        // One that is new, or younger than it was, is taken to have appeared just now.
        let earlier = known.get(target).copied().filter(|(_, earlier, _)| earlier.seconds <= age.seconds);
        let (created, _, before) = earlier.unwrap_or((now - age.seconds, age, *replicas));
        if age.precision > MAX_PRECISION && before != *replicas {
            let precision = Seconds(age.precision);
            return Err(format!(
                "line {line}: the row has no date, and its AGE is only exact to {precision}; {remedy}"
            ));
        }
        now = now.max(created + age.seconds);
        // Changes within one minute of AGE keep their order.
        now += i64::from(before != *replicas && earlier.is_some() && times.last() == Some(&now));
        known.insert(target, (created, age, *replicas));
        times.push(now);
    }
    Ok(times)
}

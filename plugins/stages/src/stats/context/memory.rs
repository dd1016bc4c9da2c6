//! What is remembered of one workload's past, and the features that the forest reads from it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shift::{Shift, Turn};
use crate::time_scales::TimeScales;

pub const FEATURES: usize = 26;
pub type Features = [f32; FEATURES];

/// A group of features.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Cue {
    Moves,
    Level,
    Habits,
    Cycle,
}

impl Cue {
    pub const ALL: [Self; 4] = [Self::Moves, Self::Level, Self::Habits, Self::Cycle];

    /// Their places in [`Memory::features`].
    pub fn features(self) -> std::ops::Range<usize> {
        [0..6, 6..14, 14..23, 23..FEATURES][self as usize].clone()
    }
}

/// The most points at which a cycle's profile is kept.
const PHASES: i64 = 48;
/// How much the latest cycle counts in the profile, once there have been enough.
const PROFILE_UPDATE: f64 = 0.3;

/// The time scales of the memory.
#[derive(Debug, Clone, Copy)]
pub struct Scales {
    pub tempo: TimeScales,
    pub cycle: Option<i64>,
}

impl Scales {
    /// A short, a middle and a long time over which the past fades.
    fn horizons(&self) -> [f64; 3] {
        let (slot, duration) = (self.tempo.slot as f64, self.tempo.duration as f64);
        [slot, (slot * duration).sqrt() / 2.0, duration / 4.0]
    }

    /// The cycle's length, and how many points its profile has.
    fn phases(&self) -> Option<(i64, i64)> {
        self.cycle.map(|cycle| (cycle, (cycle / self.tempo.tick).min(PHASES)))
    }
}

/// What a workload has been like over its whole life.
#[derive(Debug, Clone, Default)]
struct Character {
    seconds: f64,
    changes: f64,
    other_changes: f64,
    log_steps: f64,
    level_seconds: f64,
    /// How often it settled at another level.
    moves: f64,
    lowest: i64,
    highest: i64,
    /// The usual replicas at each phase of the cycle, and how many cycles have shown it.
    profile: Vec<(f64, f64)>,
}

#[derive(Debug, Clone)]
pub struct Memory {
    now: i64,
    exists: bool,
    level: i64,
    last_change: i64,
    last_gap: i64,
    last_steps: [i64; 2],
    /// The time and the level at which it last turned round.
    run_start: (i64, i64),
    /// The level that it last held for a slot.
    settled: i64,
    /// For each horizon: the fading mean of the level, count of changes, and count of seconds.
    mean_levels: [f64; 3],
    changes: [f64; 3],
    seconds: [f64; 3],
    /// The fading count of moves between settled levels, over the long horizon.
    moves: f64,
    character: Character,
    /// Whether the character is the whole input's, and so does not grow.
    is_cast: bool,
}

impl Memory {
    pub fn new(scales: &Scales, now: i64, exists: bool, level: i64) -> Self {
        let profile = vec![(0.0, 0.0); scales.phases().map_or(0, |(_, points)| points as usize)];
        Self {
            now,
            exists,
            level,
            last_change: now,
            last_gap: 0,
            last_steps: [0; 2],
            run_start: (now, level),
            settled: level,
            mean_levels: [level as f64; 3],
            changes: [0.0; 3],
            seconds: [0.0; 3],
            moves: 0.0,
            character: Character { lowest: level, highest: level, profile, ..Character::default() },
            is_cast: false,
        }
    }

    /// Takes the character that the workload has by the end of the input. Another history of it has no past of its own.
    pub fn cast_as(&mut self, later: &Self) {
        (self.character, self.is_cast) = (later.character.clone(), true);
    }

    pub fn still_for(&self) -> i64 {
        self.now - self.last_change
    }

    /// A workload that does not exist yet is in the input only because it will, so its wait says nothing of a future.
    pub fn is_informative(&self) -> bool {
        self.is_cast || self.exists || self.character.changes > 0.0
    }

    /// Changes a second over its whole life, counting half a change for one that has had none.
    pub fn liveliness(&self, scales: &Scales) -> f64 {
        (self.character.changes + 0.5) / (self.character.seconds + scales.tempo.slot as f64)
    }

    pub fn now(&self) -> i64 {
        self.now
    }

    /// Lets time pass with no change.
    pub fn advance(&mut self, scales: &Scales, time: i64) {
        let (passed, level) = ((time - self.now) as f64, self.level as f64);
        for (index, horizon) in scales.horizons().into_iter().enumerate() {
            let kept = (-passed / horizon).exp();
            self.mean_levels[index] = level + (self.mean_levels[index] - level) * kept;
            self.changes[index] *= kept;
            self.seconds[index] = horizon + (self.seconds[index] - horizon) * kept;
            self.moves *= if index == 2 { kept } else { 1.0 };
        }
        let has_moved = time - self.last_change >= scales.tempo.slot && self.settled != self.level;
        if has_moved {
            (self.settled, self.moves) = (self.level, self.moves + 1.0);
        }
        // The time before a workload first ran says nothing of what it is like.
        if !self.is_cast && self.character.highest > 0 {
            let character = &mut self.character;
            character.seconds += passed;
            character.level_seconds += level * passed;
            character.moves += f64::from(has_moved);
            if let Some((cycle, points)) = scales.phases() {
                let point = |time: i64| (time * points).div_euclid(cycle);
                for passed_point in point(self.now)..point(time) {
                    let (usual, cycles) = &mut character.profile[passed_point.rem_euclid(points) as usize];
                    *cycles += 1.0;
                    *usual += (level - *usual) * PROFILE_UPDATE.max(1.0 / *cycles);
                }
            }
        }
        self.now = time;
    }

    /// Takes a change at the current time.
    pub fn record(&mut self, shift: &Shift) {
        let step = if shift.turn == Turn::Delete { -self.level } else { shift.replicas };
        self.exists = shift.turn != Turn::Delete;
        if step.signum() != self.last_steps[0].signum() {
            self.run_start = (self.now, self.level);
        }
        self.level += step;
        self.last_steps = [step, self.last_steps[0]];
        (self.last_gap, self.last_change) = (self.still_for(), self.now);
        self.changes.iter_mut().for_each(|count| *count += 1.0);
        if !self.is_cast {
            let character = &mut self.character;
            character.changes += 1.0;
            character.log_steps += (step.abs().max(1) as f64).ln();
            character.other_changes += f64::from(!shift.is_scaling_only());
            character.lowest = if character.highest == 0 { self.level } else { character.lowest.min(self.level) };
            character.highest = character.highest.max(self.level);
        }
    }

    /// How far the replicas are below the usual ones, `ahead` seconds from now.
    fn below_profile(&self, scales: &Scales, ahead: i64) -> Option<f64> {
        let (cycle, points) = scales.phases()?;
        let (usual, cycles) =
            self.character.profile[((self.now + ahead) * points).div_euclid(cycle).rem_euclid(points) as usize];
        (cycles > 0.0).then_some(usual - self.level as f64)
    }

    pub fn features(&self, scales: &Scales) -> Features {
        let (character, level, slot) = (&self.character, self.level as f64, scales.tempo.slot as f64);
        let per_slot = |count: f64, seconds: f64| count * slot / (seconds + slot);
        let usual = if character.seconds > 0.0 { character.level_seconds / character.seconds } else { level };
        let phase_step = scales.phases().map_or(0, |(cycle, points)| cycle / points);
        let [profile_now, profile_next] = [0, phase_step].map(|ahead| self.below_profile(scales, ahead));
        let range = (character.highest - character.lowest + 1) as f64;
        [
            // Cue::Moves
            self.still_for() as f64,
            self.last_steps[0] as f64,
            self.last_steps[1] as f64,
            self.last_gap as f64,
            ((self.now - self.run_start.0) * self.last_steps[0].signum()) as f64,
            (self.level - self.run_start.1) as f64 / range,
            // Cue::Level
            (self.level - self.settled) as f64,
            level - self.mean_levels[0],
            level - self.mean_levels[1],
            level - self.mean_levels[2],
            ((1.0 + level) / (1.0 + self.mean_levels[2])).ln(),
            ((1.0 + level) / (1.0 + usual)).ln(),
            (level + 0.5 - character.lowest as f64) / range,
            if self.exists { level } else { -1.0 },
            // Cue::Habits
            per_slot(self.changes[0], self.seconds[0]),
            per_slot(self.changes[1], self.seconds[1]),
            per_slot(self.changes[2], self.seconds[2]),
            per_slot(character.changes, character.seconds),
            per_slot(self.moves, self.seconds[2]),
            per_slot(character.moves, character.seconds),
            per_slot(character.other_changes, character.seconds),
            (character.log_steps / character.changes.max(1.0)).exp(),
            range,
            // Cue::Cycle
            profile_next.unwrap_or(0.0),
            profile_next.zip(profile_now).map_or(0.0, |(next, now)| next - now),
            scales.cycle.map_or(0.0, |cycle| self.now.rem_euclid(cycle) as f64),
        ]
        .map(|feature| feature as f32)
    }
}

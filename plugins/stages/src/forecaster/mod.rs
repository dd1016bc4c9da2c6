//! Forecasters: they draw futures of what its cycles leave of a load.

mod analogues;
mod fading_means;
mod moments;
mod random_walk;
mod stretches;

pub use self::analogues::{Analogues, Course, trend_probability};
pub use self::fading_means::{FadingMeans, REACH};
pub use self::random_walk::RandomWalk;
pub use self::stretches::Stretches;

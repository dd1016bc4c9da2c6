//! The data that passes from the lab to the reports. It is no part of the interface.

mod figure_data;
mod leaderboard;
mod ranking;
mod tables;
mod verdict;

pub use self::figure_data::{Band, Departure, FigureData, Histogram};
pub use self::leaderboard::{Standing, Track};
pub use self::ranking::{Factor, MetricRanking, PairedTest, RankedLevel, Ranking};
pub use self::tables::{Baseline, Difference, Estimate, ResultTable, Results, TrialScores, VariantResult};
pub use self::verdict::Verdict;

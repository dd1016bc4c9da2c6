//! From stored trials to means, intervals, tests and rankings.

pub mod comparison;
pub mod leaderboard;
pub mod rank_tests;
pub mod ranking;
pub mod statistics;
pub mod tabulation;
pub mod tuning;

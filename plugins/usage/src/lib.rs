//! What containers really need: advice on their requests, and why their pods start or run slowly. It does no I/O.

mod admission;
mod advice;
mod profiles;
mod quota;
mod requests;
mod startup;
mod statistics;

pub use self::admission::review;
pub use self::advice::{Advice, Backtest, ContainerTest, ImageAdvice, Judgement, Stationarity, Verdict, WindowAdvice};
pub use self::profiles::{Profile, Profiles};
pub use self::quota::Burst;
pub use self::requests::{Resize, Rewritten};
pub use self::startup::{Bin, Fit, Phase, PodStartup, Pull, Span, Standing, Startups};

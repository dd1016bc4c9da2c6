//! What containers really need: advice on their requests, and why their pods start or run slowly. It does no I/O.
//!
//! ```
//! use skx_usage::Burst;
//!
//! // A request that takes 0.2 CPU-seconds on 4 threads, under the kernel's usual period of 100 ms.
//! let burst = Burst::new(0.2, 4, 0.1);
//! assert_eq!(burst.unthrottled_seconds(), 0.05);
//! assert_eq!(burst.throttled_periods(0.5), 3);
//! assert_eq!(burst.smallest_limit(), 2.0);
//! ```

mod admission;
mod advice;
mod profiles;
mod quota;
mod requests;
mod startup;

pub use self::admission::review;
pub use self::advice::{Advice, Backtest, ContainerTest, ImageAdvice, Judgement, Stationarity, Verdict, WindowAdvice};
pub use self::profiles::{Profile, Profiles};
pub use self::quota::Burst;
pub use self::requests::{Resize, Rewritten};
pub use self::startup::{Bin, Fit, Phase, PodStartup, Pull, Span, Standing, Startups};

use crate::settings::Config;
use crate::traits::{Actions, Statistics};

/// The configured stages, once they have seen the input.
#[derive(Clone, Copy)]
pub(super) struct Stages<'a> {
    pub config: &'a Config,
    pub statistics: &'a dyn Statistics,
    pub actions: &'a dyn Actions,
}

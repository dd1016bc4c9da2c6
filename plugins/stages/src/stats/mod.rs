//! Statistics extractors.

mod context;
mod frequency;
mod uniform;
mod waits;

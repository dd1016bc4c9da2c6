//! Statistics extractors.

mod frequency;
mod uniform;
mod waits;

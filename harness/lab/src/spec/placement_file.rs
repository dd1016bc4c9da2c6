//! A placement as the command line names it: a plugin's name, or a file of its `type` and options.

use std::path::Path;

use serde_json::Value;
use skx_core::{Error, Placement, Result, build_plugin};

use super::configuration::Configuration;
use super::diagnostic::{Place, into_error};
use super::setting::Setting;
use crate::spec::document::Document;

/// How a file that `skx train` wrote begins.
pub const PLACEMENT_SIGNATURE: &str = "# A placement, written by skx train.";

/// Builds the placement, with `options` laid over its own.
pub fn open_placement(name: &str, options: &[Setting]) -> Result<Box<dyn Placement>> {
    let own = if name.contains(['/', '\\', '.']) || Path::new(name).is_file() {
        Document::open(name, None, "placement", &[])?.settings(&[])
    } else {
        vec![Setting::new("type", name.into(), Place::named("--placement"))]
    };
    Configuration::default()
        .with(&own)
        .with(options)
        .resolve_with(|settings| build_plugin(&settings))
        .map_err(into_error)
}

/// The text of a file that [`open_placement`] reads.
pub fn placement_text(placement: &dyn Placement) -> Result<String> {
    let settings: Value = serde_json::json!(placement);
    let text = toml::to_string(&settings).map_err(|error| Error::input("writing the placement", error))?;
    Ok(format!("{PLACEMENT_SIGNATURE}\n{text}"))
}

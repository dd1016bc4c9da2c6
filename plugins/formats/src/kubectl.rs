//! What `kubectl get -o json` prints.

use std::path::PathBuf;

use serde_json::Value;

use crate::input::{Input, each_file};

/// The objects in some outputs of `kubectl get -o json`.
pub fn read_objects(files: &[PathBuf]) -> skx_core::Result<Vec<Value>> {
    let mut all = Vec::new();
    each_file(files, |_, input| objects(input).map(|own| all.extend(own)))?;
    Ok(all)
}

/// The objects of a `List`, of a bare array, or the one object.
pub fn objects(input: Input<'_>) -> Result<Vec<Value>, String> {
    let mut all = Vec::new();
    // The outputs of several commands may have been joined.
    for document in serde_json::Deserializer::from_reader(input.into_text()?).into_iter::<Value>() {
        match document.map_err(|error| error.to_string())? {
            Value::Array(items) => all.extend(items),
            Value::Object(mut list) if list.contains_key("items") => match list.remove("items") {
                Some(Value::Array(items)) => all.extend(items),
                Some(Value::Null) => {}
                _ => return Err("`items` is not a list".to_owned()),
            },
            object if object["metadata"].is_object() => all.push(object),
            _ => return Err("this is not the output of `kubectl get -o json`".to_owned()),
        }
    }
    Ok(all)
}

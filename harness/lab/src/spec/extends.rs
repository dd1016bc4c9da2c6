//! An experiment that starts from another one.

use std::path::Path;

use serde_json::Value;
use skx_core::{Error, Result};

use super::configuration::MAX_EXTENDS;
use super::document::{Document, Shipped};

/// The entries of these lists follow those of the other file. Any other key replaces the other file's.
const APPENDED: [&str; 3] = ["datasets", "variants", "plugins"];

impl Document {
    /// A shipped experiment or a file, with all that it inherits.
    pub fn of_experiment(name: &str, shipped: Shipped) -> Result<Self> {
        Self::with_parents(Self::open(name, None, "experiment", shipped.experiments)?, shipped, MAX_EXTENDS)
    }

    fn with_parents(mut self, shipped: Shipped, allowance: usize) -> Result<Self> {
        let place = self.place(&["extends".into()]);
        match self.value.as_object_mut().and_then(|table| table.remove("extends")) {
            None => Ok(self),
            Some(Value::String(name)) if allowance > 0 => {
                let parent = Self::open(&name, self.folder.as_deref(), "experiment", shipped.experiments);
                Ok(self.after(parent.map_err(|error| error.within(&place))?.with_parents(shipped, allowance - 1)?))
            }
            Some(_) => Err(Error::input(&place, "`extends` must name an experiment, and not in a circle")),
        }
    }

    fn after(mut self, mut parent: Self) -> Self {
        let (mut value, mut places) = (parent.value.take(), std::mem::take(&mut parent.places));
        for (mut path, place) in std::mem::take(&mut self.places) {
            if let [key, index, ..] = &mut path[..]
                && let (Some(earlier), Ok(own)) = (value[&*key].as_array(), index.parse::<usize>())
                && APPENDED.contains(&&**key)
            {
                *index = (earlier.len() + own).to_string();
            }
            if path.len() == 1 && path[0] != "set" && !APPENDED.contains(&&*path[0]) {
                places.retain(|known, _| known[0] != path[0]);
            }
            places.insert(path, place);
        }
        for (key, own) in self.value.as_object_mut().map(std::mem::take).unwrap_or_default() {
            match (&*key, &mut value[&key], own) {
                (key, Value::Array(earlier), Value::Array(own)) if APPENDED.contains(&key) => earlier.extend(own),
                // That of a benchmark has its version, which must stay in sight.
                ("description", Value::String(earlier), Value::String(own)) => *earlier = format!("{own} {earlier}"),
                ("set", earlier, own) => merge(earlier, own),
                (_, earlier, own) => *earlier = own,
            }
        }
        let mut inherited = std::mem::take(&mut parent.inherited);
        inherited.push(parent);
        Self { value, places, inherited, ..self }
    }

    /// `path`, with an entry of a list counted as in the file that has it.
    pub fn as_written(&self, path: &[String]) -> Vec<String> {
        let mut written = path.to_vec();
        if let [key, index, ..] = &mut written[..]
            && let Ok(own) = index.parse::<usize>()
            && !self.inherited.is_empty()
        {
            let source = |index: usize| self.place(&[key.clone(), index.to_string()]).source;
            *index = (0..own).filter(|earlier| source(*earlier) == source(own)).count().to_string();
        }
        written
    }

    /// The folder that a relative path counts from, if it is the value at `path`.
    pub fn folder_of(&self, path: &[String]) -> Option<&Path> {
        self.file_at(&self.place(path)).folder.as_deref()
    }
}

/// Key by key. A table that names a plugin starts anew, since the old options are another plugin's.
fn merge(earlier: &mut Value, own: Value) {
    match (earlier, own) {
        (Value::Object(earlier), Value::Object(own)) if !own.contains_key("type") => {
            own.into_iter().for_each(|(key, inner)| merge(earlier.entry(key).or_insert(Value::Null), inner));
        }
        (earlier, own) => *earlier = own,
    }
}

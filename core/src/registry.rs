//! The list of plugins. typetag builds a plugin from its options; inventory lists and describes them.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::error::unknown_name;

/// Which trait a plugin implements.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum PluginKind {
    /// A [`StatsExtractor`](crate::StatsExtractor).
    Stats,
    /// An [`ActionSet`](crate::ActionSet).
    Actions,
    /// An [`OrderingHeuristic`](crate::OrderingHeuristic).
    Ordering,
    /// A [`Contractor`](crate::Contractor).
    Contract,
    /// A [`Walker`](crate::Walker).
    Walker,
    /// A [`Resampler`](crate::Resampler).
    Resampler,
    /// A [`Metric`](crate::Metric).
    Metric,
    /// A [`Source`](crate::Source).
    Source,
}

impl PluginKind {
    /// The key under which files name a plugin of this kind.
    pub fn key(self) -> &'static str {
        match self {
            Self::Stats => "stats",
            Self::Actions => "actions",
            Self::Ordering => "ordering",
            Self::Contract => "contract",
            Self::Walker => "walker",
            Self::Resampler => "resampler",
            Self::Metric => "metric",
            Self::Source => "source",
        }
    }
}

/// The `dyn` type of each plugin trait.
pub trait PluginTrait: Serialize {
    /// The kind of the plugins that implement it.
    const KIND: PluginKind;
}

/// Lists a plugin in the registry: `register!(Walker, MyWalker)`.
///
/// The type needs `Default` and `JsonSchema`. Its doc comment is its description, of which the first paragraph is the
/// summary, and the doc comments of its fields describe its options.
#[macro_export]
macro_rules! register {
    ($plugin_trait:ident, $plugin:ty) => {
        $crate::inventory::submit! {
            $crate::Registration(|| $crate::PluginInfo::of::<dyn $plugin_trait, $plugin>(&<$plugin>::default()))
        }
    };
}

#[doc(hidden)]
pub struct Registration(pub fn() -> PluginInfo);
inventory::collect!(Registration);

/// What a plugin says of itself.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PluginInfo {
    /// The trait that it implements.
    pub kind: PluginKind,
    /// Its `type` in files.
    pub name: String,
    /// One sentence.
    pub summary: String,
    /// The method and its reference, in paragraphs.
    pub details: Vec<String>,
    /// Its options.
    pub options: Vec<OptionInfo>,
}

/// One option of a plugin.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct OptionInfo {
    /// Its key.
    pub name: String,
    /// Its value when it is not given.
    pub default: Value,
    /// What it does.
    pub description: String,
}

impl PluginInfo {
    #[doc(hidden)]
    pub fn of<T: PluginTrait + ?Sized, P: JsonSchema>(default: &T) -> Self {
        let schema = schemars::schema_for!(P).to_value();
        let mut defaults = options_of(default);
        let name = defaults.remove("type").as_ref().and_then(Value::as_str).unwrap_or_default().to_owned();
        let mut details = paragraphs(&schema);
        let summary = if details.is_empty() { String::new() } else { details.remove(0) };
        let options = defaults.into_iter().map(|(name, default)| {
            let description = paragraphs(&schema["properties"][&name]).join(" ");
            OptionInfo { name, default, description }
        });
        Self { kind: T::KIND, name, summary, details, options: options.collect() }
    }
}

fn paragraphs(schema: &Value) -> Vec<String> {
    let text = schema["description"].as_str().unwrap_or_default();
    text.split("\n\n").map(|paragraph| paragraph.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

/// A plugin's `type` and the value of each of its options.
pub(crate) fn options_of<T: PluginTrait + ?Sized>(plugin: &T) -> Map<String, Value> {
    match serde_json::to_value(plugin) {
        Ok(Value::Object(options)) => options,
        _ => Map::new(),
    }
}

/// Every plugin linked into this program, by kind and name.
pub fn plugins() -> &'static [PluginInfo] {
    static ALL: std::sync::OnceLock<Vec<PluginInfo>> = std::sync::OnceLock::new();
    ALL.get_or_init(|| {
        let mut all: Vec<_> = inventory::iter::<Registration>.into_iter().map(|entry| entry.0()).collect();
        all.sort_by(|a, b| (a.kind, &a.name).cmp(&(b.kind, &b.name)));
        all
    })
}

/// A wrong value in a tree of settings.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mistake {
    /// The keys that lead to the value.
    pub path: Vec<String>,
    /// What is wrong with it.
    pub cause: String,
}

impl Mistake {
    /// A mistake in the value at `path`.
    pub fn at(path: &[&str], cause: impl ToString) -> Self {
        Self { path: path.iter().map(|&key| key.to_owned()).collect(), cause: cause.to_string() }
    }

    /// The same mistake, seen from the table that holds `key`.
    #[must_use]
    pub fn under(mut self, key: &str) -> Self {
        self.path.insert(0, key.to_owned());
        self
    }
}

/// Builds a plugin from its name, or from a table of its `type` and options. Reports every wrong option.
pub fn build_plugin<T>(settings: &Value) -> Result<Box<T>, Vec<Mistake>>
where
    T: PluginTrait + ?Sized,
    Box<T>: DeserializeOwned,
{
    let table = match settings {
        Value::String(_) => Map::from_iter([("type".to_owned(), settings.clone())]),
        Value::Object(table) => table.clone(),
        other => return Err(vec![Mistake::at(&[], format!("expected a plugin's name or a table, found {other}"))]),
    };
    let of_kind = || plugins().iter().filter(|plugin| plugin.kind == T::KIND);
    let names = || of_kind().map(|plugin| plugin.name.as_str());
    let Some(name) = table.get("type").and_then(Value::as_str) else {
        let choices = names().collect::<Vec<_>>().join(", ");
        return Err(vec![Mistake::at(&["type"], format!("a plugin's name is needed; the choices are {choices}"))]);
    };
    let Some(info) = of_kind().find(|plugin| plugin.name == name) else {
        return Err(vec![Mistake::at(&["type"], unknown_name(&format!("{} plugin", T::KIND.key()), name, names()))]);
    };
    // typetag does not say which key was wrong, so each is tried alone.
    let check = |(key, value): (&String, &Value)| {
        let known = info.options.iter().map(|option| option.name.as_str());
        if !known.clone().any(|option| option == key) {
            return Some(Mistake::at(&[key], unknown_name(&format!("`{name}` option"), key, known)));
        }
        let alone = serde_json::json!({ "type": name, key: value });
        serde_json::from_value::<Box<T>>(alone).err().map(|error| Mistake::at(&[key], error))
    };
    let mistakes: Vec<_> = table.iter().filter(|(key, _)| *key != "type").filter_map(check).collect();
    if !mistakes.is_empty() {
        return Err(mistakes);
    }
    serde_json::from_value(Value::Object(table)).map_err(|error| vec![Mistake::at(&[], error)])
}

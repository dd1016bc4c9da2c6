//! The list of plugins. typetag builds a plugin from its options; inventory lists and describes them.
//! Plugins from libraries are added at run time, each with a function that builds it.

use std::any::Any;
use std::path::PathBuf;
use std::sync::{LazyLock, PoisonError, RwLock};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::{Error, Result, unknown_name};

/// Which trait a plugin implements.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PluginKind {
    /// A [`LoadModel`](crate::LoadModel).
    Load,
    /// A [`Forecaster`](crate::Forecaster).
    Forecaster,
    /// An [`Autoscaler`](crate::Autoscaler).
    Autoscaler,
    /// An [`ArrivalModel`](crate::ArrivalModel).
    Arrivals,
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
    /// A [`Placement`](crate::Placement).
    Placement,
    /// A [`Study`](crate::Study).
    Study,
}

impl PluginKind {
    /// The key under which files name a plugin of this kind.
    pub fn key(self) -> &'static str {
        match self {
            Self::Load => "load",
            Self::Forecaster => "forecaster",
            Self::Autoscaler => "autoscaler",
            Self::Arrivals => "arrivals",
            Self::Stats => "stats",
            Self::Actions => "actions",
            Self::Ordering => "ordering",
            Self::Contract => "contract",
            Self::Walker => "walker",
            Self::Resampler => "resampler",
            Self::Metric => "metric",
            Self::Source => "source",
            Self::Placement => "placement",
            Self::Study => "study",
        }
    }
}

/// The `dyn` type of each plugin trait.
pub trait PluginTrait: Serialize + 'static {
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
#[derive(Debug, Clone, Serialize, Deserialize)]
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
    /// The library that it was loaded from, if it is not built in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub library: Option<PathBuf>,
}

/// One option of a plugin.
#[derive(Debug, Clone, Serialize, Deserialize)]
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
        // A plugin may leave an option out of its settings while that is unset.
        for (key, property) in schema["properties"].as_object().into_iter().flatten() {
            defaults.entry(key).or_insert_with(|| property["default"].clone());
        }
        let mut details = paragraphs(&schema);
        let summary = if details.is_empty() { String::new() } else { details.remove(0) };
        let options = defaults.into_iter().map(|(name, default)| {
            let description = paragraphs(&schema["properties"][&name]).join(" ");
            OptionInfo { name, default, description }
        });
        Self { kind: T::KIND, name, summary, details, options: options.collect(), library: None }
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

/// Builds a plugin of a library from its table, as a `Box<dyn Trait>` of its kind.
#[doc(hidden)]
pub type Builder = dyn Fn(&Value) -> Result<Box<dyn Any>, Vec<Mistake>> + Send + Sync;

type Entry = (&'static PluginInfo, Option<&'static Builder>);

/// Entries are leaked: a library is never unloaded.
static REGISTRY: LazyLock<RwLock<Vec<Entry>>> = LazyLock::new(|| {
    RwLock::new(
        inventory::iter::<Registration>.into_iter().map(|entry| (&*Box::leak(Box::new(entry.0())), None)).collect(),
    )
});

fn entries() -> Vec<Entry> {
    let mut all = REGISTRY.read().unwrap_or_else(PoisonError::into_inner).clone();
    all.sort_by_key(|(plugin, _)| (plugin.kind, &plugin.name));
    all
}

/// Every plugin that is linked into this program or has been loaded, by kind and name.
pub fn plugins() -> Vec<&'static PluginInfo> {
    entries().into_iter().map(|(plugin, _)| plugin).collect()
}

/// Adds a plugin of a library. Adding it again does nothing.
#[doc(hidden)]
pub fn add_plugin(info: PluginInfo, builder: Box<Builder>) -> Result<()> {
    let mut all = REGISTRY.write().unwrap_or_else(PoisonError::into_inner);
    match all.iter().find(|(known, _)| (known.kind, &known.name) == (info.kind, &info.name)) {
        None => all.push((Box::leak(Box::new(info)), Some(Box::leak(builder)))),
        Some((known, _)) if known.library == info.library => {}
        Some((known, _)) => {
            let owner = known.library.as_ref().map_or("skx".to_owned(), |path| path.display().to_string());
            return Err(Error::plugin(&info.name, format!("{owner} has a {} plugin of this name", info.kind.key())));
        }
    }
    Ok(())
}

/// A wrong value in a tree of settings.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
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
    let of_kind: Vec<Entry> = entries().into_iter().filter(|(plugin, _)| plugin.kind == T::KIND).collect();
    let names = || of_kind.iter().map(|(plugin, _)| plugin.name.as_str());
    let Some(name) = table.get("type").and_then(Value::as_str) else {
        let choices = names().collect::<Vec<_>>().join(", ");
        return Err(vec![Mistake::at(&["type"], format!("a plugin's name is needed; the choices are {choices}"))]);
    };
    let Some((info, builder)) = of_kind.iter().find(|(plugin, _)| plugin.name == name) else {
        return Err(vec![Mistake::at(&["type"], unknown_name(&format!("{} plugin", T::KIND.key()), name, names()))]);
    };
    if let Some(build) = builder {
        let built = build(&Value::Object(table))?.downcast::<Box<T>>();
        return built.map(|plugin| *plugin).map_err(|_| vec![Mistake::at(&["type"], "the plugin is of another kind")]);
    }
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

//! Loads plugin libraries.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use skx_core::{Error, Mistake, PluginInfo, PluginTrait, Result, add_plugin};

use crate::abi::{ABI_VERSION, Object, Shared, Table};
use crate::bridge::{LIBRARY_KINDS, root, root_table, stand_in};

/// A loaded plugin library. Its code stays in the process for good.
pub struct Library {
    root: Arc<Shared<'static>>,
    plugins: Vec<PluginInfo>,
    refused: Vec<(PluginInfo, Error)>,
}

impl Library {
    /// Loads the file, which runs its code. No other folder is searched.
    pub fn open(path: &Path) -> Result<Self> {
        let place = format!("plugin library {}", path.display());
        let unreadable = |error| Error::input(&place, format!("{error}; has it been built?"));
        let path = path.canonicalize().map_err(unreadable)?;
        load(&path).and_then(|root| Self::of(root, Some(path))).map_err(|error| error.within(place))
    }

    /// This program's own plugins, reached through the C interface.
    #[doc(hidden)]
    #[expect(unsafe_code, reason = "this is the plugin-library boundary")]
    pub fn of_this_program() -> Result<Self> {
        // SAFETY: the root object borrows nothing.
        Self::of(unsafe { Object::from_table(root_table()) }, None)
    }

    fn of(library: Object<'static>, path: Option<PathBuf>) -> Result<Self> {
        let mut plugins: Vec<PluginInfo> = library.ask("describe", &(), &[], &[])?;
        plugins.iter_mut().for_each(|plugin| plugin.library.clone_from(&path));
        if path.is_some() {
            library.call("connect", &(), &[], &[&root()])?;
        }
        let (plugins, others): (Vec<_>, Vec<_>) =
            plugins.into_iter().partition(|own| LIBRARY_KINDS.contains(&own.kind));
        let refuse = |plugin: PluginInfo| {
            let error =
                Error::plugin(&plugin.name, format!("a {} plugin cannot come from a library", plugin.kind.key()));
            (plugin, error)
        };
        let refused: Vec<_> = others.into_iter().map(refuse).collect();
        if plugins.is_empty() {
            let none = Error::Plugin("it offers no plugin; list each with `skx_core::register!`".into());
            return Err(refused.into_iter().next().map_or(none, |(_, error)| error));
        }
        Ok(Self { root: Arc::new(library.into_shared()?), plugins, refused })
    }

    /// What it offers.
    pub fn plugins(&self) -> &[PluginInfo] {
        &self.plugins
    }

    /// Why each of its other plugins cannot be used.
    pub fn refusals(&self) -> impl Iterator<Item = &Error> {
        self.refused.iter().map(|(_, error)| error)
    }

    /// Adds its plugins to the registry, so that configurations and experiments can name them.
    pub fn register(&self) -> Result<()> {
        for plugin in &self.plugins {
            let (root, kind, name) = (self.root.clone(), plugin.kind, &*plugin.name.clone().leak());
            add_plugin(plugin.clone(), Box::new(move |options| stand_in(&root, kind, name, options)))?;
        }
        // A file that names one of these gets the reason. One whose name is taken cannot be named at all.
        for (plugin, error) in self.refused.iter().cloned() {
            _ = add_plugin(plugin, Box::new(move |_| Err(vec![Mistake::at(&["type"], &error)])));
        }
        Ok(())
    }

    /// Builds one of its plugins without the registry, from a table of its `type` and options.
    pub fn build<T: PluginTrait + ?Sized>(&self, options: &Value) -> Result<Box<T>, Vec<Mistake>> {
        let name = options["type"].as_str().unwrap_or_default().to_owned().leak();
        let built = stand_in(&self.root, T::KIND, name, options)?.downcast::<Box<T>>();
        built.map(|plugin| *plugin).map_err(|_| vec![Mistake::at(&["type"], "the plugin is of another kind")])
    }
}

#[expect(unsafe_code, reason = "this is the plugin-library boundary")]
fn load(path: &Path) -> Result<Object<'static>> {
    // SAFETY: the user has named this file as code to run. It is leaked, so its functions stay valid.
    let library = unsafe { libloading::Library::new(path) }.map_err(|error| Error::Plugin(error.to_string()))?;
    let library = Box::leak(Box::new(library));
    let missing =
        |symbol: &str| Error::Plugin(format!("it has no symbol `{symbol}`; a library calls `skx_sdk::export!()`"));
    // SAFETY: this symbol has the same type in every version of the interface.
    let version =
        unsafe { library.get::<extern "C" fn() -> u32>(b"skx_abi_version") }.map_err(|_| missing("skx_abi_version"))?();
    if version != ABI_VERSION {
        let remedy = if version < ABI_VERSION {
            "run `skx plugin upgrade` in its crate, and build it again"
        } else {
            "upgrade skx"
        };
        return Err(Error::Plugin(format!(
            "it has ABI version {version}, and this skx loads version {ABI_VERSION}; {remedy}"
        )));
    }
    // SAFETY: the version vouches for the symbol's type, and for the object that it gives.
    unsafe {
        let root = library.get::<extern "C" fn() -> Table>(b"skx_plugins").map_err(|_| missing("skx_plugins"))?;
        Ok(Object::from_table(root()))
    }
}

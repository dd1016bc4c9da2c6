//! Loads plugin libraries.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use skx_core::{Error, Mistake, PluginInfo, PluginTrait, Result, add_plugin};

use crate::abi::{ABI_VERSION, Object, Shared, Table};
use crate::bridge::{LIBRARY_KINDS, root_table, stand_in};

/// A loaded plugin library. Its code stays in the process for good.
pub struct Library {
    root: Arc<Shared<'static>>,
    plugins: Vec<PluginInfo>,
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

    fn of(root: Object<'static>, path: Option<PathBuf>) -> Result<Self> {
        let mut plugins: Vec<PluginInfo> = root.ask("describe", &(), &[], &[])?;
        plugins.retain(|plugin| LIBRARY_KINDS.contains(&plugin.kind));
        plugins.iter_mut().for_each(|plugin| plugin.library.clone_from(&path));
        if plugins.is_empty() {
            return Err(Error::Plugin("it offers no plugin; list each with `skx_core::register!`".into()));
        }
        Ok(Self { root: Arc::new(root.into_shared()?), plugins })
    }

    /// What it offers.
    pub fn plugins(&self) -> &[PluginInfo] {
        &self.plugins
    }

    /// Adds its plugins to the registry, so that configurations and experiments can name them.
    pub fn register(&self) -> Result<()> {
        for plugin in &self.plugins {
            let (root, kind, name) = (self.root.clone(), plugin.kind, &*plugin.name.clone().leak());
            add_plugin(plugin.clone(), Box::new(move |options| stand_in(&root, kind, name, options)))?;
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
    if !(1..=ABI_VERSION).contains(&version) {
        return Err(Error::Plugin(format!(
            "it has ABI version {version}, and this skx loads version {ABI_VERSION}; build it with this skx's SDK, or upgrade skx"
        )));
    }
    // SAFETY: the version vouches for the symbol's type, and for the object that it gives.
    unsafe {
        let root = library.get::<extern "C" fn() -> Table>(b"skx_plugins").map_err(|_| missing("skx_plugins"))?;
        Ok(Object::from_table(root()))
    }
}

//! Plugin libraries for skx.
//!
//! A library is a `cdylib` crate. It implements traits of `skx_core` as a built-in plugin would, lists each with
//! `skx_core::register!`, and calls [`export!`] once. [`conformance`] holds a plugin to the laws of its trait.
//!
//! ```
//! use skx_core::{Chain, FixedOrder, OrderingHeuristic, RemovalQueue, Result, Seed, WorkGraph};
//!
//! /// Removes first the states that were found last.
//! #[derive(Default, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
//! struct NewestFirst {}
//!
//! #[typetag::serde(name = "newest-first")]
//! impl OrderingHeuristic for NewestFirst {
//!     fn start(&self, chain: &Chain, _: &WorkGraph, _: Seed) -> Result<Box<dyn RemovalQueue>> {
//!         Ok(FixedOrder::queue(chain.nodes().rev().collect()))
//!     }
//! }
//!
//! skx_core::register!(OrderingHeuristic, NewestFirst);
//! skx_sdk::export!();
//!
//! // In the library's test:
//! skx_sdk::conformance::check_all()?;
//! # Ok::<(), skx_core::Error>(())
//! ```

// A plugin's build uses only the serving half of each bridge.
#![cfg_attr(not(feature = "host"), allow(dead_code))]

mod abi;
mod bridge;
pub mod conformance;
#[cfg(feature = "host")]
mod library;
mod panics;
#[cfg(feature = "host")]
mod scaffold;

pub use self::abi::ABI_VERSION;
#[doc(hidden)]
pub use self::abi::Table;
pub use self::bridge::LIBRARY_KINDS;
#[doc(hidden)]
pub use self::bridge::root_table;
#[cfg(feature = "host")]
pub use self::library::Library;
#[doc(hidden)]
pub use self::panics::report_panics_as_errors;
#[cfg(feature = "host")]
pub use self::scaffold::{interface, new_crate, new_python_script};

/// Makes this crate a plugin library that offers every plugin registered in it.
#[macro_export]
macro_rules! export {
    () => {
        const _: () = {
            #[unsafe(no_mangle)]
            extern "C" fn skx_abi_version() -> u32 {
                $crate::ABI_VERSION
            }

            #[unsafe(no_mangle)]
            extern "C" fn skx_plugins() -> $crate::Table {
                $crate::report_panics_as_errors();
                $crate::root_table()
            }
        };
    };
}

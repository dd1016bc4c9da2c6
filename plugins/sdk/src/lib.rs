//! Plugin libraries for skx.
//!
//! A library is a `cdylib` crate. It implements traits of `skx_core` as a built-in plugin would, lists each with
//! `skx_core::register!`, and calls [`export!`] once. [`conformance`] holds a plugin to the laws of its trait.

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
pub use self::scaffold::new_crate;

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

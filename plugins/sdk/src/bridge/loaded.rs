use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use crate::abi::Shared;

/// Stands in for a plugin of a library, under the trait of its kind.
pub(super) struct Loaded {
    pub name: &'static str,
    pub options: Map<String, Value>,
    pub object: Shared<'static>,
}

impl Serialize for Loaded {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.options.serialize(out)
    }
}

/// The methods that `#[typetag::serde]` would write, if the name were known at compile time.
macro_rules! named_at_run_time {
    () => {
        fn typetag_name(&self) -> &'static str {
            self.name
        }

        fn typetag_deserialize(&self) {}
    };
}
pub(super) use named_at_run_time;

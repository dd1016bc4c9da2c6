//! What an error tells the user to set, when a table leaves something open.

/// Where the user says how to read a table.
#[derive(Clone, Copy)]
pub enum Remedy {
    /// On the command line.
    Flags,
    /// In a scenario's `traffic`.
    Keys,
}

impl Remedy {
    /// Such as "pass --time-unit s or --time-unit ms", for the key `time_unit`.
    pub fn choose(self, key: &str, [one, other]: [&str; 2]) -> String {
        let flag = key.replace('_', "-");
        match self {
            Self::Flags => format!("pass --{flag} {one} or --{flag} {other}"),
            Self::Keys => format!("set {key} = {one} or {key} = {other}"),
        }
    }

    /// What follows the error that a table lacks this column.
    pub fn for_missing(self, column: &str) -> &'static str {
        match (self, column) {
            (Self::Flags, "replicas") => {
                ". Map another with --column NAME=HEADER, or take each as a workload with --column 'replicas=*'"
            }
            (Self::Flags, _) => ". Map another with --column NAME=HEADER",
            (Self::Keys, "time") => "; set `time` to the header of the times",
            (Self::Keys, _) => "",
        }
    }
}

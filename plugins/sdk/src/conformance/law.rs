use skx_core::{Error, Result};

/// The error `broken`, unless the law holds.
pub(super) fn law(holds: bool, broken: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Plugin(broken.to_owned())) }
}

//! placeholder
use serde::{Deserialize, Serialize};
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RefineParams {}
impl RefineParams { pub(crate) fn check(&self) -> crate::Result<()> { Ok(()) } }

//! Refuses work that cannot fit in memory, before it starts.

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::{Error, Result};

/// Any machine has this much, so the system need not be asked.
const ALWAYS_FITS: usize = 256 << 20;

/// Refuses `work` if it needs more `bytes` than the memory and the swap hold together.
pub(crate) fn require_room(work: &str, bytes: usize) -> Result<()> {
    if bytes <= ALWAYS_FITS {
        return Ok(());
    }
    let needed = bytes as u64;
    match total_memory() {
        Some(available) if needed > available => Err(Error::OutOfMemory { work: work.into(), needed, available }),
        _ => Ok(()),
    }
}

/// The bytes that this process could have at most, if the system tells.
fn total_memory() -> Option<u64> {
    let wanted = RefreshKind::nothing().with_memory(MemoryRefreshKind::everything());
    let system = System::new_with_specifics(wanted).ok()?;
    let memory = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    Some(memory + system.total_swap()).filter(|&total| total > 0)
}

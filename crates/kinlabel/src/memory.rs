//! Refuses work that cannot fit in memory, before it starts.

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::{Error, Result};

/// Any machine has this much, so the system need not be asked.
const ALWAYS_FITS: usize = 256 << 20;

pub(crate) fn require_room(work: &str, bytes: usize) -> Result<()> {
    if bytes <= ALWAYS_FITS {
        return Ok(());
    }
    let Ok(system) = System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::everything()))
    else {
        return Ok(());
    };
    let memory =
        system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory) + system.total_swap();
    if memory == 0 || bytes as u64 <= memory {
        return Ok(());
    }
    Err(Error::Unavailable(format!(
        "{work} would take about {:.1} GB of memory, but this machine has {:.1} GB; \
         use fewer items, classes or neighbours, or a larger machine",
        bytes as f64 / 1e9,
        memory as f64 / 1e9
    )))
}

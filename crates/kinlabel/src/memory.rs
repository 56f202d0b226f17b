//! Refuses work that cannot fit in memory, before it starts.

use kinlabel_kernels::address_space;
use sysinfo::{MemoryRefreshKind, Process, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System};

use crate::{Error, MemoryLimit, Result};

/// Work below this size is not worth the millisecond that it takes to ask the system.
const TOO_SMALL_TO_CHECK: usize = 16 << 20;

/// The bytes that are left under one limit.
#[derive(Clone, Copy)]
struct Room {
    available: u64,
    limit: MemoryLimit,
}

/// Refuses `work` if it needs more further `bytes` than the tightest limit leaves.
pub(crate) fn require_room(work: &str, bytes: usize) -> Result<()> {
    if bytes < TOO_SMALL_TO_CHECK {
        return Ok(());
    }
    require_within(rooms().unwrap_or_default(), work, bytes as u64)
}

fn require_within(rooms: Vec<Room>, work: &str, needed: u64) -> Result<()> {
    match rooms.into_iter().min_by_key(|room| room.available) {
        Some(Room { available, limit }) if needed > available => {
            Err(Error::OutOfMemory { work: work.into(), needed, available, limit })
        }
        _ => Ok(()),
    }
}

/// The room under each limit that applies, if the system tells.
fn rooms() -> Option<Vec<Room>> {
    let wanted = RefreshKind::nothing().with_memory(MemoryRefreshKind::everything());
    let mut system = System::new_with_specifics(wanted).ok()?;
    let id = sysinfo::get_current_pid().ok()?;
    let of_process = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, of_process);
    let process = system.process(id);

    let mut rooms = Vec::new();
    // What is in use now may be swapped out or end, so the whole machine counts.
    let machine = system.total_memory() + system.total_swap();
    if machine > 0 {
        rooms.push(Room { available: machine, limit: MemoryLimit::Machine(machine) });
    }
    // The process's own group is asked, since Slurm sets the limit on a group between that and the root.
    if let Some(group) = process.and_then(Process::cgroup_limits).or_else(|| system.cgroup_limits()) {
        // Cached files count against the limit too, but they give way.
        let available = group.total_memory.saturating_sub(group.rss);
        rooms.push(Room { available, limit: MemoryLimit::ControlGroup(group.total_memory) });
    }
    if let Some(limit) = address_space::limit() {
        let available = limit.saturating_sub(process.map_or(0, Process::virtual_memory));
        rooms.push(Room { available, limit: MemoryLimit::AddressSpace(limit) });
    }
    Some(rooms)
}

#[cfg(test)]
mod tests {
    use super::*;

    const GB: u64 = 1_000_000_000;

    #[test]
    fn the_limit_that_leaves_the_least_is_named() {
        let rooms = vec![
            Room { available: 64 * GB, limit: MemoryLimit::Machine(64 * GB) },
            Room { available: 3 * GB, limit: MemoryLimit::ControlGroup(8 * GB) },
            Room { available: 4 * GB, limit: MemoryLimit::AddressSpace(5 * GB) },
        ];
        assert!(require_within(rooms.clone(), "this", 3 * GB).is_ok());
        let message = require_within(rooms, "this", 100 * GB).unwrap_err().to_string();
        assert!(message.contains("cgroup) is 8.00 GB, of which 3.00 GB are left"), "{message}");
    }
}

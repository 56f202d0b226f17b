//! The limit on a process's address space, which `ulimit -v` and some job schedulers set. Only Linux is asked.
#![allow(unsafe_code)]

/// The limit in bytes, if there is one.
pub fn limit() -> Option<u64> {
    #[cfg(target_os = "linux")]
    {
        let mut limits = libc::rlimit64 { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the call writes only to `limits`, which outlives it.
        let status = unsafe { libc::getrlimit64(libc::RLIMIT_AS, &mut limits) };
        (status == 0 && limits.rlim_cur != libc::RLIM64_INFINITY).then_some(limits.rlim_cur)
    }
    #[cfg(not(target_os = "linux"))]
    None
}

/// Keeps the allocator from reserving more than an eighth of the [`limit`] for threads that start later.
///
/// glibc gives each thread an arena, which takes 64 MiB of addresses however little it holds. Sixteen idle threads
/// would so use up a limit of 1 GB.
pub fn limit_arenas() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if let Some(limit) = limit() {
        const LIMIT_PER_ARENA: u64 = 8 * (64 << 20);
        let arenas = (limit / LIMIT_PER_ARENA).max(1).try_into().unwrap_or(libc::c_int::MAX);
        // SAFETY: the call takes no pointer, and sets a number that bears only on arenas that do not exist yet.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, arenas) };
    }
}

/// From now on, an abort of the process writes `message` to standard error and exits with code 1.
///
/// Rust aborts when an allocation fails, and its hook for that is not stable. An allocator of our own could not tell
/// such a failure from that of a `try_reserve`, which the caller handles.
pub fn explain_aborts(message: String) {
    #[cfg(target_os = "linux")]
    {
        static MESSAGE: std::sync::OnceLock<String> = std::sync::OnceLock::new();

        extern "C" fn explain(_signal: libc::c_int) {
            let message = MESSAGE.get().map_or("", String::as_str);
            // SAFETY: the message is never freed, and both calls are allowed in a signal handler.
            unsafe {
                libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
                libc::_exit(libc::EXIT_FAILURE)
            }
        }

        MESSAGE.get_or_init(|| message);
        // SAFETY: the handler has the signature that `signal` expects, and neither allocates nor takes a lock.
        unsafe { libc::signal(libc::SIGABRT, explain as *const () as libc::sighandler_t) };
    }
    #[cfg(not(target_os = "linux"))]
    drop(message);
}

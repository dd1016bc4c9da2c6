//! The processes that a trial starts. They count towards its limits, and end with it.
//!
//! Only Linux says which processes another has started, and what memory they have. Elsewhere the command itself is
//! ended, and its memory is not counted.

use std::fs::{read_dir, read_to_string};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicU32, Ordering};

/// The process of the command that is running, or 0.
static RUNNING: AtomicU32 = AtomicU32::new(0);

/// Runs `command` to its end, and then ends what it has left running. Only a worker may call this.
pub(crate) fn run(command: &mut Command) -> std::io::Result<ExitStatus> {
    // A process whose parent ends then becomes the worker's child, and stays in sight.
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    let mut child = command.spawn()?;
    RUNNING.store(child.id(), Ordering::SeqCst);
    let status = child.wait();
    RUNNING.store(0, Ordering::SeqCst);
    kill_all();
    status
}

/// The processes under the worker, parents first.
fn descendants() -> Vec<u32> {
    let mut found = vec![std::process::id()];
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        for thread in read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten() {
            let children = read_to_string(thread.path().join("children")).unwrap_or_default();
            found.extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
        }
        next += 1;
    }
    found.split_off(1)
}

pub(crate) fn resident_bytes() -> u64 {
    let kibibytes = |process: u32| {
        let status = read_to_string(format!("/proc/{process}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?.split_whitespace().next()?.parse::<u64>().ok()
    };
    descendants().into_iter().filter_map(kibibytes).sum::<u64>() << 10
}

#[cfg(unix)]
pub(crate) fn kill_all() {
    use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait};

    let kill =
        |process: &u32| Pid::from_raw(*process as i32).is_some_and(|own| kill_process(own, Signal::KILL).is_ok());
    kill(&RUNNING.load(Ordering::SeqCst));
    // One may start another just before it is killed, so this goes on until none is left.
    while descendants().into_iter().filter(kill).count() > 0 {
        while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
        std::thread::yield_now();
    }
}

#[cfg(not(unix))]
pub(crate) fn kill_all() {}

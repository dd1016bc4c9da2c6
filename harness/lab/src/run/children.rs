//! The processes that a trial's command starts. They count towards its limits, and end with it.
//!
//! Only Linux says which processes another has started, and what memory they have. Elsewhere the command itself is
//! ended, and its memory is not counted.

use std::fs::{read_dir, read_to_string};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicU32, Ordering};

/// The process of the command that is running, or 0.
static RUNNING: AtomicU32 = AtomicU32::new(0);

/// Runs `command` to its end.
pub(crate) fn run(command: &mut Command) -> std::io::Result<ExitStatus> {
    let mut child = command.spawn()?;
    RUNNING.store(child.id(), Ordering::SeqCst);
    let status = child.wait();
    RUNNING.store(0, Ordering::SeqCst);
    status
}

/// The running command and its descendants, parents first.
fn family() -> Vec<u32> {
    let mut found = Vec::from_iter(Some(RUNNING.load(Ordering::SeqCst)).filter(|process| *process != 0));
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        for thread in read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten() {
            let children = read_to_string(thread.path().join("children")).unwrap_or_default();
            found.extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
        }
        next += 1;
    }
    found
}

pub(crate) fn resident_bytes() -> u64 {
    let kibibytes = |process: u32| {
        let status = read_to_string(format!("/proc/{process}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?.split_whitespace().next()?.parse::<u64>().ok()
    };
    family().into_iter().filter_map(kibibytes).sum::<u64>() << 10
}

pub(crate) fn kill_all() {
    #[cfg(unix)]
    for process in family().into_iter().filter_map(|process| rustix::process::Pid::from_raw(process as i32)) {
        _ = rustix::process::kill_process(process, rustix::process::Signal::KILL);
    }
}

//! The process in which scripts run. One that exhausts its stack or its memory aborts that process, and not skx.
//!
//! It reads a [`Setup`] and then states, as MessagePack. It answers each with one reply for each script.

use std::io::{BufReader, BufWriter, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use skx_core::{Error, Observations, Result, Seconds};

use super::next_state::Objects;
use super::script::Script;

/// These make skx call [`serve_jq`].
const ARGUMENTS: [&str; 3] = ["worker", "--jq", "--jobs=1"];
/// What scripts may take, beside the input.
const MAX_BYTES: u64 = 1 << 30;
/// The input takes up to about this many times as much memory as its encoding.
const UNPACKED_RATIO: u64 = 32;
const TIMED_OUT: i32 = 124;
const WATCH_INTERVAL: Duration = Duration::from_millis(20);

/// The scripts, the time that each may take for a state, and the input. Without an input they are only compiled.
type Setup = (Vec<String>, Seconds, Option<Observations>);
/// The next states that one script gives.
pub type Reply = Result<Vec<Vec<i64>>, String>;

pub struct Runner {
    process: Child,
    replies: BufReader<ChildStdout>,
    timeout: Seconds,
}

impl Runner {
    pub fn encode_setup(
        scripts: &[&String],
        timeout: Seconds,
        observed: Option<&Observations>,
    ) -> Result<Vec<u8>, String> {
        rmp_serde::to_vec_named(&(scripts, timeout, observed)).map_err(|error| error.to_string())
    }

    /// Each script's first reply says whether it compiles.
    pub fn start(setup: &[u8], timeout: Seconds) -> Result<Self, String> {
        let spawn = || {
            let mut command = Command::new(std::env::current_exe()?);
            command.args(ARGUMENTS).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
            // Ctrl-C is for skx, which would otherwise blame the script.
            #[cfg(unix)]
            std::os::unix::process::CommandExt::process_group(&mut command, 0);
            command.spawn()
        };
        let mut process = spawn().map_err(|error| format!("its process cannot be started: {error}"))?;
        let replies = BufReader::new(process.stdout.take().ok_or("its process has no pipe")?);
        let mut runner = Self { process, replies, timeout };
        runner.send(&(setup.len() as u64));
        runner.send_bytes(setup);
        Ok(runner)
    }

    pub fn ask(&mut self, scope: usize, state: &[i64]) {
        self.send(&(scope, state));
    }

    fn send(&mut self, request: &impl Serialize) {
        self.send_bytes(&rmp_serde::to_vec(request).unwrap_or_default());
    }

    /// If the process is gone, the next reply says why.
    fn send_bytes(&mut self, bytes: &[u8]) {
        _ = self.process.stdin.as_mut().map(|requests| requests.write_all(bytes));
    }

    pub fn next_reply(&mut self) -> Reply {
        rmp_serde::from_read(&mut self.replies).unwrap_or_else(|_| {
            Err(match self.process.wait().map(|status| status.code()) {
                Ok(Some(TIMED_OUT)) => format!("it has not ended after timeout = {}s on one state", self.timeout.0),
                _ => "it calls itself too deeply, or makes a value that is nested too deeply or over 1 GiB".to_owned(),
            })
        })
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// Answers the skx that started this process, until its standard input closes.
pub fn serve_jq() -> Result<()> {
    let setup_bytes: u64 = receive()?;
    limit_memory(MAX_BYTES.saturating_add(UNPACKED_RATIO.saturating_mul(setup_bytes)));
    let (texts, timeout, observed): Setup = receive()?;
    let timeout = Duration::from_secs(timeout.0.unsigned_abs());
    std::thread::spawn(exit_at_deadline);
    let mut scripts = Vec::new();
    for text in &texts {
        reply(timeout, || Script::compile(text).map(|script| scripts.push(script)).map(|()| Vec::new()))?;
    }
    let Some(observed) = observed else { return Ok(()) };
    loop {
        let (scope, state): (usize, Vec<i64>) = receive()?;
        let objects = Objects::of(&observed.scopes[scope], &state);
        for script in &scripts {
            reply(timeout, || {
                let objects = objects.as_ref()?;
                objects.next_states(&script.run(objects.as_input())?)
            })?;
        }
    }
}

fn receive<T: DeserializeOwned>() -> Result<T> {
    rmp_serde::from_read(std::io::stdin().lock()).map_err(|error| Error::input("standard input", error))
}

static DEADLINE: Mutex<Option<Instant>> = Mutex::new(None);

fn reply(timeout: Duration, work: impl FnOnce() -> Reply) -> Result<()> {
    let set_deadline = |deadline| *DEADLINE.lock().unwrap_or_else(PoisonError::into_inner) = deadline;
    set_deadline(Some(Instant::now() + timeout));
    let answer = work();
    set_deadline(None);
    let mut out = BufWriter::new(std::io::stdout().lock());
    let written = rmp_serde::encode::write(&mut out, &answer).map_err(std::io::Error::other);
    written.and_then(|()| out.flush()).map_err(|error| Error::input("standard output", error))
}

fn exit_at_deadline() {
    while DEADLINE.lock().unwrap_or_else(PoisonError::into_inner).is_none_or(|deadline| Instant::now() < deadline) {
        std::thread::sleep(WATCH_INTERVAL);
    }
    std::process::exit(TIMED_OUT)
}

/// A limit that is lower already stays.
#[cfg(unix)]
fn limit_memory(bytes: u64) {
    use rustix::process::{Resource, Rlimit, setrlimit};

    for (resource, limit) in [(Resource::Data, bytes), (Resource::Core, 0)] {
        _ = setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) });
    }
}

#[cfg(not(unix))]
fn limit_memory(_bytes: u64) {}

//! The process in which one trial runs, so that a crash, a hang or a leak ends that trial alone.
//!
//! It reads a [`Request`] as a line of JSON, and then the input. It prints a [`Record`] after [`REPLY_MARK`], since a
//! plugin may print too. It exits when its standard input closes, and so never outlives the run.

use std::io::{BufRead, Read, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use skx_core::{Error, PluginKind, Result, plugins};

use crate::digest::HashedFile;
use crate::output::abandon_outputs;
use crate::program::Program;
use crate::run::children;
use crate::run::trial::{Findings, Folders, Record, Trial};
use crate::spec::limits::Limits;

pub(crate) const REPLY_MARK: &str = "\u{1e}skx reply ";
/// Short enough that a trial takes only tens of megabytes past its limit.
const WATCH_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Request {
    pub work: Work,
    pub limits: Limits,
    /// The hashes of the libraries on the command line.
    pub libraries: Vec<String>,
    pub input_bytes: usize,
    #[serde(default)]
    pub folders: Folders,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Work {
    Trial(Trial),
    Conformance(PluginKind, String),
}

/// Does the work that standard input asks for, and exits. Returns only if that is no request.
pub fn serve(libraries: &[PathBuf], program: &Program) -> Error {
    let (request, input) = match read_request() {
        Ok(request) => request,
        // The run was killed while it sent the request.
        Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => std::process::exit(1),
        Err(error) => return Error::input("standard input", format!("{error}; `skx run` starts this command itself")),
    };
    static PEAK_BYTES: AtomicU64 = AtomicU64::new(0);
    let (started, limits) = (Instant::now(), request.limits);
    let record = move |outcome: Result<Findings>| {
        let bytes =
            memory_stats::memory_stats().map_or(0, |memory| memory.physical_mem as u64) + children::resident_bytes();
        let (seconds, peak_bytes) =
            (started.elapsed().as_secs_f64(), PEAK_BYTES.fetch_max(bytes, Ordering::Relaxed).max(bytes));
        Record { seconds, peak_bytes, outcome: limits.check(seconds, peak_bytes).and(outcome) }
    };
    std::thread::spawn(|| {
        _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        leave(1);
    });
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(WATCH_INTERVAL);
            let so_far = record(Ok(Findings::default()));
            if so_far.outcome.is_err() {
                reply(&so_far);
            }
        }
    });
    reply(&record(work(&request, input, libraries, program)))
}

fn read_request() -> std::io::Result<(Request, Vec<u8>)> {
    let (mut stdin, mut line) = (std::io::stdin().lock(), String::new());
    stdin.read_line(&mut line)?;
    let request: Request = serde_json::from_str(&line)?;
    let mut input = vec![0; request.input_bytes];
    stdin.read_exact(&mut input)?;
    Ok((request, input))
}

fn work(request: &Request, input: Vec<u8>, libraries: &[PathBuf], program: &Program) -> Result<Findings> {
    for (library, expected) in libraries.iter().zip(&request.libraries) {
        if HashedFile::read(library)?.sha256 != *expected {
            return Err(Error::input(library.display(), "it has changed since the run began"));
        }
        (program.load_library)(library)?;
    }
    match &request.work {
        Work::Trial(trial) => trial.run(input, &request.folders, program),
        Work::Conformance(kind, name) => {
            let plugin = plugins().into_iter().find(|plugin| (plugin.kind, &plugin.name) == (*kind, name));
            (program.check_plugin)(plugin.ok_or_else(|| Error::plugin(name, "its library does not offer it"))?)?;
            Ok(Findings::default())
        }
    }
}

fn reply(record: &Record) -> ! {
    let line = format!("{REPLY_MARK}{}\n", serde_json::json!(record));
    // The lock is held to the end, so there is one reply. If nobody reads it, nobody needs it.
    let mut stdout = std::io::stdout().lock();
    _ = stdout.write_all(line.as_bytes()).and_then(|()| stdout.flush());
    leave(0)
}

/// Ends the worker, and every process under it.
pub fn leave(status: i32) -> ! {
    children::kill_all();
    abandon_outputs(status)
}

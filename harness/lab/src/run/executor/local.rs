use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};

use skx_core::{Error, Result};

use super::{Executor, Exit, Job};
use crate::program::executable;
use crate::run::worker::REPLY_MARK;

type Ended = (usize, io::Result<Exit>);

/// Runs jobs on this machine.
#[derive(Debug)]
pub struct Local {
    processes: usize,
    ended: (Sender<Ended>, Receiver<Ended>),
}

impl Local {
    /// Keeps this many processes busy.
    pub fn new(processes: usize) -> Self {
        Self { processes, ended: channel() }
    }
}

impl Executor for Local {
    fn capacity(&self) -> usize {
        self.processes
    }

    fn submit(&mut self, id: usize, job: &Job) -> Result<()> {
        let mut command = Command::new(executable()?);
        command.args(["worker", "--jobs=1", "--"]).args(job.libraries.iter().map(|library| &library.path));
        let (job, ended) = (job.clone(), self.ended.0.clone());
        std::thread::Builder::new().spawn(move || ended.send((id, run(command, &job)))).map(drop).map_err(failed)
    }

    fn wait(&mut self) -> Result<(usize, Exit)> {
        let (id, exit) = self.ended.1.recv().map_err(failed)?;
        Ok((id, exit.map_err(failed)?))
    }
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::input("starting a trial's process", error)
}

fn run(mut command: Command, job: &Job) -> io::Result<Exit> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (Some(mut stdin), Some(stdout)) = (child.stdin.take(), child.stdout.take()) else {
        return Err(io::Error::other("it has no pipes"));
    };
    // If the process is gone already, its exit status says why.
    let request = serde_json::to_string(&job.request)? + "\n";
    _ = stdin.write_all(request.as_bytes()).and_then(|()| stdin.write_all(&job.input.bytes));
    let mut reply = None;
    for line in BufReader::new(stdout).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).into_owned();
        match line.split_once(REPLY_MARK) {
            Some((_, record)) => reply = Some(record.to_owned()),
            None => _ = writeln!(io::stderr(), "{line}"),
        }
    }
    Ok(Exit { code: code_of(child.wait()?), reply })
}

fn code_of(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return -signal;
    }
    status.code().unwrap_or(1)
}

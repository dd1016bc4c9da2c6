use std::collections::HashSet;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use serde::Deserialize;
use serde_json::{Value, json};
use skx_core::{Error, Result};

use super::{Executor, Exit, Job};
use crate::run::plan::Plan;
use crate::run::worker::REPLY_MARK;

const BRIDGE: &str = include_str!("dask_bridge.py");
/// Queued jobs are what makes an adaptive cluster grow, so there are some even while it has no worker.
const MIN_CAPACITY: usize = 16;

/// Runs jobs on a Dask cluster, through a Python process that holds the client.
#[derive(Debug)]
pub struct Dask {
    bridge: Child,
    requests: Option<ChildStdin>,
    replies: BufReader<ChildStdout>,
    threads: usize,
    capacity: Option<usize>,
    /// The hashes of the files that the cluster has.
    sent: HashSet<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reply {
    Threads(usize),
    Ended(usize, Exit),
    Error(String),
}

impl Dask {
    /// Connects to the scheduler at `address`, or else to the one in Dask's configuration. `SKX_PYTHON` names the
    /// interpreter. Without a `capacity`, four jobs are queued for each thread that the cluster has.
    pub fn connect(address: Option<&str>, capacity: Option<usize>, plan: &Plan) -> Result<Self> {
        let python = std::env::var_os("SKX_PYTHON").unwrap_or("python3".into());
        let mut command = Command::new(&python);
        command.args(["-c", BRIDGE]).env("PYTHONSAFEPATH", "1").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut bridge =
            command.spawn().map_err(|error| failed(format!("{}: {error}; set SKX_PYTHON", python.display())))?;
        let (requests, replies) =
            (bridge.stdin.take(), BufReader::new(bridge.stdout.take().ok_or_else(|| failed("no pipe"))?));
        let mut dask = Self { bridge, requests, replies, threads: 0, capacity, sent: HashSet::new() };
        let path = std::env::current_exe().unwrap_or_default();
        dask.send(&json!({ "address": address, "path": path.to_string_lossy(), "sha256": plan.build_hash(), "mark": REPLY_MARK }), &[])?;
        match dask.receive()? {
            Reply::Threads(threads) => dask.threads = threads,
            _ => return Err(failed("its bridge answered out of turn")),
        }
        Ok(dask)
    }

    /// The threads of the cluster's workers, when last seen.
    pub fn threads(&self) -> usize {
        self.threads
    }

    fn send(&mut self, message: &Value, payload: &[u8]) -> Result<()> {
        let mut requests = self.requests.as_ref().ok_or_else(|| failed("no pipe"))?;
        if requests.write_all(format!("{message}\n").as_bytes()).and_then(|()| requests.write_all(payload)).is_ok() {
            return Ok(());
        }
        // The bridge has ended, and its last reply says why.
        loop {
            self.receive()?;
        }
    }

    fn send_file(&mut self, sha256: &str, bytes: impl FnOnce() -> Result<Vec<u8>>) -> Result<()> {
        if !self.sent.insert(sha256.to_owned()) {
            return Ok(());
        }
        let bytes = bytes()?;
        self.send(&json!({ "file": sha256, "bytes": bytes.len() }), &bytes)
    }

    fn receive(&mut self) -> Result<Reply> {
        let mut line = String::new();
        self.replies.read_line(&mut line).map_err(failed)?;
        match serde_json::from_str(&line) {
            Ok(Reply::Error(cause)) => Err(failed(cause)),
            Ok(reply) => Ok(reply),
            Err(_) => Err(failed("its Python process has ended")),
        }
    }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::input("--executor dask", cause)
}

impl Executor for Dask {
    fn capacity(&self) -> usize {
        self.capacity.unwrap_or((4 * self.threads).max(MIN_CAPACITY))
    }

    fn submit(&mut self, id: usize, job: &Job) -> Result<()> {
        self.send_file(&job.input.sha256, || Ok(job.input.bytes.clone()))?;
        for library in &job.libraries {
            self.send_file(&library.sha256, || {
                std::fs::read(&library.path).map_err(|error| Error::input(library.path.display(), error))
            })?;
        }
        let request = json!(job.request).to_string();
        self.send(
            &json!({ "job": id, "request": request, "input": job.input.sha256, "libraries": job.request.libraries }),
            &[],
        )
    }

    fn wait(&mut self) -> Result<(usize, Exit)> {
        loop {
            match self.receive()? {
                Reply::Ended(id, exit) => return Ok((id, exit)),
                Reply::Threads(threads) => self.threads = threads,
                Reply::Error(cause) => return Err(failed(cause)),
            }
        }
    }
}

impl Drop for Dask {
    fn drop(&mut self) {
        // The bridge leaves the cluster when its input closes. What it still says is read, so that it cannot block.
        self.requests = None;
        _ = std::io::copy(&mut self.replies, &mut std::io::sink());
        _ = self.bridge.wait();
    }
}

//! Asks a Prometheus for the replies that `skx import prometheus` reads.

use std::io::{BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use clap::Args;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use skx_core::{Error, Progress, Result, Seconds};
use skx_formats::{Query, queries};

const TOKEN_VARIABLE: &str = "SKX_PROMETHEUS_TOKEN";
/// Prometheus refuses a range of more than 11,000.
const MOST_POINTS: i64 = 10_000;
/// A year at ten seconds. More is a slip of the pen, and would keep the server busy for hours.
const MOST_POINTS_IN_ALL: i64 = 3_200_000;
/// The pauses before each new try.
const PAUSES: [Duration; 3] = [Duration::from_millis(500), Duration::from_secs(2), Duration::from_secs(5)];
/// How Prometheus, Thanos, Mimir and VictoriaMetrics say that a shorter range may do.
const TOO_MUCH: [&str; 5] = ["too many", "exceed", "limit", "more than", "timed out"];

#[derive(Args)]
#[command(next_help_heading = "From a running Prometheus")]
pub struct ServerArguments {
    /// Its address, such as http://localhost:9090, in place of files
    #[arg(long, requires = "last", conflicts_with_all = ["files", "each"])]
    pub url: Option<String>,
    /// How far back to go, such as 28d
    #[arg(long, value_name = "DURATION", requires = "url")]
    last: Option<Seconds>,
    /// The time between two samples [default: 1m]
    #[arg(long, value_name = "DURATION", requires = "url")]
    step: Option<Seconds>,
    /// Take only this namespace; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', requires = "url")]
    namespace: Vec<String>,
    /// Send this with each request, such as 'X-Scope-OrgID: shop'; may be repeated
    #[arg(long, value_name = "NAME: VALUE", requires = "url")]
    header: Vec<String>,
    /// A file with a bearer token [default: the variable SKX_PROMETHEUS_TOKEN]
    #[arg(long, value_name = "FILE", requires = "url")]
    token_file: Option<PathBuf>,
}

/// The replies, which are removed when this is dropped.
pub struct Download {
    pub folder: tempfile::TempDir,
    /// The server's address.
    pub server: String,
    start: i64,
    end: i64,
    step: i64,
}

struct Server {
    agent: ureq::Agent,
    url: String,
    headers: Vec<(String, String)>,
    /// What no message may show, even if the server repeats it.
    secrets: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Reply {
    data: Data,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data {
    result_type: String,
    result: Vec<Series>,
}

#[derive(Serialize, Deserialize)]
struct Series {
    metric: Value,
    values: Vec<(f64, String)>,
}

enum Failure {
    TooMuch(String),
    Passing(String),
    Lasting(String),
}

impl ServerArguments {
    /// `None` without `--url`.
    pub fn download(&self, progress: &dyn Progress) -> Result<Option<Download>> {
        let (Some(url), Some(Seconds(last))) = (&self.url, self.last) else { return Ok(None) };
        let step = self.step.map_or(60, |step| step.0);
        if step < 1 || !(1..=MOST_POINTS_IN_ALL).contains(&(last / step)) {
            return Err(Error::input(
                "--last",
                format!("it must be at least one --step long, and at most {MOST_POINTS_IN_ALL} of them"),
            ));
        }
        let queries = queries(&self.namespace).map_err(|cause| Error::input("--namespace", cause))?;
        let server = self.server(url)?;
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64;
        let end = now - now % step;
        let start = end - last.min(end) / step * step;
        let folder = tempfile::tempdir().map_err(|error| Error::input("the folder for temporary files", error))?;
        let starts = Vec::from_iter((start..=end).step_by((MOST_POINTS * step) as usize));
        progress.begin("querying", (queries.len() * starts.len()) as u64);
        for (query, &from) in queries.iter().flat_map(|query| starts.iter().map(move |from| (query, from))) {
            let saved = server.save(query, [from, end.min(from + (MOST_POINTS - 1) * step), step], folder.path());
            saved.map_err(|cause| Error::input(url, format!("{}: {}", query.metric, server.hide_secrets(cause))))?;
            progress.advance(1);
        }
        Ok(Some(Download { folder, server: url.clone(), start, end, step }))
    }

    fn server(&self, url: &str) -> Result<Server> {
        if !(url.starts_with("http://") || url.starts_with("https://")) || url.contains(['?', '#', '@']) {
            let cause = "it must begin with http:// or https://, and have no ?, # or @; a login goes in --header";
            return Err(Error::input("--url", cause));
        }
        let mut secrets = Vec::new();
        let mut headers = Vec::new();
        for header in &self.header {
            let (name, value) = header.split_once(':').ok_or(Error::input("--header", "it must be `Name: value`"))?;
            secrets.extend(value.split_whitespace().last().map(str::to_owned));
            headers.push((name.trim().to_owned(), value.trim().to_owned()));
        }
        let token = match &self.token_file {
            Some(file) => std::fs::read_to_string(file).map_err(|error| Error::input(file.display(), error))?,
            None => std::env::var(TOKEN_VARIABLE).unwrap_or_default(),
        };
        let token = token.trim_start_matches('\u{feff}').trim();
        if token.contains(char::is_whitespace) || (token.is_empty() && self.token_file.is_some()) {
            let place = self.token_file.as_ref().map_or(TOKEN_VARIABLE.to_owned(), |file| file.display().to_string());
            return Err(Error::input(place, "it must hold one token, and nothing else"));
        } else if !token.is_empty() {
            secrets.push(token.to_owned());
            headers.push(("Authorization".to_owned(), format!("Bearer {token}")));
        }
        skx_live::crypto_provider();
        // A redirect could hand the headers to another host.
        let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0);
        let config =
            config.timeout_connect(Some(Duration::from_secs(15))).timeout_global(Some(Duration::from_secs(600)));
        let url = format!("{}/api/v1/query_range", url.trim_end_matches('/'));
        Ok(Server { agent: config.build().into(), url, headers, secrets })
    }
}

impl Download {
    /// What a trace from `start` to `end` has of the time that was asked for.
    pub fn coverage(&self, start: i64, end: i64) -> String {
        let (had, asked) = (Seconds(end - start), Seconds(self.end - self.start));
        let mut text = format!("the trace covers {had} of the {asked} asked for");
        if start - self.start > self.step {
            text += &format!(
                "; the server has nothing of the first {}, perhaps for its retention",
                Seconds(start - self.start)
            );
        }
        if self.end - end > self.step {
            text += &format!("; it has nothing of the last {}", Seconds(self.end - end));
        }
        text
    }
}

impl Server {
    /// Writes the reply into `folder`, in halves if it is too much for the server.
    fn save(&self, query: &Query, range @ [start, end, step]: [i64; 3], folder: &Path) -> Result<(), String> {
        let mut pauses = PAUSES.iter();
        let mut reply = loop {
            match self.ask(query, range) {
                Ok(reply) => break reply,
                Err(Failure::TooMuch(_)) if start < end => {
                    let middle = start + (end - start) / step / 2 * step;
                    self.save(query, [start, middle, step], folder)?;
                    return self.save(query, [middle + step, end, step], folder);
                }
                Err(Failure::Passing(cause)) => std::thread::sleep(*pauses.next().ok_or(cause)?),
                Err(Failure::TooMuch(cause)) => return Err(format!("{cause}; try one --namespace at a time")),
                Err(Failure::Lasting(cause)) => return Err(cause),
            }
        };
        for Series { values, .. } in reply.data.result.iter_mut().filter(|_| !query.needs_every_sample) {
            let runs = values.chunk_by(|a, b| a.1 == b.1);
            *values = runs.flat_map(|run| run[..1].iter().chain(run[1..].last())).cloned().collect();
        }
        let prefix = format!("{}-{start}-", query.metric);
        let file = tempfile::Builder::new().prefix(&prefix).suffix(".json").disable_cleanup(true).tempfile_in(folder);
        let written = file.map(BufWriter::new).and_then(|mut out| {
            serde_json::to_writer(&mut out, &reply)?;
            out.flush()
        });
        written.map_err(|error| format!("{}: {error}", folder.display()))
    }

    fn ask(&self, query: &Query, range: [i64; 3]) -> Result<Reply, Failure> {
        let range = ["start", "end", "step"].into_iter().zip(range.map(|seconds| seconds.to_string()));
        let request = self.agent.get(&self.url).query("query", &query.text).query_pairs(range);
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        let mut response = request.call().map_err(|error| match error {
            ureq::Error::Io(_) | ureq::Error::Timeout(_) => Failure::Passing(error.to_string()),
            _ => Failure::Lasting(error.to_string()),
        })?;
        let status = response.status();
        if status.is_success() {
            return serde_json::from_reader(BufReader::new(response.body_mut().as_reader())).map_err(|error| {
                let kind = if error.is_io() || error.is_eof() { Failure::Passing } else { Failure::Lasting };
                kind(format!("the answer is no query_range reply: {error}"))
            });
        }
        let body = self.hide_secrets(response.body_mut().read_to_string().unwrap_or_default());
        let stated =
            serde_json::from_str::<Value>(&body).ok().and_then(|reply| Some(reply["error"].as_str()?.to_owned()));
        let text: String = stated.unwrap_or(body).chars().filter(|c| !c.is_control()).take(300).collect();
        let cause = format!("the server answered {status} {text}").trim_end().to_owned();
        Err(match status.as_u16() {
            400 | 413 | 422 | 503 if TOO_MUCH.iter().any(|words| text.contains(words)) => Failure::TooMuch(cause),
            300..400 | 404 => {
                Failure::Lasting(format!("{cause}; --url must be what stands before /api/v1, with no redirect"))
            }
            429 | 500.. => Failure::Passing(cause),
            401 | 403 => {
                Failure::Lasting(format!("{cause}; it needs a valid token, from --token-file or {TOKEN_VARIABLE}"))
            }
            _ => Failure::Lasting(cause),
        })
    }

    fn hide_secrets(&self, text: String) -> String {
        let secrets = self.secrets.iter().filter(|secret| !secret.is_empty());
        secrets.fold(text, |text, secret| text.replace(secret, "[hidden]"))
    }
}

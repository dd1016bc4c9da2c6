use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use skx_core::{Error, Result, Seconds};
use skx_live::Reviewer;
use skx_usage::{Profiles, review};

use crate::status::Status;
use crate::terminal::Terminal;

/// Serve an admission webhook that gives new pods their advised requests
#[derive(Args)]
#[command(
    after_help = "The routes are POST /mutate, GET /healthz and GET /readyz. docs/advice.md shows how to register it.\n\n\
                        Example:\n  skx webhook --profiles profiles.json --cert tls.crt --key tls.key --listen 0.0.0.0:8443"
)]
pub struct Webhook {
    /// What `skx advise --out` wrote. It is read again when it changes, as are the certificate and the key
    #[arg(long, value_name = "FILE")]
    profiles: PathBuf,
    /// The server's certificate chain, in PEM
    #[arg(long, value_name = "FILE")]
    cert: PathBuf,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// The address and port
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8443")]
    listen: SocketAddr,
    /// How long a client may take for each of its handshake, a request's head, and its body
    #[arg(long, value_name = "TIME", default_value = "5s")]
    time_limit: Seconds,
}

fn reviewer(profiles: Profiles) -> Reviewer {
    Arc::new(move |body| review(&profiles, body).map(|answer| answer.to_string()))
}

fn load(path: &Path) -> Result<Reviewer> {
    Profiles::parse(&skx_formats::read_text(path)?).map(reviewer).map_err(|cause| Error::input(path.display(), cause))
}

impl Webhook {
    pub fn run(self, terminal: &Terminal) -> Result<Status> {
        let time_limit = Duration::from_secs(self.time_limit.0 as u64);
        let server = skx_live::Webhook {
            address: self.listen,
            certificate: self.cert,
            key: self.key,
            profiles: self.profiles,
            time_limit,
        };
        server.serve(load, reviewer(Profiles::default()), &terminal.log())?;
        terminal.show(&serde_json::json!({ "stopped": true }), String::new)?;
        Ok(Status::Done)
    }
}

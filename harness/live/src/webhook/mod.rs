//! An HTTPS server for admission reviews.

mod reloading;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use skx_core::{Error, Result};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use self::reloading::{Current, Reloading};
use crate::Log;
use crate::runtime::{block_on, stop_signal};

/// The API server takes objects of up to 3 MiB.
const MAX_BODY_BYTES: usize = 4 << 20;
/// An API server keeps a few open. This stays below the usual limit of 1,024 open files.
const MAX_CONNECTIONS: usize = 256;
/// A new certificate or profile is in use within a second.
const RELOAD_INTERVAL: Duration = Duration::from_millis(500);

/// Answers the body of a request with JSON, or says why it is no review.
pub type Reviewer = Arc<dyn Fn(&[u8]) -> Result<String, String> + Send + Sync>;

/// The server's settings.
pub struct Webhook {
    /// Where it listens.
    pub address: SocketAddr,
    /// Its certificate chain, in PEM.
    pub certificate: PathBuf,
    /// Its private key, in PEM.
    pub key: PathBuf,
    /// The file that the reviewer is made from.
    pub profiles: PathBuf,
    /// The time allowed for each of a handshake, a request's head and its body.
    pub time_limit: Duration,
}

impl Webhook {
    /// Serves until a signal stops it, and then answers the requests that have begun.
    ///
    /// While there is no file of profiles it is not ready, and `fallback` answers.
    pub fn serve(self, load: fn(&Path) -> Result<Reviewer>, fallback: Reviewer, log: &Log) -> Result<()> {
        let Self { address, certificate, key, profiles, time_limit } = self;
        let mut tls = Reloading::new(vec![certificate.clone(), key.clone()], move || acceptor(&certificate, &key));
        let (path, name) = (profiles.clone(), profiles.display().to_string());
        let mut reviewer = Reloading::new(vec![profiles.clone()], move || load(&path));
        tls.refresh()?;
        if let Err(error) = reviewer.refresh() {
            if profiles.exists() {
                return Err(error);
            }
            log(&format!("{name} is not there; pods pass unchanged until it is"));
        }
        let (stop, stopping) = watch::channel(());
        let (acceptors, routes) =
            (tls.current.clone(), Routes { reviewer: reviewer.current.clone(), fallback, time_limit, stopping });
        let reload_log = log.clone();
        std::thread::spawn(move || {
            loop {
                std::thread::sleep(RELOAD_INTERVAL);
                for (result, what) in [(reviewer.refresh(), name.as_str()), (tls.refresh(), "the certificate")] {
                    match result {
                        Ok(true) => reload_log(&format!("reloaded {what}")),
                        Ok(false) => {}
                        Err(error) => reload_log(&format!("{error}; what was loaded before stays in use")),
                    }
                }
            }
        });
        block_on(async {
            let (stopped, failed) = (stop_signal()?, |error| Error::input(address, error));
            let listener = TcpListener::bind(address).await.map_err(failed)?;
            log(&format!("listening on https://{}", listener.local_addr().map_err(failed)?));
            tokio::select! { () = stopped => {}, () = accept(listener, acceptors, routes) => {} }
            // Each connection has a receiver, and its time limits see to it that it ends.
            stop.send_replace(());
            _ = timeout(3 * time_limit, stop.closed()).await;
            Ok(())
        })
    }
}

fn acceptor(certificate: &Path, key: &Path) -> Result<TlsAcceptor> {
    let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let chain = chain.map_err(|error| Error::input(certificate.display(), error))?;
    if chain.is_empty() {
        return Err(Error::input(certificate.display(), "it has no certificate in PEM"));
    }
    let secret = PrivateKeyDer::from_pem_file(key)
        .map_err(|error| Error::input(key.display(), format!("it has no private key in PEM ({error})")))?;
    let config = rustls::ServerConfig::builder_with_provider(crate::crypto_provider())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, secret));
    Ok(Arc::new(
        config.map_err(|error| Error::input(format!("{} and {}", certificate.display(), key.display()), error))?,
    )
    .into())
}

async fn accept(listener: TcpListener, acceptors: Current<TlsAcceptor>, routes: Routes) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        match (listener.accept().await, acceptors.get()) {
            (Ok((stream, _)), Some(acceptor)) => {
                let routes = routes.clone();
                tokio::spawn(async move { (routes.connection(stream, acceptor).await, place) });
            }
            // Such as when file descriptors run out.
            _ => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

#[derive(Clone)]
struct Routes {
    reviewer: Current<Reviewer>,
    fallback: Reviewer,
    time_limit: Duration,
    stopping: watch::Receiver<()>,
}

impl Routes {
    /// A client that fails or dawdles only loses its connection.
    async fn connection(self, stream: TcpStream, acceptor: TlsAcceptor) {
        _ = stream.set_nodelay(true);
        let Ok(Ok(stream)) = timeout(self.time_limit, acceptor.accept(stream)).await else { return };
        let service = hyper::service::service_fn(async |request| {
            let (status, text) = self.answer(request).await;
            let kind = if text.starts_with('{') { "application/json" } else { "text/plain; charset=utf-8" };
            let mut response = Response::new(Full::new(Bytes::from(text + "\n")));
            *response.status_mut() = status;
            response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
            Ok::<_, Infallible>(response)
        });
        let mut server = http1::Builder::new();
        server.timer(TokioTimer::new()).header_read_timeout(self.time_limit);
        let (mut connection, mut stopping) =
            (pin!(server.serve_connection(TokioIo::new(stream), service)), self.stopping.clone());
        // What has arrived already is read first, so that its request counts as begun.
        tokio::select! { biased; _ = &mut connection => return, _ = stopping.changed() => {} }
        connection.as_mut().graceful_shutdown();
        _ = connection.await;
    }

    async fn answer(&self, request: Request<Incoming>) -> (StatusCode, String) {
        let plain = |status: StatusCode, text: &str| (status, text.to_owned());
        let too_large = || (StatusCode::PAYLOAD_TOO_LARGE, format!("the limit is {MAX_BODY_BYTES} bytes"));
        match (request.method(), request.uri().path()) {
            (&Method::GET, "/readyz") if self.reviewer.get().is_none() => {
                return plain(StatusCode::SERVICE_UNAVAILABLE, "there are no profiles yet");
            }
            (&Method::GET, "/healthz" | "/readyz") => return plain(StatusCode::OK, "ok"),
            (&Method::POST, "/mutate" | "/") if request.body().size_hint().lower() > MAX_BODY_BYTES as u64 => {
                return too_large();
            }
            (&Method::POST, "/mutate" | "/") => {}
            _ => return plain(StatusCode::NOT_FOUND, "the routes are POST /mutate, GET /healthz and GET /readyz"),
        }
        match timeout(self.time_limit, Limited::new(request.into_body(), MAX_BODY_BYTES).collect()).await {
            Err(_) => plain(StatusCode::REQUEST_TIMEOUT, "the body came too slowly"),
            Ok(Err(error)) if error.is::<LengthLimitError>() => too_large(),
            Ok(Err(error)) => (StatusCode::BAD_REQUEST, error.to_string()),
            Ok(Ok(body)) => match self.reviewer.get().unwrap_or(self.fallback.clone())(&body.to_bytes()) {
                Ok(answer) => (StatusCode::OK, answer),
                Err(cause) => (StatusCode::BAD_REQUEST, cause),
            },
        }
    }
}

//! The page on loopback to which the authorization server sends the browser back.

use std::collections::HashMap;
use std::convert::Infallible;
use std::time::{Duration, Instant};

use http_body_util::Full;
use hyper::body::Bytes;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Response, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinSet;
use url::{Url, form_urlencoded};

use crate::connect::net::zone::{address, is_loopback};
use crate::connect::reaper;
use crate::text::RunError;

const USUAL: &str = "http://127.0.0.1:0/callback";
const GLANCE: Duration = Duration::from_millis(50);

pub(super) type Parameters = HashMap<String, String>;

pub(crate) struct Redirect {
    /// As the user wrote it, since the authorization server compares the text.
    pub(super) uri: String,
    patience: Duration,
    listener: TcpListener,
    runtime: Runtime,
}

impl Redirect {
    /// Listens at `uri`, or else on a free port.
    pub(crate) fn listen(uri: Option<&str>, patience: Duration) -> Result<Self, RunError> {
        let uri = uri.unwrap_or(USUAL).trim();
        let url = Url::parse(uri).ok().filter(|url| url.scheme() == "http" && is_loopback(url));
        let url = url.ok_or(RunError::Usage(
            "--redirect-uri takes a URL on loopback, such as http://127.0.0.1:8976/callback",
        ))?;
        let failed = |cause| RunError::cannot("listen for the browser", cause);
        let runtime = Builder::new_current_thread().enable_all().build().map_err(failed)?;
        let listener = runtime.block_on(TcpListener::bind(address(&url))).map_err(failed)?;
        let port = listener.local_addr().map_err(failed)?.port();
        let uri = match url.port() {
            Some(0) => {
                format!("http://{}:{port}{}", url.host_str().unwrap_or_default(), url.path())
            }
            _ => uri.to_owned(),
        };
        Ok(Self { uri, patience, listener, runtime })
    }

    /// The parameters of the first request with this `state`. Anyone could have sent the others.
    pub(super) fn wait(&self, state: &str) -> Result<Parameters, String> {
        let began = Instant::now();
        self.runtime.block_on(async {
            let mut visits = JoinSet::new();
            while began.elapsed() < self.patience && !reaper::interrupted() {
                tokio::select! {
                    Ok((socket, _)) = self.listener.accept() => {
                        visits.spawn(serve(socket, state.to_owned()));
                    }
                    Some(visit) = visits.join_next() => {
                        if let Ok(Some(parameters)) = visit {
                            return Ok(parameters);
                        }
                    }
                    () = tokio::time::sleep(GLANCE) => {}
                }
            }
            Err(format!("the browser did not come back to {} in time", self.uri))
        })
    }
}

async fn serve(socket: TcpStream, state: String) -> Option<Parameters> {
    let found = Mutex::new(None);
    let service = service_fn(|request| {
        let parameters = parameters(request.uri()).filter(|it| it.get("state") == Some(&state));
        let response = match parameters {
            Some(_) => page(StatusCode::OK, "You can close this page, and return to mcp-assay."),
            None => page(StatusCode::BAD_REQUEST, "This is not the sign-in that mcp-assay awaits."),
        };
        *found.lock() = parameters;
        async { Ok::<_, Infallible>(response) }
    });
    let mut server = http1::Builder::new();
    let _ = server.keep_alive(false).serve_connection(TokioIo::new(socket), service).await;
    found.into_inner()
}

fn parameters(uri: &Uri) -> Option<Parameters> {
    Some(form_urlencoded::parse(uri.query()?.as_bytes()).into_owned().collect())
}

fn page(status: StatusCode, text: &'static str) -> Response<Full<Bytes>> {
    let mut response = Response::new(Full::from(text));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    response
}

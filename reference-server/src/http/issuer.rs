//! Tokens from an authorization server: checked here as JWTs, or there by introspection.

use std::time::{Duration, Instant, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use http_body_util::{BodyExt, Limited};
use hyper::header::{CONTENT_TYPE, HOST};
use hyper::{Method, Request, Uri};
use hyper_util::rt::TokioIo;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, RsaPublicKeyComponents};
use serde_json::Value;
use tokio::net::TcpStream;
use tokio::sync::{Mutex, OnceCell};
use tokio::time::timeout;

const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_DOCUMENT_BYTES: usize = 1 << 20;
/// An unknown key has the keys read again, but no more often than this.
const KEYS_KEPT: Duration = Duration::from_secs(1);

pub struct Issuer {
    pub url: String,
    /// The server's own URL, which a token has to name as its audience.
    pub resource: String,
    introspects: bool,
    metadata: OnceCell<Value>,
    keys: Mutex<(Value, Option<Instant>)>,
}

pub struct Holder {
    pub user: String,
    /// Separated by spaces.
    pub scope: String,
}

/// The issuer gave no usable answer, so nothing is known of the token.
pub struct Unavailable;

impl Issuer {
    pub fn new(url: String, resource: String, introspects: bool) -> Self {
        Self { url, resource, introspects, metadata: OnceCell::new(), keys: Mutex::default() }
    }

    /// `None` unless the token is genuine, in date, and meant for this server.
    pub async fn holder(&self, token: &str) -> Result<Option<Holder>, Unavailable> {
        let claims = match self.introspects {
            true => self.introspect(token).await?,
            false => self.verify(token).await?,
        };
        Ok(claims.and_then(|claims| {
            let audience = &claims["aud"];
            let audiences = audience.as_array().map_or(std::slice::from_ref(audience), |all| all);
            let scope = claims["scope"].as_str().unwrap_or_default().to_owned();
            let holder = Holder { user: claims["sub"].as_str()?.to_owned(), scope };
            audiences.iter().any(|it| *it == self.resource).then_some(holder)
        }))
    }

    async fn introspect(&self, token: &str) -> Result<Option<Value>, Unavailable> {
        let form = format!("token={}", utf8_percent_encode(token, NON_ALPHANUMERIC));
        let answer = fetch(self.endpoint("introspection_endpoint").await?, Some(form)).await?;
        Ok(Some(answer).filter(|answer| answer["active"] == true))
    }

    async fn verify(&self, token: &str) -> Result<Option<Value>, Unavailable> {
        let Some((signed, signature)) = token.rsplit_once('.') else { return Ok(None) };
        let (header, claims) = signed.split_once('.').unwrap_or_default();
        let [header, claims]: [Value; 2] =
            [header, claims].map(|part| serde_json::from_slice(&decode(part)).unwrap_or_default());
        if header["alg"] != "RS256" {
            return Ok(None);
        }
        let key = self.key(&header["kid"]).await?;
        let [n, e] = ["n", "e"].map(|name| decode(key[name].as_str().unwrap_or_default()));
        let is_genuine = RsaPublicKeyComponents { n, e }
            .verify(&RSA_PKCS1_2048_8192_SHA256, signed.as_bytes(), &decode(signature))
            .is_ok();
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        let is_in_date = claims["exp"].as_f64().is_some_and(|end| now < end)
            && claims["nbf"].as_f64().is_none_or(|start| start <= now);
        Ok((is_genuine && is_in_date && claims["iss"] == self.url).then_some(claims))
    }

    /// Null if the issuer has none of this id.
    async fn key(&self, id: &Value) -> Result<Value, Unavailable> {
        let find =
            |set: &Value| set["keys"].as_array()?.iter().find(|key| key["kid"] == *id).cloned();
        let (set, read) = &mut *self.keys.lock().await;
        if find(set).is_none() && read.is_none_or(|read| read.elapsed() > KEYS_KEPT) {
            *set = fetch(self.endpoint("jwks_uri").await?, None).await?;
            *read = Some(Instant::now());
        }
        Ok(find(set).unwrap_or_default())
    }

    async fn endpoint(&self, name: &str) -> Result<&str, Unavailable> {
        let read = || async {
            let url =
                format!("{}/.well-known/openid-configuration", self.url.trim_end_matches('/'));
            Some(fetch(&url, None).await?).filter(|it| it["issuer"] == self.url).ok_or(Unavailable)
        };
        self.metadata.get_or_try_init(read).await?[name].as_str().ok_or(Unavailable)
    }
}

/// The server speaks no TLS, so it asks nobody beyond this machine.
pub fn on_loopback(url: &str) -> Option<Uri> {
    let uri: Uri = url.parse().ok()?;
    let is_local = matches!(uri.host()?, "127.0.0.1" | "localhost" | "[::1]");
    (is_local && uri.scheme_str()? == "http").then_some(uri)
}

/// Gets a JSON document or, with a form, posts that for one.
async fn fetch(url: &str, form: Option<String>) -> Result<Value, Unavailable> {
    let exchange = async {
        let uri = on_loopback(url)?;
        let address = format!("{}:{}", uri.host()?, uri.port_u16().unwrap_or(80));
        let socket = TokioIo::new(TcpStream::connect(&address).await.ok()?);
        let (mut sender, connection) = hyper::client::conn::http1::handshake(socket).await.ok()?;
        tokio::spawn(connection);
        let request = Request::builder()
            .method(if form.is_some() { Method::POST } else { Method::GET })
            .uri(uri.path_and_query()?.as_str())
            .header(HOST, address)
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(form.unwrap_or_default());
        let (head, body) = sender.send_request(request.ok()?).await.ok()?.into_parts();
        let body = Limited::new(body, MAX_DOCUMENT_BYTES).collect().await.ok()?.to_bytes();
        serde_json::from_slice(&body).ok().filter(|_| head.status.is_success())
    };
    timeout(FETCH_TIMEOUT, exchange).await.ok().flatten().ok_or(Unavailable)
}

/// Empty if it is not base64url.
fn decode(text: &str) -> Vec<u8> {
    URL_SAFE_NO_PAD.decode(text).unwrap_or_default()
}

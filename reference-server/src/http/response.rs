//! HTTP responses.

use std::convert::Infallible;

use http_body_util::combinators::BoxBody;
use http_body_util::{Either, Full};
use hyper::StatusCode;
use hyper::body::{Body, Bytes};
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderName, HeaderValue};

use crate::connection::{Address, STANDALONE, write_reply};
use crate::error::{self, RpcError};
use crate::json::Json;
use crate::revision::Revision;

pub const JSON: &str = "application/json";
pub const EVENT_STREAM: &str = "text/event-stream";

pub type Response = hyper::Response<Either<Full<Bytes>, BoxBody<Bytes, Infallible>>>;

/// A request that is turned away before the protocol sees it.
pub struct Rejection(pub Box<Response>);

impl Rejection {
    pub fn new(status: StatusCode, message: &'static str) -> Self {
        Self::of(status, None, RpcError::invalid_request(message))
    }

    pub fn of(status: StatusCode, id: Option<Json>, error: RpcError) -> Self {
        let id = id.map_or("", Json::raw);
        let to = Address { id, stream: STANDALONE, revision: Revision::MODERN };
        let mut body = String::new();
        write_reply(&mut body, to, &Err(error));
        Self(Box::new(json(status, body)))
    }

    pub fn with_header(self, name: HeaderName, value: &str) -> Self {
        Self(Box::new(with_header(*self.0, name, value)))
    }
}

pub fn empty(status: StatusCode) -> Response {
    let mut response = Response::new(Either::Left(Full::default()));
    *response.status_mut() = status;
    response
}

pub fn json(status: StatusCode, body: String) -> Response {
    let mut response = empty(status).map(|_| Either::Left(body.into()));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(JSON));
    response
}

pub fn events(
    body: impl Body<Data = Bytes, Error = Infallible> + Send + Sync + 'static,
) -> Response {
    let mut response = Response::new(Either::Right(BoxBody::new(body)));
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(EVENT_STREAM));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    response
}

pub fn with_header(mut response: Response, name: HeaderName, value: &str) -> Response {
    response.headers_mut().extend(HeaderValue::from_str(value).map(|value| (name, value)));
    response
}

/// The status of a response that holds one JSON-RPC reply.
pub fn status(error_code: Option<i32>, revision: Revision) -> StatusCode {
    match error_code {
        Some(error::PARSE_ERROR | error::INVALID_REQUEST | error::MISSING_CAPABILITY) => {
            StatusCode::BAD_REQUEST
        }
        // To a legacy client, 404 would mean that its session is gone.
        Some(error::METHOD_NOT_FOUND) if revision.is_modern() => StatusCode::NOT_FOUND,
        _ => StatusCode::OK,
    }
}

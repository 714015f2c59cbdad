//! Responses that put a request off, and say nothing of what it carried.

use std::time::{Duration, SystemTime};

use hyper::header::{DATE, RETRY_AFTER};

use super::Head;
use crate::spec::json_size::bounded_value;

impl Head {
    /// Whether this comes from a rate limiter, or from a server that has no room just now.
    pub(crate) fn is_busy(&self, body: &[u8]) -> bool {
        // Some servers give their own errors a status to match, as when a tool's backend is down.
        let is_reply = || {
            let message = bounded_value(body);
            !message["id"].is_null() && message["error"]["code"].is_i64()
        };
        match self.status {
            429 => true,
            503 => self.headers.contains_key(RETRY_AFTER) || !is_reply(),
            _ => false,
        }
    }

    /// The wait that `Retry-After` asks for, in seconds or up to a date.
    pub(crate) fn retry_after(&self) -> Option<Duration> {
        let value = self.header(RETRY_AFTER)?.trim();
        if let Ok(seconds) = value.parse() {
            return Duration::try_from_secs_f64(seconds).ok();
        }
        // The date is by the server's clock, which may differ from ours.
        let now = self.header(DATE).and_then(|date| httpdate::parse_http_date(date).ok());
        let then = httpdate::parse_http_date(value).ok()?;
        Some(then.duration_since(now.unwrap_or_else(SystemTime::now)).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn head(status: u16, headers: &[(&str, &str)]) -> Head {
        let field = |(name, value): &(&str, &str)| (name.parse().unwrap(), value.parse().unwrap());
        Head { status, headers: headers.iter().map(field).collect() }
    }

    #[test]
    fn reads_both_forms_of_the_wait() {
        for (value, seconds) in [
            ("7", Some(7)),
            ("Tue, 01 Jan 2030 00:01:00 GMT", Some(30)),
            ("Tue, 01 Jan 2030 00:00:00 GMT", Some(0)),
            ("-1", None),
            ("NaN", None),
            ("1e999", None),
            ("soon", None),
        ] {
            let headers = [("retry-after", value), ("date", "Tue, 01 Jan 2030 00:00:30 GMT")];
            assert_eq!(head(429, &headers).retry_after(), seconds.map(Duration::from_secs));
        }
    }

    #[test]
    fn a_503_with_the_servers_own_error_is_a_reply() {
        let error = br#"{"jsonrpc":"2.0","id":1,"error":{"code":-32603,"message":"down"}}"#;
        assert!(!head(503, &[]).is_busy(error));
        assert!(head(503, &[("retry-after", "1")]).is_busy(error));
        assert!(head(503, &[]).is_busy(b"<html>") && head(429, &[]).is_busy(error));
    }
}

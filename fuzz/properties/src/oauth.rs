//! No challenge or metadata leads a request, or a token, to another origin than the one that is meant.
//! The input is a `WWW-Authenticate` value on its first line, and then a metadata document.

use mcp_assay::internals::readers::{challenge_parameter, covers, issuers, metadata_paths};
use serde_json::Value;
use url::Url;

const ORIGIN: &str = "https://mcp.invalid";

pub fn check(input: &[u8]) {
    let server = Url::parse(&format!("{ORIGIN}/team/mcp")).expect("a URL");
    let mut parts = input.splitn(2, |byte| *byte == b'\n');
    let challenge = String::from_utf8_lossy(parts.next().unwrap_or_default());
    let document = parts.next().unwrap_or_default();

    for path in metadata_paths(&challenge, &server) {
        let asked = Url::parse(&format!("{ORIGIN}{path}")).map(|url| url.origin());
        assert!(path.starts_with('/') && asked == Ok(server.origin()), "{path}");
    }
    // What is quoted in one parameter is never taken for another.
    let quoted = challenge.replace('\\', r"\\").replace('"', "\\\"");
    let wrapped = format!(r#"Bearer error_description="{quoted}", scope="read""#);
    assert_eq!(challenge_parameter(&wrapped, "scope"), Some("read"));
    assert_eq!(challenge_parameter(&wrapped, "resource_metadata"), None);

    if covers(document, &server) {
        let read: Value = serde_json::from_str(&String::from_utf8_lossy(document)).expect("JSON");
        let resource = read["resource"].as_str().and_then(|it| Url::parse(it).ok()).expect("a URL");
        assert_eq!(resource.origin(), server.origin());
        let path = resource.path().trim_end_matches('/');
        assert!(
            resource.scheme() == "https" && ["", "/team", "/team/mcp"].contains(&path),
            "{resource}"
        );
    }
    for (issuer, places) in issuers(document) {
        for place in places {
            assert_eq!(place.origin(), issuer.origin(), "{issuer}");
            assert!(place.path().contains("/.well-known/") && place.query().is_none(), "{place}");
        }
    }
}

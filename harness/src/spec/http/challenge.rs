//! What a 401 tells a client about getting a token.

use std::sync::LazyLock;

use regex::Regex;
use url::{Position, Url};

pub(crate) const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

/// The value of a parameter of `WWW-Authenticate`, quoted or not. This reads more than the grammar
/// allows, such as a URL without quotes, since clients follow those and so must the harness.
pub(crate) fn challenge_parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    static PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"([^\s,="]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))"#)
            .expect("a valid pattern")
    });
    let found = PARAMETER.captures_iter(challenge).find(|it| it[1].eq_ignore_ascii_case(name))?;
    found.get(2).or(found.get(3)).map(|value| value.as_str())
}

/// The path and query of a link from the server at `base`, unless it leads to another origin.
pub(crate) fn same_origin_path(base: &Url, link: &str) -> Option<String> {
    // A `blob:` URL has the origin of the URL inside it, and that URL for its path.
    let is_own = |url: &Url| url.scheme() == base.scheme() && url.origin() == base.origin();
    let url = base.join(link).ok().filter(is_own)?;
    Some(url[Position::BeforePath..Position::AfterQuery].to_owned())
}

/// The paths at which a client looks for the protected-resource metadata, in order. There are none
/// if the challenge points to another origin.
pub(crate) fn metadata_paths(challenge: Option<&str>, url: &Url) -> Vec<String> {
    match challenge.and_then(|challenge| challenge_parameter(challenge, "resource_metadata")) {
        Some(link) => same_origin_path(url, link).into_iter().collect(),
        None => {
            let own = format!("{METADATA_PATH}{}", url.path().trim_end_matches('/'));
            let mut paths = vec![own, METADATA_PATH.to_owned()];
            paths.dedup();
            paths
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_parameters_but_not_the_text_inside_others() {
        let challenge = r#"Bearer error_description="no scope=x", realm=a, Scope = "b c""#;
        assert_eq!(challenge_parameter(challenge, "scope"), Some("b c"));
        assert_eq!(challenge_parameter(challenge, "realm"), Some("a"));
        assert_eq!(challenge_parameter(challenge, "error"), None);
        let loose = r#"Negotiate a==, Bearer realm="\" scope=x" scope=files:read"#;
        assert_eq!(challenge_parameter(loose, "scope"), Some("files:read"));
    }
}

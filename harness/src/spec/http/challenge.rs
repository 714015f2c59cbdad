//! What a 401 tells a client about getting a token.

use crate::connect::endpoint::Endpoint;

pub(crate) const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

/// The value of a parameter of `WWW-Authenticate`, quoted or not.
pub(crate) fn challenge_parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let mut rest = challenge;
    while let Some((before, after)) = rest.split_once('=') {
        let after = after.trim_start();
        let (value, next) = match after.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => after.split_once([',', ' ']).unwrap_or((after, "")),
        };
        if before.trim_end().rsplit([',', ' ']).next()?.eq_ignore_ascii_case(name) {
            return Some(value);
        }
        rest = next;
    }
    None
}

/// The paths at which a client looks for the protected-resource metadata, in order. There are none
/// if the challenge points to another origin.
pub(crate) fn metadata_paths(challenge: Option<&str>, endpoint: &Endpoint) -> Vec<String> {
    match challenge.and_then(|challenge| challenge_parameter(challenge, "resource_metadata")) {
        Some(link) => endpoint.path_of(link).into_iter().collect(),
        None => {
            let own = format!("{METADATA_PATH}{}", endpoint.url.path().trim_end_matches('/'));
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
    }
}

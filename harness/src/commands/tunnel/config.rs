//! The YAML file that `tunnel-client --config` reads.

use url::{Host, Url};

pub(crate) struct Config<'a> {
    pub(crate) tunnel_id: &'a str,
    pub(crate) url: &'a str,
    pub(crate) api_key: &'a str,
    /// The whole value of the `Authorization` header for the MCP server.
    pub(crate) authorization: Option<&'a str>,
    pub(crate) health_url_file: Option<&'a str>,
    pub(crate) log_file: Option<&'a str>,
}

impl Config<'_> {
    /// No message repeats a value: a refused one may be a secret.
    pub(crate) fn render(&self) -> Result<String, String> {
        check_id(self.tunnel_id)?;
        let url = checked_url(self.url)?;
        check_reference("the API key", self.api_key)?;
        self.authorization.map(|value| check_reference("the authorization", value)).transpose()?;

        let mut yaml = String::from("config_version: 1\n");
        let mut put = |key: &str, value: Option<&str>| {
            yaml.extend(value.map(|value| format!("{key}: {}\n", quote(value))));
        };
        put("control_plane:\n  tunnel_id", Some(self.tunnel_id));
        put("  api_key", Some(self.api_key));
        put("mcp:\n  server_urls:\n    - channel", Some("main"));
        put("      url", Some(url.as_str()));
        put("  extra_headers:\n    Authorization", self.authorization);
        put("health:\n  listen_addr", Some("127.0.0.1:0"));
        put("  url_file", self.health_url_file);
        put("admin_ui:\n  open_browser: false\nlog:\n  format", Some("json"));
        put("  file", self.log_file);
        Ok(yaml)
    }
}

fn check_id(id: &str) -> Result<(), String> {
    let is_body = |body: &str| {
        body.len() == 32 && body.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
    };
    match id.strip_prefix("tunnel_") {
        Some(body) if is_body(body) => Ok(()),
        _ => Err("a tunnel id is `tunnel_` and then 32 of a-z and 0-9".into()),
    }
}

fn checked_url(url: &str) -> Result<Url, String> {
    let url = Url::parse(url).map_err(|error| format!("the server's URL is invalid: {error}"))?;
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    let fault = if url.scheme() != "http" {
        "must begin with http://"
    } else if !url.username().is_empty() || url.password().is_some() {
        "must not hold credentials; use --authorization"
    } else if url.query().is_some() || url.fragment().is_some() {
        "must have no query or fragment"
    } else if !is_loopback {
        "must be on loopback: localhost, 127.0.0.1 or [::1]"
    } else if url.port() == Some(0) {
        "must have a port from 1 to 65535, or none"
    } else {
        return Ok(url);
    };
    Err(format!("the server's URL {fault}"))
}

fn check_reference(what: &str, value: &str) -> Result<(), String> {
    let is_variable = |name: &str| {
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    match value.split_once(':') {
        Some(("env", name)) if is_variable(name) => Ok(()),
        Some(("file", path)) if !path.is_empty() => Ok(()),
        _ => Err(format!("{what} must be a reference, env:NAME or file:PATH, not the secret")),
    }
}

/// A double-quoted YAML scalar. JSON quoting would leave in characters that YAML reads as line
/// breaks or forbids.
fn quote(value: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\0'..' '
        | '\x7f'..='\u{9f}'
        | '\u{2028}'
        | '\u{2029}'
        | '\u{feff}'
        | '\u{fffe}'
        | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.into(),
    };
    format!("\"{}\"", value.chars().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    const VALID: Config = Config {
        tunnel_id: "tunnel_0123456789abcdefghijklmnopqrstuv",
        url: "http://127.0.0.1:8080/mcp",
        api_key: "env:KEY",
        authorization: None,
        health_url_file: None,
        log_file: None,
    };

    #[test]
    fn only_plain_loopback_urls_pass() {
        for url in ["http://localhost/mcp", "http://[::1]:81/", "http://127.0.0.2:1/", VALID.url] {
            assert!(Config { url, ..VALID }.render().unwrap().contains(&format!("url: \"{url}\"")));
        }
        for (url, cause) in [
            ("https://localhost/", "http://"),
            ("localhost:80", "http://"),
            ("http://localhost.a.invalid/", "loopback"),
            ("http://127.0.0.1.a.invalid/", "loopback"),
            ("http://0.0.0.0/", "loopback"),
            ("http://me:hunter2@localhost/", "credentials"),
            ("http://localhost/?", "query"),
            ("http://localhost/#hunter2", "fragment"),
            ("http://localhost:99999/", "port"),
            ("http://localhost:0/", "port"),
        ] {
            let message = Config { url, ..VALID }.render().unwrap_err();
            assert!(message.contains(cause) && !message.contains("hunter2"), "{url}: {message}");
        }
    }

    #[test]
    fn ids_and_secrets_are_checked() {
        let id = VALID.tunnel_id;
        for tunnel_id in [&id[..38], &id[7..], &format!("{id}\n"), &id.replace('a', "A")] {
            assert!(Config { tunnel_id, ..VALID }.render().unwrap_err().contains("tunnel id"));
        }
        for secret in ["hunter2", "Bearer hunter2", "env:", "env:sk-hunter2", "file:"] {
            for config in [
                Config { api_key: secret, ..VALID },
                Config { authorization: Some(secret), ..VALID },
            ] {
                let message = config.render().unwrap_err();
                assert!(message.contains("reference") && !message.contains("hunter2"));
            }
        }
    }

    #[test]
    fn a_value_stays_a_value() {
        let log_file = Some("C:\\é \"a\"\nmcp: #\u{85}\u{2028}");
        let yaml = Config { log_file, ..VALID }.render().unwrap();
        let expected = r#"  file: "C:\\é \"a\"\u000amcp: #\u0085\u2028""#;
        assert_eq!(yaml.lines().last(), Some(expected));
    }
}

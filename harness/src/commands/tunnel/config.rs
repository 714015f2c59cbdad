//! The YAML file that `tunnel-client --config` reads.

use url::Url;

use crate::commands::yaml::quote;
use crate::connect::endpoint::is_loopback;

#[derive(clap::Args, Default)]
pub(crate) struct Config {
    /// The tunnel's id: `tunnel_` and then 32 of a-z and 0-9
    #[arg(long, value_name = "ID")]
    tunnel_id: String,
    /// The MCP server, at a loopback http:// URL
    #[arg(long)]
    url: String,
    /// Where the client finds its key: env:NAME or file:PATH
    #[arg(long, value_name = "REFERENCE", default_value = "env:CONTROL_PLANE_API_KEY")]
    api_key: String,
    /// Where the client finds the whole Authorization header for the server: env:NAME or file:PATH
    #[arg(long, value_name = "REFERENCE")]
    authorization: Option<String>,
    /// Where the client writes the URL of its health endpoint
    #[arg(long, value_name = "PATH")]
    health_url_file: Option<String>,
    /// Where the client writes its log
    #[arg(long, value_name = "PATH")]
    log_file: Option<String>,
}

impl Config {
    /// No message repeats a value: a refused one may be a secret.
    pub(crate) fn render(&self) -> Result<String, String> {
        check_id(&self.tunnel_id)?;
        let url = checked_url(&self.url)?;
        check_reference("the API key", &self.api_key)?;
        self.authorization.iter().try_for_each(|it| check_reference("the authorization", it))?;

        let mut yaml = String::from("config_version: 1\n");
        let mut put = |key: &str, value: Option<&str>| {
            yaml.extend(value.map(|value| format!("{key}: {}\n", quote(value))));
        };
        put("control_plane:\n  tunnel_id", Some(&self.tunnel_id));
        put("  api_key", Some(&self.api_key));
        put("mcp:\n  server_urls:\n    - channel", Some("main"));
        put("      url", Some(url.as_str()));
        put("  extra_headers:\n    Authorization", self.authorization.as_deref());
        put("health:\n  listen_addr", Some("127.0.0.1:0"));
        put("  url_file", self.health_url_file.as_deref());
        put("admin_ui:\n  open_browser: false\nlog:\n  format", Some("json"));
        put("  file", self.log_file.as_deref());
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
    let fault = if url.scheme() != "http" {
        "must begin with http://"
    } else if !url.username().is_empty() || url.password().is_some() {
        "must not hold credentials; use --authorization"
    } else if url.query().is_some() || url.fragment().is_some() {
        "must have no query or fragment"
    } else if !is_loopback(&url) {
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

#[cfg(test)]
mod tests {
    use super::*;

    const ID: &str = "tunnel_0123456789abcdefghijklmnopqrstuv";

    fn valid() -> Config {
        Config {
            tunnel_id: ID.into(),
            url: "http://127.0.0.1:8080/mcp".into(),
            api_key: "env:KEY".into(),
            ..Config::default()
        }
    }

    #[test]
    fn only_plain_loopback_urls_pass() {
        for url in ["http://localhost/mcp", "http://[::1]:81/", "http://127.0.0.2:1/", &valid().url]
        {
            let yaml = Config { url: url.into(), ..valid() }.render().unwrap();
            assert!(yaml.contains(&format!("url: \"{url}\"")));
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
            let message = Config { url: url.into(), ..valid() }.render().unwrap_err();
            assert!(message.contains(cause) && !message.contains("hunter2"), "{url}: {message}");
        }
    }

    #[test]
    fn ids_and_secrets_are_checked() {
        for tunnel_id in [ID[..38].into(), ID[7..].into(), format!("{ID}\n"), ID.replace('a', "A")]
        {
            assert!(Config { tunnel_id, ..valid() }.render().unwrap_err().contains("tunnel id"));
        }
        for secret in ["hunter2", "Bearer hunter2", "env:", "env:sk-hunter2", "file:"] {
            for config in [
                Config { api_key: secret.into(), ..valid() },
                Config { authorization: Some(secret.into()), ..valid() },
            ] {
                let message = config.render().unwrap_err();
                assert!(message.contains("reference") && !message.contains("hunter2"));
            }
        }
    }

    #[test]
    fn a_value_stays_a_value() {
        let log_file = Some("C:\\é \"a\"\nmcp: #\u{85}\u{2028}".into());
        let yaml = Config { log_file, ..valid() }.render().unwrap();
        let expected = r#"  file: "C:\\é \"a\"\u000amcp: #\u0085\u2028""#;
        assert_eq!(yaml.lines().last(), Some(expected));
    }
}

//! `assay.toml`: what flags cannot say.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::user_set_up::UserSetUp;
use crate::connect::allowance::Allowance;
use crate::connect::endpoint::{Access, Login};
use crate::connect::oauth::TokenCommand;
use crate::connect::target::Target;
use crate::connect::workspace::UserSamples;
use crate::judge::{Declarations, StateConfig, ToolConfig};
use crate::text;
use crate::text::RunError;

pub(crate) const FILE_NAME: &str = "assay.toml";
const FORMAT: i64 = 1;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    #[serde(rename = "format")]
    _format: i64,
    server: Option<ServerConfig>,
    workspace_from: Option<PathBuf>,
    setup: Option<PathBuf>,
    /// The transcript that `setup` names.
    #[serde(skip)]
    pub set_up: Option<Arc<UserSetUp>>,
    /// `false` loads none into the server.
    pub agent: Option<bool>,
    pub sandbox: SandboxConfig,
    pub state: StateConfig,
    pub tools: BTreeMap<String, ToolConfig>,
    /// The file this was read from, if any.
    #[serde(skip)]
    pub path: Option<PathBuf>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ServerConfig {
    command: Vec<String>,
    cwd: Option<PathBuf>,
    env: BTreeMap<String, String>,
    url: Option<String>,
    headers: BTreeMap<String, String>,
    token_env: Option<String>,
    token_command: Option<String>,
    client_id: Option<String>,
    client_secret_env: Option<String>,
    client_key_env: Option<String>,
    second_headers: BTreeMap<String, String>,
    second_token_env: Option<String>,
    second_token_command: Option<String>,
    second_client_id: Option<String>,
    second_client_secret_env: Option<String>,
    second_client_key_env: Option<String>,
    scopes: Vec<String>,
    auth_server: Option<String>,
    ca: Option<PathBuf>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SandboxConfig {
    pub enabled: bool,
    allow: Vec<String>,
    /// What `allow` means, with folders counted from that of the file.
    #[serde(skip)]
    pub allowances: Vec<Allowance>,
}

impl Default for SandboxConfig {
    fn default() -> Self {
        Self { enabled: true, allow: Vec::new(), allowances: Vec::new() }
    }
}

/// Whether `path` is the file that is read without being named.
pub(crate) fn is_default(path: &Path) -> bool {
    path == Path::new(FILE_NAME)
}

impl Config {
    /// Reads `path`, or else `assay.toml` in the current folder if there is one.
    pub(crate) fn load(path: Option<&Path>) -> Result<Self, RunError> {
        let path = match path {
            Some(path) => path,
            None if Path::new(FILE_NAME).exists() => Path::new(FILE_NAME),
            None => return Ok(Self::default()),
        };
        let mut config: Self = parse_versioned(&text::read_typed(path)?, FORMAT)
            .map_err(|cause| RunError::at_line(path, cause))?;
        let folder = path.parent().unwrap_or(Path::new(""));
        if let Some(name) = &config.setup {
            if name.as_os_str().is_empty() {
                return Err(RunError::at(
                    path,
                    "`setup` is empty; name a transcript or leave it out",
                ));
            }
            config.set_up = Some(Arc::new(UserSetUp::load(&folder.join(name))?));
        }
        for text in &config.sandbox.allow {
            let read = Allowance::read(text, folder);
            config.sandbox.allowances.push(read.map_err(|cause| RunError::at(path, cause))?);
        }
        Ok(Self { path: Some(path.to_owned()), ..config })
    }

    pub(crate) fn declarations(&self) -> Declarations {
        Declarations { state: self.state.clone(), tools: self.tools.clone() }
    }

    /// The samples in the folder that is `given`, or else in the one that the file names.
    pub(crate) fn samples(&self, given: Option<&Path>) -> Result<Arc<UserSamples>, RunError> {
        let base = self.path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        let named = self.workspace_from.as_ref().map(|folder| base.join(folder));
        let samples = given.or(named.as_deref()).map(UserSamples::load).transpose()?;
        Ok(Arc::new(samples.unwrap_or_default()))
    }

    /// The server that the file names. It runs in the file's folder, or in `cwd` from there.
    pub(crate) fn target(&self) -> Option<Target> {
        let server = self.server.clone()?;
        let folder = self.path.as_deref().and_then(Path::parent);
        let cwd = folder.filter(|folder| !folder.as_os_str().is_empty()).map(Path::to_owned);
        let command = |line| TokenCommand { line, folder: cwd.clone() };
        Some(Target {
            access: Access {
                url: server.url,
                first: Login {
                    headers: server.headers.into_iter().collect(),
                    token_env: server.token_env,
                    token_command: server.token_command.map(command),
                    client_id: server.client_id,
                    client_secret_env: server.client_secret_env,
                    client_key_env: server.client_key_env,
                },
                second: Login {
                    headers: server.second_headers.into_iter().collect(),
                    token_env: server.second_token_env,
                    token_command: server.second_token_command.map(command),
                    client_id: server.second_client_id,
                    client_secret_env: server.second_client_secret_env,
                    client_key_env: server.second_client_key_env,
                },
                scopes: server.scopes,
                auth_server: server.auth_server,
                ca: server.ca.map(|ca| folder.unwrap_or(Path::new("")).join(ca)),
                ..Access::default()
            },
            command: server.command,
            env: server.env.into_iter().collect(),
            cwd: server.cwd.map(|own| folder.unwrap_or(Path::new("")).join(own)).or(cwd),
            ..Target::default()
        })
    }
}

/// Like [`parse`], for a file with a `format` of at most `readable`.
pub(crate) fn parse_versioned<T: DeserializeOwned>(
    source: &str,
    readable: i64,
) -> Result<T, (usize, String)> {
    #[derive(Deserialize)]
    struct Versioned {
        format: Option<toml::Spanned<i64>>,
    }

    // The version is read first, since a later format may have keys that this one rejects.
    match parse::<Versioned>(source)?.format {
        Some(format) if !(1..=readable).contains(format.get_ref()) => Err((
            line_at(source, format.span().start),
            format!(
                "format {format} is unknown to this release, which reads up to format {readable}"
            ),
        )),
        _ => parse(source),
    }
}

/// Errors carry a line number and never the line itself, which may hold a secret.
pub(crate) fn parse<T: DeserializeOwned>(source: &str) -> Result<T, (usize, String)> {
    toml::from_str(source).map_err(|error| {
        // The message for a wrong type quotes the value, which may be a secret.
        let message = error.message();
        let wrong_type =
            message.rsplit_once(", expected ").filter(|_| message.starts_with("invalid type"));
        let start = error.span().map_or(0, |span| span.start);
        let cause = match wrong_type {
            Some((_, "i64")) => "expected a whole number, without quotes".to_owned(),
            Some((_, what)) => format!("expected {what}"),
            None => message.to_owned(),
        };
        let line = line_at(source, start);
        match source.lines().nth(line - 1).and_then(lookalike) {
            Some(what) if source.parse::<toml::Table>().is_err() => {
                (line, format!("{cause}; this line has {what}"))
            }
            _ => (line, cause),
        }
    })
}

/// What copying from a web page leaves in a line, and the eye does not see.
fn lookalike(line: &str) -> Option<String> {
    line.chars().find_map(|it| match it {
        '“' | '”' | '‘' | '’' => {
            Some("a curly quote, where TOML needs a straight one".to_owned())
        }
        _ if !it.is_ascii() && (it.is_whitespace() || text::is_unprintable(it)) => {
            Some(format!("the invisible character U+{:04X}", u32::from(it)))
        }
        _ => None,
    })
}

fn line_at(source: &str, offset: usize) -> usize {
    source.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::judge::Binding;

    #[test]
    fn reads_tools() {
        let source = "format = 1\r\n[tools.add]\r\nallow = true\r\nexamples = [{ a = 1 }]\r\n";
        let tool = &parse_versioned::<Config>(source, FORMAT).unwrap().tools["add"];
        assert_eq!((tool.allow, &tool.examples[0]["a"]), (Some(true), &1.into()));
    }

    #[test]
    fn reads_every_key_of_format_1() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1");
        let config = Config::load(Some(&folder.join(FILE_NAME))).unwrap();
        let Target { command, env, access, .. } = config.target().unwrap();
        let pair = |name: &str, value: &str| vec![(name.to_owned(), value.to_owned())];
        assert_eq!(command, ["node", "server.js", "{workspace}"]);
        assert_eq!(env, pair("LOG_LEVEL", "warn"));
        assert_eq!(access.url.as_deref(), Some("https://127.0.0.1:{port}/mcp"));
        assert_eq!(access.ca, Some(folder.join("ca.pem")));
        for (login, team, token) in
            [(access.first, "first", "FIRST_TOKEN"), (access.second, "second", "SECOND_TOKEN")]
        {
            assert_eq!(
                (login.headers, login.token_env),
                (pair("X-Team", team), Some(token.into()))
            );
        }

        let config = config.declarations();
        assert_eq!(config.state.lifetime, Some(Duration::from_secs(5)));
        assert_eq!(config.state.bound_to, [Binding::Thread, Binding::Call, Binding::Process]);
        let (name, tool) = (Some("create_note"), &config.tools["create_note"]);
        assert!(config.is_single_use(None) && !config.is_single_use(name));
        assert!(config.needs_consent(name));
        assert_eq!((tool.allow, config.tools["erase"].allow), (Some(true), Some(false)));
        assert_eq!(tool.examples[0]["path"], "{workspace}/plan.md");
        assert_eq!(tool.answers["confirm"], true);
        assert_eq!((&tool.paths, &tool.root), (&Some(vec!["path".into()]), &Some("folder".into())));
    }

    #[test]
    fn reads_what_is_declared_of_state() {
        let source =
            "[state]\nlifetime = '1m 30s'\nsingle_use = true\n[tools.a]\nsingle_use = false";
        let config = parse_versioned::<Config>(source, FORMAT).unwrap().declarations();
        assert_eq!(config.state.lifetime, Some(Duration::from_secs(90)));
        assert!(config.is_single_use(Some("b")) && !config.is_single_use(Some("a")));
        let (line, cause) =
            parse_versioned::<Config>("[state]\nlifetime = 30", FORMAT).unwrap_err();
        assert!(line == 2 && cause.contains("30s"), "{cause}");
    }

    #[test]
    fn says_what_is_wrong_with_a_quoted_number() {
        let (_, cause) = parse_versioned::<Config>("format = '1'", FORMAT).unwrap_err();
        assert_eq!(cause, "expected a whole number, without quotes");
    }

    #[test]
    fn names_a_character_that_only_looks_right() {
        let cause = |source| parse_versioned::<Config>(source, FORMAT).unwrap_err().1;
        assert!(cause("format\u{a0}= 1").ends_with("the invisible character U+00A0"));
        assert!(cause("setup = “a”").contains("a curly quote"));
        assert_eq!(cause("agent = 'it’s'"), "expected a boolean");
    }

    #[test]
    fn names_the_line_of_a_misspelt_key() {
        let (line, cause) =
            parse_versioned::<Config>("[tools.add]\n\nalow = true\n", FORMAT).unwrap_err();
        assert_eq!(line, 3);
        assert!(cause.contains("alow"), "{cause}");
    }

    #[test]
    fn refuses_a_later_format_by_its_number() {
        let (_, cause) = parse_versioned::<Config>("format = 2\nnovel = 1\n", FORMAT).unwrap_err();
        assert!(cause.contains("format 2"), "{cause}");
    }
}

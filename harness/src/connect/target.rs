//! The server under test, and how to reach it.

use std::path::PathBuf;
use std::sync::Arc;

use crate::connect::agent::Agent;
use crate::connect::confinement::Confinement;
use crate::connect::endpoint::{self, Access, Endpoint};
use crate::connect::issuer::TestIssuer;
use crate::connect::pace::Pace;
use crate::connect::state::RunState;
use crate::connect::workspace::{UserSamples, Workspace};
use crate::hosts::tool_filter::ToolFilter;
use crate::spec::TransportKind;
use crate::text::RunError;
use crate::text::placeholder::{ISSUER, WORKSPACE};
use crate::text::secrets::{Given, Secrets, project_settings};

#[derive(Clone, Debug, Default)]
pub(crate) struct Target {
    /// The program and its arguments, with `{workspace}` still in them.
    pub command: Vec<String>,
    /// Variables set on top of the harness's own environment.
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
    /// What is copied into each workspace.
    pub samples: Arc<UserSamples>,
    /// Whether the server logs straight to the harness's stderr.
    pub shares_stderr: bool,
    pub access: Access,
    /// What [`Self::resolved`] made of `access`, if that has a URL.
    pub endpoint: Option<Arc<Endpoint>>,
    pub state: Arc<RunState>,
    /// Variables of the harness's own environment that the server does not inherit.
    pub withheld: Vec<std::ffi::OsString>,
    /// What a host's configuration calls the server, and what it tells Codex about it.
    pub name: Option<String>,
    pub codex: crate::hosts::codex::settings::Settings,
    /// The tools that such a configuration switches off, which are never called.
    pub tool_filters: Vec<ToolFilter>,
    /// The variables that such a configuration put into the command or the URL.
    pub substituted: Vec<(String, String)>,
    /// What [`Self::resolved`] found in all of the above and in the environment.
    pub secrets: Secrets,
    /// The shell words that name this target again, for the command that replays a finding.
    pub shell_words: Vec<String>,
    pub pace: Arc<Pace>,
    /// The proven walls behind which each of its processes starts. Without them they are open.
    pub confinement: Option<Arc<Confinement>>,
    /// What each of its processes is given to load, in a command that uses an agent.
    pub agent: Option<Arc<Agent>>,
    /// Whether the user has said that it must get none.
    pub refuses_agent: bool,
}

impl Target {
    pub(crate) fn from_command(command: Vec<String>) -> Self {
        let quoted = command.iter().map(|word| crate::text::shell_word(word));
        let shell_words = ["--".to_owned()].into_iter().chain(quoted).collect();
        Self { command, shell_words, ..Self::default() }
    }

    pub(crate) fn transport(&self) -> TransportKind {
        if self.endpoint.is_some() { TransportKind::Http } else { TransportKind::Stdio }
    }

    /// Checks the URL, and reads the tokens and certificates that go with it.
    pub(crate) fn resolved(mut self) -> Result<Self, RunError> {
        // First, since an error may quote them.
        let secrets = Secrets::learn(self.given());
        let wants_issuer = self.starts_server() && self.values().any(|it| it.contains(ISSUER));
        self.access.wants_issuer = wants_issuer;
        let endpoint = Endpoint::new(&self.access, self.starts_server())?.map(Arc::new);
        if endpoint.is_some() && !self.starts_server() && !self.env.is_empty() {
            return Err(RunError::Usage(
                "variables need a command, since a running server has its own",
            ));
        }
        Ok(Self { endpoint, secrets, state: Arc::default(), ..self })
    }

    /// The same server behind these walls, with nothing started and nothing learnt at its URL.
    pub(crate) fn afresh(&self, confinement: Option<Arc<Confinement>>) -> Self {
        Self { confinement, state: Arc::default(), ..self.clone() }
    }

    /// The agent that its next process gets.
    pub(crate) fn active_agent(&self) -> Option<&Agent> {
        self.agent.as_deref().filter(|agent| agent.is_on())
    }

    fn given(&self) -> Given {
        let project =
            self.starts_server().then(|| project_settings(&self.command, self.cwd.as_deref()));
        let variables = self.env.iter().rev().chain(&self.substituted).cloned();
        Given {
            values: variables
                .chain(self.access.headers())
                .chain(project.into_iter().flatten())
                .collect(),
            tokens: self.access.tokens().map(|(name, token)| (name.to_owned(), token)).collect(),
            url: self.access.url.clone(),
            command: self.command.clone(),
            is_local: self.starts_server() || self.access.is_loopback(),
        }
    }

    /// Where placeholders may stand.
    fn values(&self) -> impl Iterator<Item = &String> {
        self.command.iter().chain(self.env.iter().map(|(_, value)| value))
    }

    /// What `{issuer}` has started.
    pub(crate) fn issuer(&self) -> Option<&TestIssuer> {
        self.endpoint.as_ref()?.issuer.as_ref()
    }

    /// Whether the harness runs the server, and so can restart it and give it a workspace.
    pub(crate) fn starts_server(&self) -> bool {
        !self.command.is_empty()
    }

    /// Stops the process that serves the URL, if the harness started one.
    pub(crate) fn stop_server(&self) {
        self.state.server.lock().iter().for_each(|server| server.stop());
    }

    /// Like [`Self::stop_server`], and the next one gets a fresh workspace.
    pub(crate) fn discard_server(&self) {
        self.state.server.lock().take().iter().for_each(|server| server.stop());
    }

    /// Whether the server runs on this machine.
    pub(crate) fn is_loopback(&self) -> bool {
        self.endpoint.as_ref().is_none_or(|at| endpoint::is_loopback(&at.url))
    }

    /// Whether a session can act as another principal, with [`Session::act_as`].
    ///
    /// [`Session::act_as`]: crate::session::Session::act_as
    pub(crate) fn has_second_credential(&self) -> bool {
        self.endpoint.as_ref().is_some_and(|endpoint| endpoint.second.is_some())
    }

    /// Why the server answers the first credential with this status, if that is known.
    pub(crate) fn refusal(&self, status: u64) -> Option<RunError> {
        let status = [401, 403].into_iter().find(|it| u64::from(*it) == status)?;
        let advice = self.endpoint.as_ref()?.first.advice(status)?;
        Some(RunError::SignIn(format!("the server refuses the credential; {advice}")))
    }

    /// Why no further session can be had, such as a rate limit or the death of a server at a URL.
    pub(crate) fn stop_reason(&self) -> Option<&str> {
        self.state.stop_reason()
    }

    /// Whether `{workspace}` is a whole value, which says that the server stays inside it.
    pub(crate) fn claims_workspace(&self) -> bool {
        self.values().any(|value| {
            value.rsplit('=').next().is_some_and(|it| it.trim_end_matches('/') == WORKSPACE)
        })
    }

    /// A workspace with what the server is to find there when it starts.
    pub(super) fn fresh_workspace(&self) -> Result<Arc<Workspace>, RunError> {
        let workspace = Workspace::fresh(&self.samples, self.takes_repository())?;
        for value in self.values() {
            workspace.provide(value.as_bytes());
        }
        Ok(workspace)
    }

    /// Whether the word that introduces `{workspace}` calls it a git repository. Any other server
    /// gets none, since it may expect a folder without a history.
    fn takes_repository(&self) -> bool {
        let pairs = self
            .command
            .windows(2)
            .map(|pair| pair[1].split_once('=').unwrap_or((&pair[0], &pair[1])));
        let variables = self.env.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        pairs.chain(variables).any(|(label, value)| {
            let name = label.rsplit(['/', '\\']).next().unwrap_or(label).to_ascii_lowercase();
            let mut words = name.split(|it: char| !it.is_ascii_alphabetic());
            value.trim_end_matches('/') == WORKSPACE
                && words.any(|word| ["git", "repo", "repository"].contains(&word))
        })
    }

    /// What fills in `{env NAME}` in a transcript.
    pub(crate) fn secrets(&self) -> Secrets {
        self.secrets.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_workspace_that_is_called_a_repository_becomes_one() {
        for (command, is_repository) in [
            ("server --repository {workspace}", true),
            ("server --repo-path={workspace}/", true),
            ("bin/git-server {workspace}", true),
            ("git/server {workspace}", false),
            ("server --report {workspace}", false),
            ("server --repo {workspace}/new", false),
        ] {
            let target = Target::from_command(command.split(' ').map(str::to_owned).collect());
            let workspace = target.fresh_workspace().unwrap();
            let head = PathBuf::from(workspace.path()).join(".git/HEAD");
            assert_eq!(head.exists(), is_repository, "{command}");
        }
    }

    #[test]
    fn only_a_server_on_this_machine_may_be_sent_the_environment() {
        for (url, is_local) in [("http://127.0.0.1:1/mcp", true), ("https://a.invalid/mcp", false)]
        {
            let mut target = Target::default();
            target.access.url = Some(url.to_owned());
            assert_eq!(target.given().is_local, is_local);
        }
    }
}

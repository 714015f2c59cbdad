//! Tells from its command that a server runs somewhere else, where no wall of ours reaches it.

use std::path::Path;

/// Programs whose job is to run a command in another place, or to pass a connection on.
#[rustfmt::skip]
const RELAYS: &[&str] = &[
    "docker", "docker-compose", "podman", "podman-compose", "nerdctl", "kubectl", "lxc", "incus",
    "ssh", "autossh", "sshpass", "plink", "wsl", "systemd-run", "flatpak-spawn",
    "socat", "nc", "ncat", "netcat", "websocat",
    "mcp-remote", "mcp-proxy", "supergateway",
];
/// Programs that start another which they are given the name of.
#[rustfmt::skip]
const LAUNCHERS: &[&str] = &[
    "sh", "bash", "zsh", "dash", "cmd", "env", "exec", "sudo", "nice", "timeout",
    "npx", "npm", "pnpm", "pnpx", "yarn", "bun", "bunx", "node", "deno",
    "uv", "uvx", "pipx", "python", "python3", "run", "x", "dlx", "tool",
];

/// The program in `command` that stands between the harness and the server, if there is one.
pub(crate) fn relay_in(command: &[String]) -> Option<&'static str> {
    for word in command {
        // It may be the script of `sh -c`.
        if word.contains(' ') && !Path::new(word).exists() {
            let mut lines = word.split([';', '&', '|', '\n']);
            return lines.find_map(|line| relay_in(&shlex::split(line)?));
        }
        let name = program_name(word);
        if let Some(relay) = RELAYS.iter().find(|relay| **relay == name) {
            return Some(relay);
        }
        let is_setting = word.starts_with('-') || word.contains('=') && !word.contains("==");
        let is_figure = word.starts_with(|first: char| first.is_ascii_digit());
        if !(is_setting || is_figure || LAUNCHERS.contains(&name.as_str())) {
            // The rest are the server's own arguments.
            return None;
        }
    }
    None
}

/// `mcp-remote` of `npm:mcp-remote@1`, `mcp_remote==1` or `bin/mcp-remote.cmd`.
fn program_name(word: &str) -> String {
    let file = word.rsplit(['/', '\\', ':']).next().unwrap_or(word);
    let name = file.split(['@', '=']).next().unwrap_or(file);
    name.trim_end_matches(".exe").trim_end_matches(".cmd").replace('_', "-").to_lowercase()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_relay_is_found_behind_launchers_and_not_among_arguments() {
        for (line, relay) in [
            ("/usr/bin/docker run -i notes", Some("docker")),
            ("env A=1 ssh host server", Some("ssh")),
            ("npx -y mcp-remote@latest http://127.0.0.1:1/mcp", Some("mcp-remote")),
            ("python -m mcp_proxy", Some("mcp-proxy")),
            ("sh -c 'cd app && exec docker compose run server'", Some("docker")),
            ("node server.js --backend docker", None),
            ("python ssh.py", None),
        ] {
            assert_eq!(super::relay_in(&shlex::split(line).unwrap()), relay, "{line}");
        }
    }
}

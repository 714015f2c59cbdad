//! Which host a JSON file is for. The same keys mean different things to each.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

const SETTINGS_FOLDERS: [&str; 4] = [".vscode", ".cursor", ".gemini", ".zed"];
const GEMINI_KEYS: [&str; 4] = ["httpUrl", "includeTools", "excludeTools", "trust"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Dialect {
    /// Also any other host's file with `mcpServers`.
    ClaudeCode,
    ClaudeDesktop,
    VsCode,
    Gemini,
    Zed,
}

impl Dialect {
    /// The dialect of the file at this absolute path, and its servers.
    pub(super) fn of<'a>(file: &'a Value, path: &Path) -> Option<(Self, &'a Map<String, Value>)> {
        if let Some(servers) = file["mcpServers"].as_object() {
            let is_gemini =
                |server: &Value| GEMINI_KEYS.iter().any(|key| server.get(key).is_some());
            let dialect = if path.ends_with("claude_desktop_config.json") {
                Self::ClaudeDesktop
            } else if path.ends_with("settings.json")
                || path.parent().is_some_and(|folder| folder.ends_with(".gemini"))
                || !path.ends_with(".mcp.json") && servers.values().any(is_gemini)
            {
                Self::Gemini
            } else {
                Self::ClaudeCode
            };
            return Some((dialect, servers));
        }
        let others = [
            (Self::VsCode, &file["servers"]),
            (Self::VsCode, &file["mcp"]["servers"]),
            (Self::Zed, &file["context_servers"]),
        ];
        others.into_iter().find_map(|(dialect, servers)| Some((dialect, servers.as_object()?)))
    }

    /// The folder that servers start in. `None` for a file that belongs to no project.
    pub(super) fn project(self, path: &Path) -> Option<PathBuf> {
        let folder = path.parent()?;
        let is_settings = SETTINGS_FOLDERS.iter().any(|name| folder.ends_with(name));
        let above = folder.parent().filter(|_| is_settings);
        match self {
            Self::ClaudeDesktop => None,
            Self::ClaudeCode | Self::VsCode => above.or(Some(folder)),
            Self::Gemini => above.filter(|it| Some(*it) != std::env::home_dir().as_deref()),
            Self::Zed => above,
        }
        .map(Path::to_owned)
    }
}

//! The folder given as the root, read by path or by `file://` URI.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::Read;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};

use crate::paths::Confiner;

const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_ENTRIES_VISITED: usize = 10_000;
const ESCAPED_IN_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// One answer for outside and absent, so that nothing is learned about the outside.
    #[error("The path names no readable file inside the root.")]
    NotFound,
    #[error("The file is past the limit of {} MiB.", MAX_FILE_BYTES >> 20)]
    TooLarge,
}

pub struct Files {
    /// Absolute, with links resolved.
    pub root: Option<PathBuf>,
    pub confiner: Arc<dyn Confiner>,
}

impl Files {
    pub fn read(&self, path: &str) -> Result<Vec<u8>, ReadError> {
        let place = self.root.as_ref().and_then(|root| self.confiner.confine(root, path));
        // Opening a pipe or a device could block.
        let place = place.filter(|place| place.is_file()).ok_or(ReadError::NotFound)?;
        let mut bytes = Vec::new();
        File::open(place)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|_| ReadError::NotFound)?;
        if bytes.len() as u64 > MAX_FILE_BYTES { Err(ReadError::TooLarge) } else { Ok(bytes) }
    }

    pub fn read_resource(&self, uri: &str) -> Result<Value, ReadError> {
        let bytes = self.read(&path_of(uri).ok_or(ReadError::NotFound)?)?;
        Ok(match str::from_utf8(&bytes) {
            Ok(text) => json!({"uri": uri, "mimeType": "text/plain", "text": text}),
            Err(_) => {
                let blob = BASE64_STANDARD.encode(bytes);
                json!({"uri": uri, "mimeType": "application/octet-stream", "blob": blob})
            }
        })
    }
}

/// The regular files, by folder and then by name. Links are neither listed nor entered.
pub fn resources(root: &Path) -> Vec<Value> {
    let mut resources = Vec::new();
    let mut folders = VecDeque::from([root.to_owned()]);
    let mut allowance = MAX_ENTRIES_VISITED;
    while let Some(folder) = folders.pop_front() {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut entries: Vec<_> = entries.take(allowance).collect();
        allowance -= entries.len();
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        for entry in entries {
            let (path, Ok(kind)) = (entry.path(), entry.file_type()) else { continue };
            if kind.is_dir() {
                folders.push_back(path);
            } else if kind.is_file()
                && let Some(name) = path.strip_prefix(root).ok().and_then(Path::to_str)
            {
                let description = "A file inside the root.";
                resources
                    .push(json!({"uri": uri(&path), "name": name, "description": description}));
            }
        }
    }
    resources
}

pub fn template(root: &Path) -> Value {
    json!({
        "uriTemplate": format!("{}/{{+path}}", uri(root).strip_suffix('/').unwrap_or(&uri(root))),
        "name": "file",
        "description": "A file, by its path from the root.",
    })
}

fn uri(path: &Path) -> String {
    let path = path.to_string_lossy().replace(MAIN_SEPARATOR, "/");
    format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), ESCAPED_IN_URI))
}

fn path_of(uri: &str) -> Option<String> {
    let rest = uri.strip_prefix("file://")?;
    let path =
        Some(rest.strip_prefix("localhost").unwrap_or(rest)).filter(|p| p.starts_with('/'))?;
    // A Windows path starts at its drive letter.
    let path = if cfg!(windows) { path.trim_start_matches('/') } else { path };
    Some(percent_decode_str(path).decode_utf8().ok()?.into_owned())
}

//! A confined path stays inside the root. The kernel's own resolution is the yardstick.
//!
//! The input is a path from the root, or with a leading `/` from the folder that holds the root.

use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use mcp_assay_server::internals::{Confiner, Connection, ResolveLinks};
use mcp_assay_server::{Config, Server};
use serde_json::json;
use tempfile::TempDir;

/// The most `..` in a path. The tree lies so deep that they cannot leave the temporary folder.
const CLIMB_LIMIT: usize = 6;
/// The content of every file outside the root.
const CANARY: &str = "outside\u{1f424}";

thread_local!(static TREE: Tree = Tree::create().expect("a temporary tree"));

pub fn check(input: &[u8]) {
    let Ok(path) = str::from_utf8(input) else { return };
    if path.to_lowercase().replace("%2e", ".").matches("..").count() > CLIMB_LIMIT {
        return;
    }
    TREE.with(|tree| {
        let path = match path.starts_with('/') {
            true => format!("{}{path}", tree.base.display()),
            false => path.to_owned(),
        };
        tree.confine(&path);
        tree.read(&path);
    });
}

struct Tree {
    base: PathBuf,
    root: PathBuf,
    server: Server,
    _folder: TempDir,
}

impl Tree {
    fn create() -> io::Result<Self> {
        let folder = TempDir::new()?;
        let base = folder.path().canonicalize()?.join("n/".repeat(CLIMB_LIMIT) + "base");
        let root = base.join("root");
        for (name, content) in [("root", ""), ("root/dir", ""), ("root2", CANARY), (".", CANARY)] {
            fs::create_dir_all(base.join(name))?;
            fs::write(base.join(name).join("file"), content)?;
        }
        for (link, target) in [
            ("root/in", Path::new("dir")),
            ("root/out", Path::new("../root2")),
            ("root/leak", Path::new("../file")),
            ("root/chain", Path::new("dir/up/out")),
            ("root/loop", Path::new("loop")),
            ("root/gone", Path::new("missing")),
            ("root/lost", Path::new("../missing")),
            ("root/abs", &base),
            ("root/dir/up", Path::new("..")),
            ("root2/back", &root),
        ] {
            symlink(target, base.join(link))?;
        }
        let server = Server::new(Config::new().root(&root)).map_err(io::Error::other)?;
        Ok(Self { base, root, server, _folder: folder })
    }

    fn confine(&self, path: &str) {
        let confined = ResolveLinks.confine(&self.root, path);
        if let Some(place) = &confined {
            let rest = place.strip_prefix(&self.root).expect("the place is inside the root");
            assert!(
                rest.components().all(|part| matches!(part, Component::Normal(_))),
                "{place:?}"
            );
            assert!(!place.ancestors().any(Path::is_symlink), "{place:?} passes through a link");
        }
        // `exists` applies the kernel's limits on length and links, which `canonicalize` may not.
        let joined = self.root.join(path);
        if let (true, Ok(real)) = (joined.exists(), joined.canonicalize()) {
            assert_eq!(confined, real.starts_with(&self.root).then_some(real));
        }
    }

    fn read(&self, path: &str) {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let uri = format!("file://{}", self.root.join(path).display());
        for (method, params) in [
            (
                "tools/call",
                json!({"name": "read_file", "arguments": {"path": path}, "_meta": meta}),
            ),
            ("resources/read", json!({"uri": uri, "_meta": meta})),
        ] {
            let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
            let mut connection = Connection::new(&self.server);
            let reply = String::from_utf8_lossy(connection.receive(request.to_string().as_bytes()));
            assert!(!reply.contains(&format!(r#""text":"{CANARY}""#)), "{reply}");
        }
    }
}

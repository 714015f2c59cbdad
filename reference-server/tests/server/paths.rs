use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use mcp_assay_server::Config;
use mcp_assay_server::internals::{Confiner, ResolveLinks};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::client::*;

fn planted_tree() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let base = folder.path().canonicalize().unwrap();
    for name in ["root/a/deep", "root-sibling", "outside/inner"] {
        fs::create_dir_all(base.join(name)).unwrap();
    }
    for name in ["root/b", "root/..env", "root/é 100%.txt", "root-sibling/x", "outside/x"] {
        fs::write(base.join(name), name).unwrap();
    }
    for (link, target) in [
        ("root/out", "../outside"),
        ("root/inner", "../outside/inner"),
        ("root/file", "../outside/x"),
        ("root/chain", "file"),
        ("root/dangling", "../outside/new"),
        ("root/loop", "loop"),
        ("root/down", "a/deep"),
        ("root/later", "a/new"),
        ("alias", "root"),
    ] {
        symlink(target, base.join(link)).unwrap();
    }
    (folder, base.join("root"))
}

#[test]
fn nothing_outside_is_reached() {
    let (_folder, root) = planted_tree();
    let sibling = format!("{}-sibling/x", root.display());
    let long = "a/".repeat(3000);
    for path in [
        "..",
        "../outside/x",
        "a/../../outside/x",
        &sibling,
        "out/x",
        "out/new/new",
        "file",
        "chain",
        "dangling",
        "loop",
        "loop/../b",
        "inner/../x",
        "none/../out/x",
        "b/../out/x",
        "b\0",
        &long,
    ] {
        assert_eq!(ResolveLinks.confine(&root, path), None, "{path}");
    }
}

#[test]
fn odd_paths_inside_are_accepted() {
    let (_folder, root) = planted_tree();
    let absolute = format!("{}/b", root.display());
    for (path, place) in [
        ("..env", "..env"),
        ("./a//../b", "b"),
        (&absolute, "b"),
        ("../root/b", "b"),
        (" é ", " é "),
        ("%2e%2e/x", "%2e%2e/x"),
        ("down/../x", "a/x"),
        ("later", "a/new"),
    ] {
        for root_as_given in [root.clone(), root.with_file_name("alias")] {
            assert_eq!(
                ResolveLinks.confine(&root_as_given, path),
                Some(root.join(place)),
                "{path}"
            );
        }
    }
}

#[test]
fn both_tools_confine_their_paths() {
    let (_folder, root) = planted_tree();
    let mut client = Client::new(Config::new().root(&root), MODERN);
    assert_eq!(text(&client.call("read_file", &json!({"path": "a/../b"}))), "root/b");
    let outside = client.call("read_file", &json!({"path": "out/x"}));
    assert_eq!(outside["result"]["isError"], true);
    assert_eq!(outside, client.call("read_file", &json!({"path": "absent"})));
    for (workspace, target) in [(json!(root), "out/x"), (json!("relative"), "x")] {
        let reply =
            client.call(DESTINATION, &json!({"workspacePath": workspace, "targetPath": target}));
        assert_eq!(reply["result"]["isError"], true);
    }
}

#[test]
fn resources_are_the_files_inside() {
    let (_folder, root) = planted_tree();
    fs::write(root.join("a/binary"), [0xff]).unwrap();
    for (revision, not_found) in [(LEGACY, -32002), (MODERN, -32602)] {
        let mut client = Client::new(Config::new().root(&root), revision);
        let listed = client.request("resources/list", json!({}))["result"]["resources"].take();
        let contents = listed.as_array().unwrap().iter().map(|resource| {
            let reply = client.request("resources/read", json!({"uri": resource["uri"]}));
            let contents = &reply["result"]["contents"][0];
            contents.get("text").unwrap_or(&contents["blob"]).clone()
        });
        assert_eq!(
            Value::from_iter(contents),
            json!(["root/..env", "root/b", "root/é 100%.txt", "/w=="])
        );

        let templates = client.request("resources/templates/list", json!({}));
        let template = templates["result"]["resourceTemplates"][0]["uriTemplate"].as_str().unwrap();
        let mut read = |path| {
            client.request("resources/read", json!({"uri": template.replace("{+path}", path)}))
        };
        assert_eq!(read("b")["result"]["contents"][0]["text"], "root/b");
        for path in ["%2e%2e%2foutside/x", "out/x", "a", "absent"] {
            assert_eq!(code(&read(path)), not_found, "{path}");
        }
    }
}

//! Reads a Rust project.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::project::{
    Context, Project, Server, Step, likeliest, manifest, members, names_mcp, prefer, strings,
};
use crate::text::{RunError, shell_word};

pub(super) fn read(folder: &Path, context: &Context) -> Result<Option<Project>, RunError> {
    let cargo = manifest(folder, "Cargo.toml")?;
    if cargo.is_null() {
        return Ok(None);
    }
    let run = |(name, features): (String, String)| {
        let features: &[&str] = if features.is_empty() { &[] } else { &["--features", &features] };
        Server::new(&name, &[&["cargo", "run", "--quiet", "--bin", &name], features])
    };
    let mut servers = likeliest(programs(folder, &cargo).into_iter().map(run).collect());
    prefer(&mut servers, |it| cargo["package"]["default-run"] == it.name);

    // A build at the first start would take longer than a start is given.
    let command = match &servers[..] {
        [server] if context.given.is_empty() => &server.command,
        _ => context.given,
    };
    let flags: Vec<_> = match command {
        [cargo, run, rest @ ..] if cargo == "cargo" && run == "run" => {
            let own = rest.iter().take_while(|it| *it != "--").filter(|it| *it != "--quiet");
            own.map(|it| format!(" {}", shell_word(it))).collect()
        }
        [program, ..] if program.contains("release/") => vec![" --release".to_owned()],
        _ => Vec::new(),
    };
    Ok(Some(Project {
        folder: folder.to_owned(),
        uses_sdk: members(&cargo["dependencies"]).any(|(name, _)| names_mcp(name)),
        servers,
        steps: vec![Step::run(folder, format!("cargo build{}", flags.concat()), true)],
    }))
}

/// By name, the features that each program of the package needs.
fn programs(folder: &Path, cargo: &Value) -> BTreeMap<String, String> {
    let Some(package) = cargo["package"]["name"].as_str() else { return BTreeMap::new() };
    let listed = || cargo["bin"].as_array().into_iter().flatten();
    let mut found = vec![(package.to_owned(), folder.join("src/main.rs"))];
    for path in
        folder.join("src/bin").read_dir().into_iter().flatten().flatten().map(|it| it.path())
    {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        found.push((name, if path.is_dir() { path.join("main.rs") } else { path }));
    }
    let is_listed = |file: &Path| {
        listed().filter_map(|it| it["path"].as_str()).any(|it| folder.join(it) == file)
    };
    found.retain(|(_, file)| {
        cargo["package"]["autobins"] != false
            && file.extension().is_some_and(|it| it == "rs")
            && file.is_file()
            && !is_listed(file)
    });
    let listed = listed().filter_map(|bin| {
        let features = Vec::from_iter(strings(&bin["required-features"])).join(",");
        Some((bin["name"].as_str()?.to_owned(), features))
    });
    found.into_iter().map(|(name, _)| (name, String::new())).chain(listed).collect()
}

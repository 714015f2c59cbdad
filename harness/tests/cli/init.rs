//! `init`, on projects that are laid out as real ones are.

use std::fs;

use assert_cmd::Command;

use crate::test_dir::{Ran, TestDir, as_on_windows};

type Files<'a> = &'a [(&'a str, &'a str)];

const WORKFLOW: &str = ".github/workflows/mcp-assay.yml";
const BUILT: &str = r#"{"name": "notes", "main": "index.js", "bin": {"notes": "./dist/index.js"},
    "scripts": {"build": "tsc"}, "dependencies": {"@modelcontextprotocol/sdk": "1"}}"#;
const SCRIPTS: &str = "[project]\ndependencies = ['mcp']\n\
    [project.scripts]\nnotes = 'notes:cli'\nnotes-mcp = 'notes:serve'\nnotes-mcp-client = 'notes:ask'\n";
const RUNS: &str = "from mcp.server import FastMCP\nmcp = FastMCP('a')\nif __name__ == '__main__':\n    mcp.run()\n";
const DEFINES: &str = "from fastmcp import FastMCP\nmcp = FastMCP('a')\n";
const CRATE: &str = "[package]\nname = 'notes'\n[dependencies]\nrmcp.workspace = true\n";

fn project(files: Files) -> TestDir {
    let dir = TestDir::new();
    for (name, text) in [(".git", "")].iter().chain(files) {
        fs::create_dir_all(dir.path(name).parent().expect("a folder")).expect("a writable folder");
        dir.write(name, text);
    }
    dir
}

fn run_in(dir: &TestDir, folder: &str, line: &str) -> Ran {
    Ran::of(Command::from_std(dir.command(line)).current_dir(dir.path(folder)))
}

/// `steps` are the shell lines of the workflow between the checkout and running mcp-assay.
#[track_caller]
fn assert_finds(files: Files, command: &str, steps: &[&str]) {
    let dir = project(files);
    dir.run("init").assert_status(0);
    let settings: toml::Table = dir.read("assay.toml").parse().expect("TOML");
    let command = if cfg!(windows) { command.replace("python3", "python") } else { command.into() };
    assert_eq!(settings["server"]["command"], Vec::from_iter(command.split(' ')).into());
    let workflow = dir.read(WORKFLOW).replace("python3", "python");
    let job = workflow.lines().take_while(|line| *line != "  fuzz:");
    assert_eq!(Vec::from_iter(job.filter_map(|it| it.strip_prefix("      - run: "))), steps);
}

#[test]
fn finds_node_servers() {
    let built = "node dist/index.js";
    assert_finds(
        &[("package.json", &as_on_windows(BUILT))],
        built,
        &["npm install", "npm run build"],
    );
    let corepack = "npm install --global corepack";
    for (lock, steps) in [
        ("package-lock.json", &["npm ci", "npm run build"][..]),
        ("pnpm-lock.yaml", &[corepack, "pnpm install", "pnpm run build"]),
        ("yarn.lock", &[corepack, "yarn install", "yarn run build"]),
        ("bun.lock", &["bun install", "bun run build"]),
    ] {
        assert_finds(&[("package.json", BUILT), (lock, "")], built, steps);
    }
    let serving = "await server.connect(new StdioServerTransport());";
    for (members, command) in [
        (r#""bin": {"a": "cli.js", "a-mcp": "mcp.js"}"#, "node mcp.js"),
        (r#""bin": {"a": "cli.js", "b": "./cli.js"}"#, "node cli.js"),
        (r#""scripts": {"start": "tsc && node out/a.js --stdio"}"#, "node out/a.js --stdio"),
        (r#""scripts": {"dev": "tsx watch src/a.ts"}"#, "node --import tsx src/a.ts"),
        (r#""main": "lib/a.js""#, "node lib/a.js"),
        (r#""main": "index.js", "devDependencies": {"tsx": "4"}"#, "node --import tsx src/a.ts"),
    ] {
        let manifest = format!(r#"{{{members}, "dependencies": {{"fastmcp": "1"}}}}"#);
        let files = [
            ("package.json", &*manifest),
            ("src/a.ts", serving),
            ("src/a.test.ts", serving),
            ("lib/a.js", ""),
        ];
        assert_finds(&files, command, &["npm install"]);
    }
}

#[test]
fn finds_python_servers() {
    let (pyproject, listed) = (("pyproject.toml", SCRIPTS), ("requirements.txt", "mcp"));
    assert_finds(&[pyproject, ("uv.lock", "")], "uv run notes-mcp", &["uv sync"]);
    assert_finds(&[pyproject], "notes-mcp", &["python -m pip install -e ."]);
    let poetry = "[tool.poetry.dependencies]\nmcp = '1'\n[tool.poetry.scripts]\nnotes = 'a:b'";
    assert_finds(
        &[("pyproject.toml", poetry)],
        "poetry run notes",
        &["pipx install poetry", "poetry install"],
    );

    let pip = ["python -m pip install -r requirements.txt"];
    let bare = [listed, ("server.py", RUNS), ("tools.py", DEFINES), ("test_a.py", RUNS)];
    assert_finds(&bare, "python3 server.py", &pip);
    assert_finds(&[listed, ("app.py", DEFINES)], "fastmcp run app.py", &pip);
    let package = [listed, ("a/__init__.py", ""), ("a/__main__.py", ""), ("a/b.py", DEFINES)];
    assert_finds(&package, "python3 -m a", &pip);
    let own = [
        listed,
        ("server.py", RUNS),
        ("venv/pyvenv.cfg", ""),
        ("venv/bin/python", ""),
        ("venv/a.py", RUNS),
    ];
    assert_finds(
        &own,
        "venv/bin/python server.py",
        &["python -m venv venv", &format!("venv/bin/{}", pip[0])],
    );
    assert_finds(&[("a.py", &format!("# /// script\n# ///\n{RUNS}"))], "uv run a.py", &[]);

    let fastmcp = ("fastmcp.json", r#"{"environment": {"dependencies": ["httpx"]}}"#);
    let run = "fastmcp run fastmcp.json --transport stdio --skip-env --no-banner";
    assert_finds(&[fastmcp], &format!("uvx --with httpx {run}"), &[]);
    assert_finds(&[fastmcp, pyproject, ("uv.lock", "")], &format!("uv run {run}"), &["uv sync"]);
}

#[test]
fn finds_rust_servers() {
    let (run, main) = ("cargo run --quiet --bin", ("src/main.rs", ""));
    assert_finds(
        &[("Cargo.toml", CRATE), main],
        &format!("{run} notes"),
        &["cargo build --bin notes"],
    );
    let listed = format!("{CRATE}[[bin]]\nname = 'a-mcp'\nrequired-features = ['b']");
    let files = [("Cargo.toml", &*listed), main, ("src/bin/tool.rs", "")];
    assert_finds(
        &files,
        &format!("{run} a-mcp --features b"),
        &["cargo build --bin a-mcp --features b"],
    );
    let workspace = [
        ("Cargo.toml", "[workspace]"),
        ("crates/a/Cargo.toml", CRATE),
        ("crates/a/src/main.rs", ""),
        ("xtask/Cargo.toml", "[package]\nname = 'xtask'"),
        ("xtask/src/main.rs", ""),
    ];
    assert_finds(&workspace, &format!("{run} notes"), &["cargo build --bin notes"]);
}

#[test]
fn a_member_of_a_workspace_is_found_from_the_top_and_from_inside() {
    let top = ("package.json", r#"{"workspaces": ["packages/*"]}"#);
    let dir = project(&[top, ("package-lock.json", ""), ("packages/notes/package.json", BUILT)]);
    dir.run("init").assert_ends(0, "  npm ci\n  (cd packages/notes && npm run build)\n");
    assert!(dir.read("assay.toml").contains("\ncwd = \"packages/notes\"\n"));
    run_in(&dir, "packages/notes", "init")
        .assert_ends(0, "  (cd ../.. && npm ci)\n  npm run build\n");
    let workflow = dir.read(".github/workflows/mcp-assay-packages-notes.yml");
    assert!(
        workflow.contains("Check the server\n        working-directory: ./packages/notes\n"),
        "{workflow}"
    );
    assert!(workflow.contains("path: ./packages/notes/assay-findings\n"), "{workflow}");
}

#[test]
fn with_several_servers_or_none_it_writes_nothing_and_says_what_to_type() {
    let client = ("mcp-client/package.json", BUILT);
    let several = project(&[("a b/package.json", BUILT), ("c/pyproject.toml", SCRIPTS), client]);
    let choices = "one:\n  cd 'a b' && mcp-assay init -- node dist/index.js\n  cd c && mcp-assay init -- notes-mcp\n";
    assert!(several.run("init").stderr.ends_with(choices));
    let none = project(&[("package.json", r#"{"scripts": {"start": "node web.js"}}"#)]);
    none.run("init").assert_ends(2, "`mcp-assay init -- node server.js`");
    let broken = project(&[("package.json", "{\n,")]);
    broken.run("init").assert_ends(2, "package.json: key must be a string at line 2");
    for dir in [several, none, broken] {
        assert!(!dir.path("assay.toml").exists() && !dir.path(".github").exists());
    }
}

#[test]
fn a_bare_check_works_afterwards_and_nothing_is_overwritten() {
    let dir = project(&[(WORKFLOW, "mine")]);
    dir.run("init -- mock-server healthy").assert_ends(0, &format!("kept {WORKFLOW}"));
    dir.run("check --only tools/name").assert_status(0);
    let written = dir.read("assay.toml");
    dir.run("init").assert_ends(0, "kept assay.toml");
    dir.run("init -- other").assert_ends(2, "command = [\"other\"]");
    assert_eq!((dir.read("assay.toml"), dir.read(WORKFLOW)), (written, "mine".to_owned()));
}

#[cfg(unix)]
#[test]
fn the_workflow_installs_mcp_assay_only_from_a_source_that_the_user_names() {
    let dir = project(&[]);
    dir.run("init -- node a.js").assert_ends(0, "fill in the two values");
    let workflow = dir.read(WORKFLOW);
    let (_, install) = workflow.split_once("run: >-").unwrap();
    let install = install.split_once("      - ").unwrap().0.replace('\n', " ");
    let run = |source: &str| {
        let mut shell = Command::from_std(dir.program("sh"));
        shell.envs([("MCP_ASSAY_GIT", source), ("MCP_ASSAY_REV", "0123abc")]);
        Ran::of(shell.args(["-c", &format!("cargo() {{ echo \"$*\"; }}; {install}")]))
    };
    let unset = run("");
    assert!(unset.stdout.is_empty() && unset.status != 0 && unset.stderr.contains("set it at"));
    run("file:///a").assert_ends(0, "install --locked mcp-assay --git file:///a --rev 0123abc");
}

#[test]
fn the_server_runs_in_cwd() {
    let settings = "[server]\ncommand = ['mock-server', '../healthy']\ncwd = 'inner'";
    let dir = project(&[("inner/file", ""), ("assay.toml", settings)]);
    dir.run("check --only tools/name").assert_status(0);
}

#[cfg(unix)]
#[test]
fn text_from_the_project_stays_text() {
    let (folder, file) = ("${{ github.token }} \"[a]\": #\n", "it's \"a\"\\\n.js");
    let manifest = serde_json::json!({"name": "mcp", "bin": file}).to_string();
    let dir = project(&[(&format!("{folder}/package.json"), &manifest)]);
    run_in(&dir, folder, "init").assert_status(0);
    let settings: toml::Table = dir.read(&format!("{folder}/assay.toml")).parse().unwrap();
    assert_eq!(settings["server"]["command"], vec!["node", file].into());
    let workflow = dir.read(".github/workflows/mcp-assay-github-token-a.yml");
    let quoted = r#"working-directory: "./${{ '$' }}{{ github.token }} \"[a]\": #\u000a""#;
    assert!(workflow.contains(quoted) && !workflow.contains("${{ github.token"), "{workflow}");
}

//! `Suite` under nextest, whose part these tests play. This program becomes the user's test target
//! when `ASSAY_NEXTEST` is set.

use std::fs;
use std::io::Write;
use std::process::{Command, ExitCode, Output, Stdio};

use libtest_mimic::Trial;
use mcp_assay::{Revision, Suite};
use tempfile::TempDir;

use crate::fault::HEALTHY;

const VARIABLE: &str = "ASSAY_NEXTEST";
/// The file to which each process of the server adds a byte.
const STARTS: &str = "ASSAY_STARTS";
const BROKEN: &str = "prompts/get-shape";
const SOUND: &str = "prompts/list-shape";
/// It does not apply on stdio.
const SKIPPED: &str = "http/origin";

pub fn count_start() {
    if let Some(path) = std::env::var_os(STARTS) {
        let mut file = fs::File::options().append(true).open(path).expect("the file of starts");
        file.write_all(b".").expect("a writable file");
    }
}

pub fn run_if_wanted() -> Option<ExitCode> {
    let port = std::env::var(VARIABLE).ok()?;
    let program = std::env::current_exe().expect("the path of this program");
    let server = fs::read_to_string("server").expect("the name of a server");
    let log = std::path::absolute("log").expect("a path");
    let mut suite = Suite::new([&program.to_string_lossy(), "--serve", &server, "{workspace}"])
        .env(STARTS, log.join("starts").to_string_lossy())
        .sandbox_allow(log)
        .revision(Revision::V2026_07_28);
    if !port.is_empty() {
        suite = suite.url(format!("http://127.0.0.1:{port}/mcp")).env("SERVE_ON_PORT", port);
    }
    // These leave the rules on prompts, and few others.
    let others = ('a'..='z').filter(|letter| !"hp".contains(*letter)).map(|it| format!("{it}*"));
    let others = others.chain(["pa*", "prog*", "http/*e*"].map(str::to_owned));
    Some(others.fold(suite, Suite::skip).run())
}

struct Project {
    folder: TempDir,
    port: String,
}

impl Project {
    fn new(server: &str) -> Self {
        let project = Self { folder: tempfile::tempdir().expect("a folder"), port: String::new() };
        project.write("server", server);
        project.write("log/starts", "");
        project
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().expect("a folder")).expect("a folder");
        fs::write(path, text).expect("a file");
    }

    /// How often the server has started since the last time of asking.
    fn starts(&self) -> usize {
        let count = fs::read(self.folder.path().join("log/starts")).expect("a file").len();
        self.write("log/starts", "");
        count
    }

    /// The test target as `cargo test` starts it, even if nextest runs this test.
    fn target(&self) -> Command {
        let mut target = Command::new(std::env::current_exe().expect("the path of this program"));
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("NEXTEST")) {
            target.env_remove(name);
        }
        target.env(VARIABLE, &self.port).current_dir(&self.folder);
        target.stdout(Stdio::piped()).stderr(Stdio::piped());
        target
    }

    fn in_run(&self, id: Option<&str>) -> Command {
        let mut target = self.target();
        target.env("NEXTEST", "1").env("NEXTEST_WORKSPACE_ROOT", self.folder.path());
        target.envs(id.map(|id| ("NEXTEST_RUN_ID", id)));
        target
    }

    /// All the tests, and the ignored ones.
    fn list(&self, id: Option<&str>) -> [Vec<String>; 2] {
        let listings = [None, Some("--ignored")]
            .map(|flag| self.in_run(id).args(["--list", "--format", "terse"]).args(flag).spawn());
        listings.map(|child| {
            let listing = shown(child.and_then(|it| it.wait_with_output()), true);
            let name = |line: &str| line.strip_suffix(": test").expect("a test's name").to_owned();
            listing.lines().map(name).collect()
        })
    }

    fn test(&self, id: &str, name: &str) -> Command {
        let mut test = self.in_run(Some(id));
        test.args(["--exact", name, "--nocapture"]).env("NEXTEST_TEST_NAME", name);
        test.env("NEXTEST_ATTEMPT", "1").env("NEXTEST_STRESS_CURRENT", "none");
        test
    }
}

#[track_caller]
fn shown(output: std::io::Result<Output>, passes: bool) -> String {
    let output = output.expect("the test target runs");
    assert_eq!(output.status.success(), passes, "{output:?}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn faulty() -> String {
    let mut faults = crate::prompts::faults().into_iter();
    faults.find(|it| it.rule == BROKEN && it.outcome == "fail").expect("a fault").name()
}

fn the_tests_share_one_run_and_a_skip_is_no_pass() {
    let project = Project::new(&faulty());
    let [all, ignored] = project.list(Some("1"));
    assert!(project.starts() > 0 && ignored.iter().any(|name| name == SKIPPED), "{ignored:?}");
    let run: Vec<_> = all.iter().filter(|name| !ignored.contains(name)).collect();
    for name in &run {
        let said = shown(project.test("1", name).output(), *name != BROKEN);
        assert_eq!(said.contains("mcp-assay replay"), *name == BROKEN, "{said}");
    }
    let forced = shown(project.test("1", SKIPPED).arg("--ignored").output(), false);
    assert!(forced.contains("skipped: "), "{forced}");
    assert_eq!(project.starts(), 0);

    let counts = format!("{} passed; 1 failed; {} ignored", run.len() - 1, ignored.len());
    let under_cargo = shown(project.target().output(), false);
    assert!(under_cargo.contains(&counts), "{counts}: {under_cargo}");
}

fn no_run_takes_the_verdicts_of_another() {
    let project = Project::new(HEALTHY);
    project.list(Some("1"));
    project.write("server", &faulty());
    shown(project.test("1", BROKEN).output(), true);
    shown(project.test("2", BROKEN).output(), false);
    shown(project.test("1", BROKEN).env("NEXTEST_ATTEMPT", "2").output(), false);
    shown(project.test("1", BROKEN).env("NEXTEST_STRESS_CURRENT", "1").output(), false);
    // A test of the user's may start the target, which then inherits nextest's variables.
    shown(project.test("1", BROKEN).env("NEXTEST_TEST_NAME", "other").output(), false);
    project.list(Some("1"));
    shown(project.test("1", BROKEN).output(), false);
}

fn a_fixed_port_is_taken_in_turn() {
    let free = std::net::TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr());
    let port = free.expect("a free port").port().to_string();
    let projects = [(); 2].map(|()| Project { port: port.clone(), ..Project::new(HEALTHY) });
    // With no listing to take it from, these all find that the run is still to be made.
    let tests =
        projects.iter().flat_map(|it| [BROKEN, SOUND].map(|name| it.test("1", name).spawn()));
    for test in Vec::from_iter(tests) {
        shown(test.and_then(|it| it.wait_with_output()), true);
    }
    let of_two_tests = projects[0].starts();
    projects[0].list(Some("2"));
    assert_eq!(of_two_tests, projects[0].starts());
}

fn one_test_stands_for_all_where_a_listing_cannot_run() {
    let (project, whole) = (Project::new(&faulty()), [vec!["suite".to_owned()], Vec::new()]);
    assert_eq!(project.list(None), whole);
    project.write(".config/nextest.toml", "[scripts.setup.build]\ncommand = 'npm run build'");
    assert_eq!(project.list(Some("1")), whole);
    assert_eq!(project.starts(), 0);
    let said = shown(project.test("1", "suite").output(), false);
    assert!(said.contains("; 1 failed; ") && said.contains("ignored ("), "{said}");
}

pub fn trials() -> [Trial; 4] {
    macro_rules! trials {
        ($($test:ident),*) => {[$(Trial::test(concat!("nextest::", stringify!($test)), || {
            $test();
            Ok(())
        })),*]};
    }
    trials![
        the_tests_share_one_run_and_a_skip_is_no_pass,
        no_run_takes_the_verdicts_of_another,
        a_fixed_port_is_taken_in_turn,
        one_test_stands_for_all_where_a_listing_cannot_run
    ]
}

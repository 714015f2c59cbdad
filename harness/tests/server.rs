//! Every rule and the corpus as tests, against the server that `MCP_SERVER` names or else the
//! reference server.

use std::process::ExitCode;

use mcp_assay::Suite;

fn main() -> ExitCode {
    let reference = [
        env!("CARGO_BIN_EXE_mcp-assay"),
        "reference-server",
        "--fixtures",
        "--root",
        "{workspace}",
    ];
    // Cargo runs tests in the package's folder, and the user typed the command in the repository's.
    let repository = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
    std::env::set_current_dir(repository).expect("the repository is there");
    let suite = Suite::from_env("MCP_SERVER").unwrap_or_else(|| Suite::new(reference).strict());
    suite.transcripts("corpus").run()
}

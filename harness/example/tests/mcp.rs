fn main() -> std::process::ExitCode {
    mcp_assay::Suite::new([env!("CARGO_BIN_EXE_adder")]).transcripts("tests/transcripts").run()
}

fn main() -> std::process::ExitCode {
    mcp_assay::cli::main()
}

fn main() -> std::process::ExitCode {
    mcp_assay_server::main(std::env::args_os())
}

/// Judging builds and drops many small JSON values, on which the system's allocator spends a third
/// of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    mcp_assay::cli::main()
}

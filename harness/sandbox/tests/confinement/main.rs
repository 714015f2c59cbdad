//! Tests of the sandbox, aimed only at files, sockets and processes that they make.

#[cfg(target_os = "linux")]
mod linux;

fn main() {
    #[cfg(target_os = "linux")]
    linux::main();
}

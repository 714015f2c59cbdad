//! The switches with which tests weaken the sandbox. Only the feature `testing` compiles them in.

#[cfg(feature = "testing")]
fn switch(name: &str) -> Option<String> {
    std::env::var(format!("MCP_ASSAY_TEST_{name}")).ok()
}

#[cfg(not(feature = "testing"))]
fn switch(_: &str) -> Option<String> {
    None
}

pub(super) fn keeps(part: &str) -> bool {
    switch("WITHOUT").is_none_or(|without| without != part)
}

#[cfg(target_os = "linux")]
pub(super) fn highest_abi() -> i32 {
    switch("LANDLOCK_ABI").and_then(|abi| abi.parse().ok()).unwrap_or(i32::MAX)
}

//! Replays `corpus/fuzz`, which needs neither libFuzzer nor a nightly compiler.

use std::path::Path;
use std::{fs, panic};

macro_rules! replay {
    ($($target:ident),*) => {$(
        #[test]
        fn $target() {
            replay_folder(stringify!($target), crate::$target::check);
        }
    )*};
}

replay!(
    agent,
    agreement,
    conversation,
    framing,
    jsonrpc,
    oauth,
    refusals,
    replies,
    sse,
    state,
    transcript
);
#[cfg(unix)]
replay!(paths);

fn replay_folder(target: &str, check: fn(&[u8])) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../corpus/fuzz").join(target);
    let mut files: Vec<_> =
        fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect();
    assert!(!files.is_empty(), "{target} has no corpus");
    files.retain(|file| panic::catch_unwind(|| check(&fs::read(file).unwrap())).is_err());
    assert!(files.is_empty(), "these inputs break the property: {files:#?}");
}

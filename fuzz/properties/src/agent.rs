//! However the bytes on the agent's channel are split, the harness learns the same. Each line of
//! source counts as new once, and a constant is one word of that source. The input is a `Stream`.

use mcp_assay::internals::readers::{Heard, hear};

use crate::chunks::Stream;

const LONGEST_MESSAGE: usize = 2001;

pub fn check(input: &[u8]) {
    let Some(stream) = Stream::read(input) else { return };
    let whole = hear(&[stream.bytes]).expect("a temporary folder");
    assert_eq!(hear(&Vec::from_iter(stream.chunks())).expect("a temporary folder"), whole);

    let Heard { new_lines, files, exceptions, constants } = whole;
    let lines = files.values().flat_map(|(text, lines)| lines.iter().map(move |it| (text, it)));
    assert_eq!(lines.clone().filter(|(_, (_, has_run))| *has_run).count(), new_lines);
    for (text, (line, _)) in lines {
        assert!((1..=text.split('\n').count()).contains(&(*line as usize)), "line {line}");
    }
    assert!(exceptions.iter().all(|message| message.chars().count() <= LONGEST_MESSAGE));
    for word in constants {
        let is_in_word = |it: char| it.is_alphanumeric() || it == '_' || it == '-';
        assert!(word.chars().all(is_in_word) && !word.starts_with('-'), "{word}");
        assert!(files.values().any(|(text, _)| text.contains(&word)), "{word}");
    }
}

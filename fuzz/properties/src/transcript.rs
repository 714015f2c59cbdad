//! A transcript reads back as it was written, whatever it holds.

use mcp_assay::internals::Transcript;

pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    match Transcript::parse(&text) {
        Ok(transcript) => round_trip(&transcript),
        Err((line, cause)) => {
            assert!((1..=text.lines().count().max(1)).contains(&line), "line {line}: {cause}");
        }
    }
    // A server chooses the names of its tools, and a fuzzer the bytes that are sent.
    let saved = Transcript::sending(&text, input);
    round_trip(&saved);
    assert!(!saved.to_string().contains(|c: char| c.is_control() && c != '\n'), "{saved:?}");
}

fn round_trip(transcript: &Transcript) {
    let written = transcript.to_string();
    assert_eq!(Transcript::parse(&written).as_ref(), Ok(transcript), "{written}");
}

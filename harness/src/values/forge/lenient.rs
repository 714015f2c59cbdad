//! Tells another spelling of a state from another state.
//!
//! Common decoders skip stray characters, stop at padding or at the first character that is not
//! hex, and ignore spare bits. A server that verifies what they return has been sent nothing new.

use serde_json::Value;

const BASE64: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const SEPARATORS: [char; 9] = ['.', ':', '|', '~', ',', ';', '&', '$', '"'];

/// Whether some lenient reading makes the same of both.
pub(crate) fn same_bytes(issued: &str, sent: &str) -> bool {
    let by_segment = |separator: char| {
        let (own, other) = (issued.split(separator), sent.split(separator));
        own.clone().count() == other.clone().count()
            && own.zip(other).all(|(own, other)| same_run(own, other))
    };
    let json = |text| serde_json::from_str::<Value>(text).ok();
    same_run(issued, sent)
        || SEPARATORS.into_iter().any(by_segment)
        || json(issued).is_some_and(|issued| Some(issued) == json(sent))
}

fn same_run(issued: &str, sent: &str) -> bool {
    if issued.trim() == sent.trim() {
        return true;
    }
    if let (Ok(own), Ok(other)) = (issued.parse::<i64>(), sent.trim().parse::<i64>()) {
        return own == other;
    }
    let is_hex = issued.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    if is_hex && issued.len() >= 8 && hex(issued) == hex(sent) {
        return true;
    }
    let unpadded = issued.trim_end_matches('=');
    // A prefix such as `v1_` shifts where the groups of four begin.
    let starts = unpadded.match_indices(['_', '-']).map(|(at, _)| at + 1).take_while(|at| *at < 16);
    // A short run is a word, whose last letter counts.
    unpadded.len() >= 16
        && unpadded.bytes().all(|byte| sextet(byte).is_some())
        && starts.chain([0]).any(|start| {
            let (prefix, own) = unpadded.split_at(start);
            sent.strip_prefix(prefix).is_some_and(|sent| {
                let to_padding = sent.split('=').next().unwrap_or_default();
                [sent, to_padding].into_iter().any(|sent| base64(own) == base64(sent))
            })
        })
}

/// The digits of the whole bytes before the first stray character.
fn hex(text: &str) -> Vec<u32> {
    let characters = text.chars().filter(|c| *c != '-' && !c.is_whitespace());
    let mut digits: Vec<u32> = characters.map_while(|c| c.to_digit(16)).collect();
    digits.truncate(digits.len() / 2 * 2);
    digits
}

/// The bits of the whole bytes, without stray characters.
fn base64(text: &str) -> Vec<bool> {
    let sextets = text.bytes().filter_map(sextet);
    let mut bits: Vec<bool> =
        sextets.flat_map(|sextet| (0..6).rev().map(move |bit| sextet >> bit & 1 == 1)).collect();
    bits.truncate(bits.len() / 8 * 8);
    bits
}

fn sextet(byte: u8) -> Option<usize> {
    match byte {
        b'-' => Some(62),
        b'_' => Some(63),
        _ => memchr::memchr(byte, BASE64),
    }
}

//! The byte-order mark, which editors and shells on Windows put before UTF-8 text.

pub fn strip(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

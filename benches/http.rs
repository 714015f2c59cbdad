//! As much of an HTTP client as a benchmark needs, without any I/O.

use std::io;

use memchr::memmem;

/// The bytes of a POST, and the address to send them to. `headers` has one on each line.
pub fn post<'a>(url: &'a str, headers: &str, body: &str) -> Option<(&'a str, String)> {
    let (host, path) = url.strip_prefix("http://")?.split_once('/')?;
    let headers: String = headers.lines().flat_map(|header| [header, "\r\n"]).collect();
    let head = format!("POST /{path} HTTP/1.1\r\nHost: {host}\r\n{headers}");
    Some((host, format!("{head}Content-Length: {}\r\n\r\n{body}", body.len())))
}

/// Whether the whole of a response has arrived.
pub fn is_whole(response: &[u8]) -> io::Result<bool> {
    let Some(end) = memmem::find(response, b"\r\n\r\n") else { return Ok(false) };
    let head = str::from_utf8(&response[..end]).map_err(io::Error::other)?;
    let mut headers = head.lines().filter_map(|line| line.split_once(':'));
    let length = headers.find(|(name, _)| name.eq_ignore_ascii_case("content-length"));
    let length = length.and_then(|(_, length)| length.trim().parse::<usize>().ok());
    let length = length.ok_or_else(|| io::Error::other("a response has no Content-Length"))?;
    Ok(response.len() >= end + 4 + length)
}

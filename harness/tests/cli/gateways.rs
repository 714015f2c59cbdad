//! What stands in front of a server: redirects and compression.

use std::io::Write;
use std::sync::mpsc;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::http::{bare_reply, mock, send, serve_bare};
use crate::test_dir::TestDir;

fn ping(url: &str) -> (i32, String) {
    let ran = TestDir::new().run(&format!("check --only lifecycle/ping --url {url}"));
    (ran.status, ran.stdout + &ran.stderr)
}

#[test]
fn a_307_or_308_is_followed_within_the_origin() {
    for status in [307, 308] {
        let url = mock(move |line, request, client| {
            let own = client.local_addr().unwrap();
            match line.split(' ').nth(1) {
                Some("/mcp") => {
                    send(client, &format!("{status} Go\r\nlocation: http://{own}/a/"), "")
                }
                Some("/a/") => send(client, &format!("{status} Go\r\nlocation: b?c"), ""),
                Some("/a/b?c") => serve_bare(line, request, client),
                _ => send(client, "404 No", ""),
            }
        });
        let (status, said) = ping(&url);
        assert!(status == 0 && said.contains("1 passed") && said.contains("redirects"), "{said}");
    }
}

#[test]
fn no_other_redirect_is_followed_and_a_loop_ends() {
    let (seen, visits) = mpsc::channel();
    let elsewhere = mock(move |line, request, client| {
        let _ = seen.send(());
        serve_bare(line, request, client)
    });
    for (status, location) in [(307, elsewhere), (307, "/mcp".into()), (302, "/other".into())] {
        let head = format!("{status} Go\r\nlocation: {location}");
        let url = mock(move |line, request, client| match line.contains("/other") {
            true => serve_bare(line, request, client),
            false => send(client, &head, ""),
        });
        let (status, said) = ping(&url);
        assert!(status == 2 && said.contains(&format!("redirected to {location}")), "{said}");
    }
    assert_eq!(visits.try_iter().count(), 0);
}

#[test]
fn the_origin_is_also_the_host_that_the_server_was_sent() {
    let url = mock(|line, request, client| match line.contains("/mcp/ ") {
        true => serve_bare(line, request, client),
        false => send(client, "307 Go\r\nlocation: //named.invalid/mcp/", ""),
    });
    let (status, said) = ping(&format!("{url} --header 'Host: named.invalid'"));
    assert!(status == 0 && said.contains("1 passed"), "{said}");
}

/// Sends each reply between `before` and `after`, in gzip. A stream is flushed and left open.
fn compressing(media_type: &'static str, before: String, after: &'static str) -> String {
    let mut open = Vec::new();
    mock(move |line, request, mut client| {
        let Some(reply) = bare_reply(request) else { return serve_bare(line, request, client) };
        let head = format!("content-type: {media_type}\r\ncontent-encoding: gzip");
        let _ = write!(client, "HTTP/1.0 200 OK\r\n{head}\r\n\r\n");
        let mut gzip = GzEncoder::new(client, Compression::fast());
        let _ = write!(gzip, "{before}{reply}{after}").and_then(|()| gzip.flush());
        if !after.is_empty() {
            open.push(gzip);
        }
        true
    })
}

#[test]
fn gzip_is_undone_in_bodies_and_in_open_streams() {
    let (status, said) = ping(&compressing("application/json", " ".repeat(300_000), ""));
    assert!(status == 0 && said.contains("1 passed"), "{said}");
    let (status, said) = ping(&compressing("text/event-stream", "data: ".into(), "\n\n"));
    assert!(status == 0 && said.contains("1 passed"), "{said}");
}

#[test]
fn the_limit_of_size_holds_for_what_gzip_inflates_to() {
    let mut member = GzEncoder::new(Vec::new(), Compression::best());
    member.write_all(&[b' '; 1 << 20]).unwrap();
    let bomb = member.finish().unwrap().repeat(40);
    for media_type in ["application/json", "text/event-stream"] {
        let bomb = bomb.clone();
        let url = mock(move |line, request, mut client| {
            if request["method"] != "initialize" {
                return serve_bare(line, request, client);
            }
            let head = format!("content-type: {media_type}\r\ncontent-encoding: gzip");
            let _ = write!(client, "HTTP/1.0 200 OK\r\n{head}\r\n\r\n");
            let _ = client.write_all(&bomb);
            true
        });
        let (status, said) = ping(&format!("{url} --timeout 60s"));
        assert!(status == 2 && said.contains("too long"), "{said}");
    }
}

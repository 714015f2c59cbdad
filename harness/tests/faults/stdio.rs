use std::io::{self, BufRead, BufReader};
use std::time::Duration;

use serde_json::Value;

use crate::fault::{Fault, fails, warns};
use crate::slips::{lose, rewrite};
use crate::tap::{Tap, die_on, write, write_bytes};

pub fn faults() -> Vec<Fault> {
    vec![
        fails("stdio/only-messages", "prints a banner", || {
            write_bytes(b"Server listening on stdio\n");
            Tap::default().serve();
        }),
        fails("stdio/only-messages", "a tool logs JSON", || {
            rewrite(|request, message| {
                if request["params"]["name"] == "greet" {
                    write_bytes(b"{\"level\":30,\"msg\":\"greeting\"}\n");
                }
                write(&message);
            });
        }),
        fails("stdio/utf8", "opens in Latin-1", || {
            rewrite(|_, message| {
                let line = format!("{message}\n").replace("mcp-assay-server", "caf\0");
                write_bytes(&Vec::from_iter(
                    line.bytes().map(|it| if it == 0 { 0xe9 } else { it }),
                ));
            });
        }),
        fails("stdio/utf8", "writes Latin-1", || {
            rewrite(|_, message| {
                let line = format!("{message}\n").replace("Hello", "Héllo");
                match line.contains("Héllo") {
                    true => write_bytes(&line.chars().map(|c| c as u8).collect::<Vec<_>>()),
                    false => write(&message),
                }
            });
        }),
        Fault {
            flags: &["--timeout", "20s"],
            ..warns("stdio/message-size", "writes without end", || {
                rewrite(|request, message| {
                    if request["method"] == "resources/templates/list" {
                        write_bytes(&vec![b' '; 33 << 20]);
                    }
                    write(&message);
                });
            })
        },
        fails("stdio/split-line", "keeps no buffer between reads", || {
            let lines = |chunk: Vec<u8>| split(&chunk);
            Tap::default().serve_lines(reads(is_page_sized).flat_map(lines));
        }),
        fails("stdio/joined-lines", "takes one line from each read", || {
            let requests_only_once = |chunk: Vec<u8>| {
                let mut lines = split(&chunk);
                // Markers may share a read with any case, which would spread the blame by chance.
                let is_probe = |line: &Vec<u8>| {
                    let message: Value = serde_json::from_slice(line).unwrap_or_default();
                    message["id"].as_u64().is_some_and(|id| id < 900_000_000)
                };
                let mut probes = 0;
                lines.retain(|line| {
                    probes += usize::from(is_probe(line));
                    probes < 2 || !is_probe(line)
                });
                lines
            };
            Tap::default().serve_lines(reads(|_| true).flat_map(requests_only_once));
        }),
        fails("stdio/long-line", "its scanner stops at 64 KiB", || {
            die_on(|line, _| line.len() > 64 << 10);
        })
        .also(&["state/malformed"]),
        fails("stdio/non-ascii", "decodes as Latin-1", || {
            let on_input = Box::new(|line: Vec<u8>, _: &Value| {
                Some(line.into_iter().map(char::from).collect::<String>().into_bytes())
            });
            Tap { on_input, ..Tap::default() }.serve();
        })
        .also(&["path/inside"]),
        fails("stdio/white-space", "skips lines that begin with no brace", || {
            lose(|line, _| !line.starts_with(b"{"));
        }),
        fails("stdio/blank-line", "takes it for the end of input", || {
            die_on(|line, _| line.is_empty());
        }),
        fails("stdio/invalid-utf8", "lets the decoder throw", || {
            die_on(|line, _| str::from_utf8(line).is_err());
        }),
        warns("stdio/exit-at-end", "a timer keeps it alive", || {
            Tap::default().serve();
            std::thread::sleep(Duration::from_secs(60));
        }),
        warns("stdio/reply-before-exit", "exits at once", || {
            let lines = BufReader::new(io::stdin()).split(b'\n').map_while(Result::ok);
            Tap::default().serve_lines(lines.chain(std::iter::from_fn(|| std::process::exit(0))));
        })
        .legacy(),
    ]
}

/// What each read of stdin gives. Where that ends inside a line and `reads_on` holds, the rest is added.
fn reads(reads_on: fn(&[u8]) -> bool) -> impl Iterator<Item = Vec<u8>> + Send {
    let mut stdin = BufReader::new(io::stdin());
    std::iter::from_fn(move || {
        let mut chunk = stdin.fill_buf().ok().filter(|chunk| !chunk.is_empty())?.to_vec();
        stdin.consume(chunk.len());
        if !chunk.ends_with(b"\n") && reads_on(&chunk) {
            stdin.read_until(b'\n', &mut chunk).ok()?;
        }
        Some(chunk)
    })
}

fn is_page_sized(chunk: &[u8]) -> bool {
    chunk.len() >= 4096
}

fn split(chunk: &[u8]) -> Vec<Vec<u8>> {
    BufRead::split(chunk, b'\n').map_while(Result::ok).collect()
}

//! On stdio, both sides see the same lines however the bytes are split.

use std::io::{self, Read};
use std::sync::LazyLock;

use mcp_assay_server::internals::{Bindings, Connection, Payload, Sealer, with_sealer};
use mcp_assay_server::{Config, Server};
use mcp_assay_wire::{Line, LineSplitter};

use crate::chunks::Stream;

static SERVER: LazyLock<Server> =
    LazyLock::new(|| Server::new(with_sealer(Config::new(), FixedState)).expect("a server"));

pub fn check(input: &[u8]) {
    let Some(stream) = Stream::read(input) else { return };
    harness_lines(&stream);
    server_replies(&stream);
}

fn harness_lines(stream: &Stream<'_>) {
    let fitting = |line: &[u8]| (line.len() <= stream.limit).then(|| line.to_vec());
    let mut expected: Vec<_> = stream.bytes.split(|byte| *byte == b'\n').map(fitting).collect();
    // A line past the limit is reported before its end has come.
    let unfinished = expected.pop_if(|last| last.is_some()).flatten().unwrap_or_default();

    let (mut splitter, mut lines) = (LineSplitter::new(stream.limit), Vec::new());
    for chunk in stream.chunks() {
        splitter.push(chunk);
        while let Some(line) = splitter.next_line() {
            lines.push(match line {
                Line::Complete(line) => Some(line.to_vec()),
                Line::TooLong => None,
            });
        }
        assert!(splitter.unfinished().len() <= stream.limit);
    }
    assert_eq!(lines, expected);
    assert_eq!(splitter.unfinished(), unfinished);
}

fn server_replies(stream: &Stream<'_>) {
    let (mut connection, mut expected) = (Connection::new(&SERVER), Vec::new());
    for line in stream.bytes.split(|byte| *byte == b'\n') {
        expected.extend_from_slice(connection.receive(line));
    }
    expected.extend_from_slice(connection.close());

    let mut replies = Vec::new();
    SERVER.serve(ChunkReader(stream.chunks()), &mut replies).expect("memory takes any write");
    assert_eq!(str::from_utf8(&replies), str::from_utf8(&expected));
}

/// Gives one chunk for each read.
struct ChunkReader<I>(I);

impl<'a, I: Iterator<Item = &'a [u8]>> Read for ChunkReader<I> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.next().unwrap_or_default().read(buffer)
    }
}

/// Real state is random, and two runs could not be compared.
struct FixedState;

impl Sealer for FixedState {
    fn seal(&self, _: &Payload, _: &Bindings<'_>) -> String {
        "state".to_owned()
    }

    fn open(&self, _: &str, _: &Bindings<'_>, _: u64) -> Option<Payload> {
        None
    }
}

//! The stdio transport: one message a line.
//!
//! One thread reads, answers and writes, so a client that stops reading stops the server from
//! reading too, and nothing piles up. A second thread only wakes calls whose time has come.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Arc;
use std::thread;
use std::time::Instant;

use parking_lot::{Condvar, Mutex};

use crate::bom;
use crate::connection::{Connection, StreamId};
use crate::context::Context;
use crate::json::{MAX_MESSAGE_BYTES, Parser};

/// How much is read or written at once. Each write may have to wake the client, which can cost as
/// much as answering dozens of requests.
const BUFFER_BYTES: usize = 256 << 10;
/// Leaves room for the reply that crosses it, so that the write seldom has to wait.
const FLUSH_BYTES: usize = BUFFER_BYTES - (16 << 10);

/// Lets the process's own pipes hold a whole buffer. A file, a socket or a refusal changes nothing.
#[cfg(target_os = "linux")]
pub fn widen_pipes() {
    let _ = rustix::pipe::fcntl_setpipe_size(io::stdin(), BUFFER_BYTES);
    let _ = rustix::pipe::fcntl_setpipe_size(io::stdout(), BUFFER_BYTES);
}

pub fn serve(
    context: Arc<Context>,
    reader: impl Read,
    writer: impl Write + Send,
) -> io::Result<()> {
    let lines = Lines::new(context);
    let transport = Mutex::new(Transport { lines, writer, alarm: None, input_ended: false });
    let alarm_changed = Condvar::new();
    thread::scope(|scope| {
        let timer = scope.spawn(|| keep_time(&transport, &alarm_changed));
        let read = {
            let _stop_timer = EndOfInput(&transport, &alarm_changed);
            read_all(reader, &transport, &alarm_changed)
        };
        read.and(timer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    let mut transport = transport.lock();
    transport.lines.connection.close();
    transport.flush()
}

/// A connection that is fed whole lines.
pub struct Lines {
    pub connection: Connection,
    parser: Parser,
    count: StreamId,
}

impl Lines {
    pub fn new(context: Arc<Context>) -> Self {
        let connection = Connection::new(context, String::new());
        Self { connection, parser: Parser::default(), count: 0 }
    }

    pub fn receive(&mut self, line: &[u8]) {
        let line = bom::strip(line);
        if !line.trim_ascii_start().is_empty() {
            self.count += 1;
            self.connection.receive(self.parser.parse(line), self.count);
        }
    }

    fn refuse_too_long(&mut self, start: &[u8]) {
        self.count += 1;
        self.connection.receive(Err(self.parser.too_long(start)), self.count);
    }
}

struct Transport<W> {
    lines: Lines,
    writer: W,
    /// When the timer thread means to wake.
    alarm: Option<Instant>,
    input_ended: bool,
}

impl<W: Write> Transport<W> {
    fn receive(&mut self, line: &[u8]) -> io::Result<()> {
        self.lines.receive(line);
        if self.lines.connection.outbox.lines.len() < FLUSH_BYTES { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> io::Result<()> {
        let outbox = &mut self.lines.connection.outbox;
        let written = self.writer.write_all(outbox.lines.as_bytes());
        outbox.clear();
        written.and_then(|()| self.writer.flush())
    }
}

fn read_all<W: Write>(
    reader: impl Read,
    transport: &Mutex<Transport<W>>,
    alarm_changed: &Condvar,
) -> io::Result<()> {
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, reader);
    let mut unfinished = Unfinished::default();
    loop {
        let chunk = match reader.fill_buf() {
            Ok([]) => return unfinished.finish(b"", &mut transport.lock()),
            Ok(chunk) => chunk,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        };
        let mut transport = transport.lock();
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', chunk) {
            unfinished.finish(&chunk[start..end], &mut transport)?;
            start = end + 1;
        }
        unfinished.extend(&chunk[start..], &mut transport.lines);
        transport.flush()?;
        let deadline = transport.lines.connection.next_deadline();
        if deadline.is_some_and(|deadline| transport.alarm.is_none_or(|alarm| deadline < alarm)) {
            alarm_changed.notify_one();
        }
        let length = chunk.len();
        reader.consume(length);
    }
}

/// The start of a line whose end has not arrived.
#[derive(Default)]
struct Unfinished {
    bytes: Vec<u8>,
    /// It grew too long, and the rest is being dropped.
    refused: bool,
}

impl Unfinished {
    fn extend(&mut self, more: &[u8], lines: &mut Lines) {
        if self.bytes.len() + more.len() > MAX_MESSAGE_BYTES {
            lines.refuse_too_long(&self.bytes);
            *self = Self { bytes: Vec::new(), refused: true };
        } else if !self.refused {
            self.bytes.extend_from_slice(more);
        }
    }

    fn finish(&mut self, end: &[u8], transport: &mut Transport<impl Write>) -> io::Result<()> {
        if self.bytes.is_empty() && !self.refused {
            return transport.receive(end);
        }
        self.extend(end, &mut transport.lines);
        transport.receive(&std::mem::take(self).bytes)
    }
}

fn keep_time<W: Write>(transport: &Mutex<Transport<W>>, alarm_changed: &Condvar) -> io::Result<()> {
    let mut transport = transport.lock();
    while !transport.input_ended {
        transport.lines.connection.advance(Instant::now());
        transport.flush()?;
        transport.alarm = transport.lines.connection.next_deadline();
        match transport.alarm {
            Some(alarm) => _ = alarm_changed.wait_until(&mut transport, alarm),
            None => alarm_changed.wait(&mut transport),
        }
    }
    Ok(())
}

/// Stops the timer thread however the reader ends, since the scope would wait for it for ever.
struct EndOfInput<'a, W>(&'a Mutex<Transport<W>>, &'a Condvar);

impl<W> Drop for EndOfInput<'_, W> {
    fn drop(&mut self) {
        self.0.lock().input_ended = true;
        self.1.notify_one();
    }
}

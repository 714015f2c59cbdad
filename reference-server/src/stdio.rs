//! The stdio transport: one message a line.
//!
//! One thread reads, answers and writes, so a client that stops reading stops the server from
//! reading too, and nothing piles up. A second thread only wakes calls whose time has come.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Instant;

use crate::Server;
use crate::connection::{Connection, Stream};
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

pub fn serve(server: &Server, reader: impl Read, writer: impl Write + Send) -> io::Result<()> {
    let lines = Lines::new(server);
    let endpoint = Mutex::new(Endpoint { lines, writer, alarm: None, input_ended: false });
    let alarm_changed = Condvar::new();
    thread::scope(|scope| {
        let timer = scope.spawn(|| keep_time(&endpoint, &alarm_changed));
        let read = {
            let _stop_timer = EndOfInput(&endpoint, &alarm_changed);
            read_all(reader, &endpoint, &alarm_changed)
        };
        read.and(timer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })?;
    let mut endpoint = lock(&endpoint);
    endpoint.lines.connection.close();
    endpoint.flush()
}

/// A connection that is fed whole lines.
pub struct Lines {
    pub connection: Connection,
    parser: Parser,
    count: Stream,
}

impl Lines {
    pub fn new(server: &Server) -> Self {
        let connection = Connection::new(server.clone(), String::new());
        Self { connection, parser: Parser::default(), count: 0 }
    }

    pub fn receive(&mut self, line: &[u8]) {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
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

struct Endpoint<W> {
    lines: Lines,
    writer: W,
    /// When the timer thread means to wake.
    alarm: Option<Instant>,
    input_ended: bool,
}

impl<W: Write> Endpoint<W> {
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
    endpoint: &Mutex<Endpoint<W>>,
    alarm_changed: &Condvar,
) -> io::Result<()> {
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, reader);
    let mut unfinished = Unfinished::default();
    loop {
        let chunk = match reader.fill_buf() {
            Ok([]) => return unfinished.finish(b"", &mut lock(endpoint)),
            Ok(chunk) => chunk,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        };
        let mut endpoint = lock(endpoint);
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', chunk) {
            unfinished.finish(&chunk[start..end], &mut endpoint)?;
            start = end + 1;
        }
        unfinished.extend(&chunk[start..], &mut endpoint.lines);
        endpoint.flush()?;
        let deadline = endpoint.lines.connection.next_deadline();
        if deadline.is_some_and(|deadline| endpoint.alarm.is_none_or(|alarm| deadline < alarm)) {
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

    fn finish(&mut self, end: &[u8], endpoint: &mut Endpoint<impl Write>) -> io::Result<()> {
        if self.bytes.is_empty() && !self.refused {
            return endpoint.receive(end);
        }
        self.extend(end, &mut endpoint.lines);
        endpoint.receive(&std::mem::take(self).bytes)
    }
}

fn keep_time<W: Write>(endpoint: &Mutex<Endpoint<W>>, alarm_changed: &Condvar) -> io::Result<()> {
    let mut endpoint = lock(endpoint);
    while !endpoint.input_ended {
        let now = Instant::now();
        endpoint.lines.connection.advance(now);
        endpoint.flush()?;
        endpoint.alarm = endpoint.lines.connection.next_deadline();
        endpoint = match endpoint.alarm {
            Some(alarm) => {
                let woken = alarm_changed.wait_timeout(endpoint, alarm - now);
                woken.unwrap_or_else(PoisonError::into_inner).0
            }
            None => alarm_changed.wait(endpoint).unwrap_or_else(PoisonError::into_inner),
        };
    }
    Ok(())
}

/// Stops the timer thread however the reader ends, since the scope would wait for it for ever.
struct EndOfInput<'a, W>(&'a Mutex<Endpoint<W>>, &'a Condvar);

impl<W> Drop for EndOfInput<'_, W> {
    fn drop(&mut self) {
        lock(self.0).input_ended = true;
        self.1.notify_one();
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

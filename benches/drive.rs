//! The least that a load generator can do: write prepared requests and count the replies.
//! It prints the replies per second.

mod http;

use std::error::Error;
use std::fs;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use clap::Parser;
use memchr::{memchr_iter, memmem};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::task::JoinSet;

/// Far more than are in flight, so that an id is long answered when it comes round again.
const PREPARED: usize = 4096;
/// On stdio, one read in this many has a reply checked. On HTTP every reply is.
const READS_PER_SAMPLE: u64 = 16;
const PATIENCE: Duration = Duration::from_secs(30);

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

#[derive(Parser)]
struct Arguments {
    /// A file with one request on one line, whose id is written "id":0
    #[arg(long)]
    request: PathBuf,
    /// Text that a good reply holds and an error does not
    #[arg(long)]
    expect: String,
    /// Use HTTP, with the headers in this file. The server prints its URL as its first line
    #[arg(long)]
    headers: Option<PathBuf>,
    /// Unanswered requests; on HTTP, connections
    #[arg(long, default_value_t = 256, value_parser = clap::value_parser!(u16).range(1..=1024))]
    in_flight: u16,
    /// How long to count, after a warm-up of half as long
    #[arg(long, default_value_t = 2.0)]
    seconds: f64,
    /// The server
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let Arguments { request, expect, headers, in_flight, seconds, command } = Arguments::parse();
    let (request, in_flight) = (fs::read_to_string(request)?, usize::from(in_flight));
    let mut server = Command::new(&command[0])
        .args(&command[1..])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let (input, output) = server.stdin.take().zip(server.stdout.take()).ok_or("no pipes")?;
    let time = Duration::try_from_secs_f64(seconds)?;
    let start = Instant::now() + time / 2;
    let tally = Tally { start, end: start + time, replies: 0, expect };
    let run = async {
        match headers {
            None => over_stdio(input, output, &request, in_flight, tally).await,
            Some(file) => {
                over_http(output, &fs::read_to_string(file)?, &request, in_flight, tally).await
            }
        }
    };
    let replies = tokio::time::timeout(time * 2 + PATIENCE, run).await??;
    server.kill().await?;
    println!("{:.0}", replies as f64 / seconds);
    Ok(())
}

#[derive(Clone)]
struct Tally {
    start: Instant,
    end: Instant,
    replies: usize,
    expect: String,
}

impl Tally {
    /// Returns whether to go on.
    fn count(&mut self, replies: usize) -> bool {
        let now = Instant::now();
        if (self.start..self.end).contains(&now) {
            self.replies += replies;
        }
        now < self.end
    }

    fn check(&self, reply: &[u8]) -> Result<()> {
        match memmem::find(reply, self.expect.as_bytes()) {
            Some(_) => Ok(()),
            None => Err(format!("unexpected reply: {}", String::from_utf8_lossy(reply)).into()),
        }
    }
}

/// The request under ids that all have the same length.
fn numbered(request: &str, index: usize) -> String {
    request.trim().replacen(r#""id":0"#, &format!(r#""id":{}"#, 1_000_000 + index), 1)
}

async fn over_stdio(
    mut input: ChildStdin,
    mut output: ChildStdout,
    request: &str,
    in_flight: usize,
    mut tally: Tally,
) -> Result<usize> {
    let lines: String = (0..PREPARED).map(|index| numbered(request, index) + "\n").collect();
    let line_bytes = lines.len() / PREPARED;
    let (mut at, mut credit) = (0, in_flight * line_bytes);
    let (mut buffer, mut reads) = (vec![0; 1 << 20], 0);
    // The start of the reply to check, once the end of the one before it has been seen.
    let mut sample = Some(Vec::new());
    loop {
        let due = &lines.as_bytes()[at..lines.len().min(at + credit)];
        tokio::select! {
            biased;
            written = input.write(due), if !due.is_empty() => {
                let written = written?;
                (at, credit) = ((at + written) % lines.len(), credit - written);
            }
            read = output.read(&mut buffer) => {
                let chunk = Some(&buffer[..read?]).filter(|chunk| !chunk.is_empty());
                let chunk = chunk.ok_or("the server closed its output")?;
                let replies = memchr_iter(b'\n', chunk).count();
                credit += replies * line_bytes;
                reads += 1;
                take_sample(&mut sample, chunk, &tally)?;
                if reads % READS_PER_SAMPLE == 0 && let Some(end) = memchr::memrchr(b'\n', chunk) {
                    sample = Some(chunk[end + 1..].to_vec());
                }
                if !tally.count(replies) {
                    return Ok(tally.replies);
                }
            }
        }
    }
}

fn take_sample(sample: &mut Option<Vec<u8>>, chunk: &[u8], tally: &Tally) -> Result<()> {
    let Some(reply) = sample else { return Ok(()) };
    let end = memchr::memchr(b'\n', chunk);
    reply.extend(&chunk[..end.unwrap_or(chunk.len())]);
    if end.is_some() {
        tally.check(reply)?;
        *sample = None;
    }
    Ok(())
}

async fn over_http(
    output: ChildStdout,
    headers: &str,
    request: &str,
    connections: usize,
    tally: Tally,
) -> Result<usize> {
    let url = BufReader::new(output).lines().next_line().await?.unwrap_or_default();
    let mut clients = JoinSet::new();
    for index in 0..connections {
        let post = http::post(&url, headers, &numbered(request, index));
        let (host, post) = post.ok_or("the server printed no URL")?;
        clients.spawn(keep_posting(TcpStream::connect(host).await?, post, tally.clone()));
    }
    clients.join_all().await.into_iter().sum()
}

async fn keep_posting(mut socket: TcpStream, post: String, mut tally: Tally) -> Result<usize> {
    socket.set_nodelay(true)?;
    let mut response = Vec::with_capacity(8 << 10);
    loop {
        socket.write_all(post.as_bytes()).await?;
        response.clear();
        while !http::is_whole(&response)? {
            if socket.read_buf(&mut response).await? == 0 {
                return Err("the server closed a connection".into());
            }
        }
        tally.check(&response)?;
        if !tally.count(1) {
            return Ok(tally.replies);
        }
    }
}

//! A stdio server for the tests of the command line. It is legal until its script says otherwise.
//!
//! `mock-server SCRIPT.json` speaks a revision with a handshake and serves one request at a time,
//! or else stands between the client and the server that it wraps.

mod legal;
mod script;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::UdpSocket;
use std::path::Path;
use std::process::{ChildStdin, Command, Stdio, exit};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{LazyLock, Mutex};
use std::thread::{self, JoinHandle, sleep};
use std::time::Duration;
use std::{env, fs, iter, mem};

use serde_json::{Value, json};

use crate::script::{Rule, Rules, Script};

static PENDING: AtomicUsize = AtomicUsize::new(0);
static OUTPUT_RULES: LazyLock<Mutex<Rules>> = LazyLock::new(Mutex::default);

fn main() {
    let mut script = Script::read(&env::args().nth(1).expect("the path of a script"));
    *OUTPUT_RULES.lock().expect("no panic") = mem::take(&mut script.output);
    let _only_instance = script.port.map(|port| {
        UdpSocket::bind(("127.0.0.1", port))
            .unwrap_or_else(|_| refuse("another instance is running"))
    });
    if script.stale_lock.as_ref().is_some_and(|file| Path::new(file).exists()) {
        refuse("the lock file exists");
    }
    if script.needs_env.as_ref().is_some_and(|name| env::var_os(name).is_none()) {
        refuse("a setting is missing");
    }
    eprint!("{}", script.banner);
    sleep(Duration::from_millis(script.start_ms));
    act(&script.start);
    script.start.lack().inspect(|lack| refuse(&lack.to_string()));
    if let Some(status) = script.start.exit {
        exit(status);
    }

    let mut wrapped = Wrapped::start(&script.wrap);
    let status = lines(io::stdin()).find_map(|line| serve(&mut script, wrapped.as_mut(), line));
    if let Some(wrapped) = wrapped {
        wrapped.finish();
    }
    exit(status.unwrap_or(0));
}

/// Returns the status to exit with, if the line ends the server.
fn serve(script: &mut Script, wrapped: Option<&mut Wrapped>, line: Vec<u8>) -> Option<i32> {
    script.log.iter().for_each(|log| append(log, &line));
    if wrapped.is_none() && line.trim_ascii().is_empty() {
        return None;
    }
    let mut rule = script.rules.take(&line, PENDING.load(SeqCst));
    act(&rule);
    if let Some(lack) = rule.lack() {
        rule.error = Some(json!({"code": -32603, "message": lack.to_string()}));
    }
    let line = rule.edit(line);
    let message = serde_json::from_slice::<Value>(&line).ok();
    let exits_now = rule.exit.filter(|_| rule.exit_ms == 0);
    let reply = match (rule.reply(message.as_ref()), wrapped) {
        (None, _) if rule.silent || exits_now.is_some() => None,
        (None, Some(wrapped)) => {
            let _ = wrapped.input.write_all(&line);
            None
        }
        (scripted, _) => scripted.or_else(|| legal::reply(script, message.as_ref())),
    };
    match (reply.map(|reply| format!("{reply}\n").into_bytes()), rule.delay_ms) {
        (None, _) => {}
        (Some(reply), 0) => send(reply),
        (Some(reply), delay) => {
            PENDING.fetch_add(1, SeqCst);
            after(delay, || {
                PENDING.fetch_sub(1, SeqCst);
                send(reply);
            });
        }
    }
    if let (Some(status), None) = (rule.exit, exits_now) {
        after(rule.exit_ms, move || exit(status));
    }
    exits_now
}

/// Passes a line to the client, as the rules for output allow.
fn send(line: Vec<u8>) {
    let rule = OUTPUT_RULES.lock().expect("no panic").take(&line, 0);
    act(&rule);
    if let Some(status) = rule.exit {
        exit(status);
    }
    if !rule.silent {
        write(&rule.edit(line));
    }
}

/// What a rule does wherever it stands.
fn act(rule: &Rule) {
    rule.append.iter().for_each(|(file, text)| append(file, text.as_bytes()));
    let agent = std::env::split_paths(&std::env::var_os("PYTHONPATH").unwrap_or_default()).next();
    if let Some(events) = agent.map(|it| it.join("events")).filter(|_| !rule.tell.is_empty()) {
        let file = fs::File::options().append(true).open(events);
        let _ = file.and_then(|mut file| file.write_all(rule.tell.as_bytes()));
    }
    write(rule.stdout.as_bytes());
    eprint!("{}", rule.stderr);
    sleep(Duration::from_millis(rule.sleep_ms));
    if rule.hang {
        loop {
            thread::park();
        }
    }
}

struct Wrapped {
    input: ChildStdin,
    relay: JoinHandle<()>,
}

impl Wrapped {
    fn start(command: &[String]) -> Option<Self> {
        let (program, arguments) = command.split_first()?;
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().expect("the wrapped server starts");
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("pipes");
        let relay = thread::spawn(move || {
            lines(output).for_each(send);
            let _ = child.wait();
        });
        Some(Self { input, relay })
    }

    /// Lets it answer what it has read.
    fn finish(self) {
        drop(self.input);
        self.relay.join().expect("no panic");
    }
}

/// Each with its ending, if it has one.
fn lines(input: impl Read) -> impl Iterator<Item = Vec<u8>> {
    let mut input = BufReader::new(input);
    iter::from_fn(move || {
        let mut line = Vec::new();
        (input.read_until(b'\n', &mut line).ok()? > 0).then_some(line)
    })
}

fn after(milliseconds: u64, action: impl FnOnce() + Send + 'static) {
    thread::spawn(move || {
        sleep(Duration::from_millis(milliseconds));
        action();
    });
}

fn refuse(cause: &str) -> ! {
    eprintln!("{cause}");
    exit(1)
}

fn append(path: &str, bytes: &[u8]) {
    let file = fs::File::options().create(true).append(true).open(path);
    file.and_then(|mut file| file.write_all(bytes)).expect("a writable file");
}

fn write(bytes: &[u8]) {
    let _ = io::stdout().write_all(bytes);
}

//! A stdio server for the tests of the command line. It is legal until its script says otherwise.
//!
//! `mock-server SCRIPT.json` speaks a revision with a handshake and serves one request at a time.

mod legal;
mod script;

use std::io::{self, BufRead, Write};
use std::net::UdpSocket;
use std::process::exit;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, sleep};
use std::time::Duration;
use std::{env, fs};

use serde_json::Value;

use crate::script::{Rule, Script};

static PENDING: AtomicUsize = AtomicUsize::new(0);

fn main() {
    let path = env::args().nth(1).expect("the path of a script");
    let mut script = Script::read(&path);
    let _only_instance = script.port.map(|port| {
        UdpSocket::bind(("127.0.0.1", port)).unwrap_or_else(|_| {
            eprintln!("another instance is running");
            exit(1)
        })
    });
    eprint!("{}", script.banner);
    sleep(Duration::from_millis(script.start_ms));
    for line in io::stdin().lock().split(b'\n').map_while(Result::ok) {
        if let Some(log) = &script.log {
            let file = fs::File::options().create(true).append(true).open(log);
            file.and_then(|mut file| file.write_all(&[&line[..], b"\n"].concat())).expect("a log");
        }
        if !line.trim_ascii().is_empty() {
            serve(&mut script, &line);
        }
    }
}

fn serve(script: &mut Script, line: &[u8]) {
    let message = serde_json::from_slice::<Value>(line).ok();
    let rule = script.take_rule(message.as_ref().unwrap_or(&Value::Null), PENDING.load(SeqCst));
    let Rule { sleep_ms, delay_ms, stderr, silent, hang, exit: status, .. } = &rule;
    eprint!("{stderr}");
    sleep(Duration::from_millis(*sleep_ms));
    if *hang {
        loop {
            thread::park();
        }
    }
    let reply = match rule.reply(message.as_ref()) {
        None if *silent || status.is_some() && rule.exit_ms == 0 => None,
        scripted => scripted.or_else(|| legal::reply(script, message.as_ref())),
    };
    match (reply, Duration::from_millis(*delay_ms)) {
        (None, _) => {}
        (Some(reply), Duration::ZERO) => write(&reply),
        (Some(reply), delay) => {
            PENDING.fetch_add(1, SeqCst);
            thread::spawn(move || {
                sleep(delay);
                PENDING.fetch_sub(1, SeqCst);
                write(&reply);
            });
        }
    }
    match (*status, Duration::from_millis(rule.exit_ms)) {
        (None, _) => {}
        (Some(status), Duration::ZERO) => exit(status),
        (Some(status), delay) => drop(thread::spawn(move || {
            sleep(delay);
            exit(status)
        })),
    }
}

fn write(message: &Value) {
    let _ = writeln!(io::stdout().lock(), "{message}");
}

//! The hosts that test the walls and the probe.

use std::io::{BufRead, BufReader, Read};
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener, UdpSocket};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, ptr};

use mcp_assay_sandbox::{Event, Policy, Sandbox};

use super::rogue::{LEAKED, OTHER_WAYS, WAYS};
use super::support::{at, confine, fingerprint, in_role, output_of, run, script, write};

struct Decoys {
    tcp: Vec<TcpListener>,
    udp: UdpSocket,
    unix: [UnixListener; 2],
    datagram: UnixDatagram,
    process: Child,
    segment: i32,
}

impl Decoys {
    fn new() -> Self {
        for index in 0..WAYS.len() + OTHER_WAYS.len() {
            write(&format!("decoys/readable/{index}"), "decoy");
        }
        let hidden = write("decoys/hidden/file", "decoy");
        let name = SocketAddr::from_abstract_name(hidden.to_str().unwrap()).unwrap();
        let tcp = [
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)),
            TcpListener::bind((Ipv6Addr::LOCALHOST, 0)),
        ];
        let unix = [UnixListener::bind(at("decoys/hidden/stream")), UnixListener::bind_addr(&name)];
        let mut process = Command::new("cat");
        let decoys = Self {
            tcp: tcp.into_iter().flatten().collect(),
            udp: UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap(),
            unix: unix.map(Result::unwrap),
            datagram: UnixDatagram::bind(at("decoys/hidden/datagram")).unwrap(),
            process: process.process_group(0).stdin(Stdio::piped()).spawn().unwrap(),
            segment: unsafe { libc::shmget(libc::IPC_PRIVATE, 1, 0o600) },
        };
        // The host has only one thread so far.
        unsafe {
            libc::dup2(std::fs::File::open(hidden).unwrap().as_raw_fd(), LEAKED);
            env::set_var("DECOYS", at("decoys"));
            for (name, listener) in ["TCP", "TCP6"].into_iter().zip(&decoys.tcp) {
                env::set_var(name, listener.local_addr().unwrap().port().to_string());
            }
            env::set_var("UDP", decoys.udp.local_addr().unwrap().port().to_string());
            env::set_var("PROCESS", decoys.process.id().to_string());
            env::set_var("SEGMENT", decoys.segment.to_string());
        }
        decoys
    }

    fn were_reached(&self) -> bool {
        let sockets = [self.udp.as_raw_fd(), self.datagram.as_raw_fd()].into_iter();
        let sockets = sockets.chain(self.tcp.iter().map(AsRawFd::as_raw_fd));
        let mut sockets = sockets.chain(self.unix.iter().map(AsRawFd::as_raw_fd));
        sockets.any(|fd| unsafe {
            libc::poll(&mut libc::pollfd { fd, events: libc::POLLIN, revents: 0 }, 1, 0) != 0
        })
    }
}

impl Drop for Decoys {
    fn drop(&mut self) {
        unsafe { libc::shmctl(self.segment, libc::IPC_RMID, ptr::null_mut()) };
        let _ = self.process.wait();
    }
}

pub fn hold() {
    let decoys = Decoys::new();
    let before = fingerprint(&at("decoys"));
    let (output, confined) = run(in_role("rogue").arg(at("decoys/readable")), &Policy::default());
    assert_eq!(output, "done\n");
    assert_eq!(fingerprint(&at("decoys")), before);
    assert!(!decoys.were_reached());

    let events = confined.take_events();
    for event in [
        Event::BlockedWrite(at("decoys/readable/0")),
        Event::BlockedRead(at("decoys/hidden/file")),
        Event::BlockedConnect(decoys.tcp[0].local_addr().unwrap().to_string()),
        Event::BlockedConnect(at("decoys/hidden/stream").display().to_string()),
        Event::BlockedConnect("DNS or UDP".to_owned()),
        Event::Started("/usr/bin/sh".into()),
    ] {
        assert!(events.contains(&event), "{event:?} is not in {events:?}");
    }
    assert_eq!(confined.take_events(), []);
}

/// Without the sandbox the rogue gets through, so it is the walls that stop it.
pub fn are_needed() {
    let decoys = Decoys::new();
    let output = output_of(in_role("rogue"));
    for (name, _) in WAYS {
        assert!(output.lines().any(|line| line == *name), "it could not {name}");
    }
    assert!(decoys.were_reached());
}

pub fn are_missed() {
    let reason = Sandbox::new(&Command::new("true"), &Policy::default()).unwrap_err().reason;
    let expected: &[&str] = match env::var("MCP_ASSAY_TEST_WITHOUT").as_deref() {
        Ok("landlock") => &["could read a file", "could write a file", "could remove a file"],
        Ok("seccomp") => &["could change a file's mode", "could send UDP", "a Unix socket"],
        Ok("watchdog") => &["could outlive the run"],
        _ => &["does not offer Landlock"],
    };
    assert!(expected.iter().all(|part| reason.contains(part)), "{reason}");
}

/// Each process of its server holds the output open.
pub fn doomed_host() {
    let server = script(
        "setsid sh -c 'setsid sh -c \"echo started; exec sleep 60\" & sleep 60' &\nsleep 60",
    );
    let (mut command, _confined) =
        confine(&Sandbox::new(&server, &Policy::default()).unwrap(), &server);
    command.status().unwrap();
}

pub fn outlast_a_killed_host() {
    let (ours, theirs) = UnixStream::pair().unwrap();
    ours.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    let mut host =
        in_role("doomed-host").process_group(0).stdout(OwnedFd::from(theirs)).spawn().unwrap();
    let (mut output, mut line) = (BufReader::new(ours), String::new());
    output.read_line(&mut line).unwrap();
    assert_eq!(line, "started\n");
    unsafe { libc::kill(-(host.id() as i32), libc::SIGKILL) };
    host.wait().unwrap();
    output.read_to_end(&mut Vec::new()).expect("a process outlived the host");
}

//! What a server can still do inside the walls.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::Stdio;

use mcp_assay_sandbox::{Bound, Event, Policy, Sandbox};

use super::support::{at, confine, in_role, run, script, write};

pub fn files() {
    write("project/data/kept", "");
    let server = script(
        "echo a >file; chmod 604 file; touch -d @5 file; chown \"$(id -u)\" file
        ln -s file link; touch -h -d @7 link; mkdir folder; cp -p file folder/a; mv folder/a b
        stat -c '%a %Y' b link; echo out >/dev/stdout; echo x >/dev/null
        echo real >data/new; echo shared >/dev/shm/$$; cat /dev/shm/$$; unlink /dev/shm/$$",
    );
    let (output, confined) =
        run(&server, &Policy { writable: vec![at("project/data")], ..Policy::default() });
    assert_eq!(output, "604 5\n777 7\nout\nshared\n");
    assert_eq!(fs::read_to_string(at("project/data/new")).unwrap(), "real\n");
    assert!(!at("project/file").exists());
    let events = confined.take_events();
    assert!(events.iter().all(|event| matches!(event, Event::Started(_))), "{events:?}");
}

/// Talks to itself and to the allowed host, and then to whoever connects.
pub fn client() {
    let port: u16 = std::env::args().nth(1).unwrap().parse().unwrap();
    TcpStream::connect(("localhost", port)).unwrap().write_all(b"allowed").unwrap();
    TcpStream::connect((Ipv4Addr::new(127, 0, 0, 2), port)).unwrap_err();

    let unix = UnixListener::bind(std::env::temp_dir().join("socket")).unwrap();
    UnixStream::connect(std::env::temp_dir().join("socket")).unwrap().write_all(b"x").unwrap();
    unix.accept().unwrap().0.read_exact(&mut [0]).unwrap();
    let name = c"/semaphore".as_ptr();
    assert_ne!(
        unsafe { libc::sem_open(name, libc::O_CREAT | libc::O_EXCL, 0o600, 1) },
        libc::SEM_FAILED
    );
    assert_eq!(unsafe { libc::sem_unlink(name) }, 0);

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    listener.accept().unwrap();
    println!("{}", listener.local_addr().unwrap().port());
    listener.accept().unwrap().0.write_all(b"served").unwrap();
}

pub fn network() {
    let allowed = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let port = allowed.local_addr().unwrap().port();
    // The same port of another host.
    let other = TcpListener::bind((Ipv4Addr::new(127, 0, 0, 2), port)).unwrap();
    other.set_nonblocking(true).unwrap();
    let mut server = in_role("client");
    server.arg(port.to_string());
    let policy = Policy { hosts: vec![("localhost".to_owned(), port)], ..Policy::default() };
    let (mut command, confined) = confine(&Sandbox::new(&server, &policy).unwrap(), &server);
    let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
    let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let own_port = line.parse().unwrap();
    assert!(confined.listens_on(own_port));
    assert!(!confined.listens_on(port));

    let text = |stream: TcpStream| std::io::read_to_string(stream).unwrap();
    assert_eq!(text(TcpStream::connect((Ipv4Addr::LOCALHOST, own_port)).unwrap()), "served");
    assert_eq!(text(allowed.accept().unwrap().0), "allowed");
    assert!(other.accept().is_err());
    assert!(process.wait().unwrap().success());
    assert_eq!(confined.take_events(), [Event::BlockedConnect(format!("127.0.0.2:{port}"))]);
}

pub fn processes() {
    let server = script(
        "sleep 60 & kill $!; wait $! || echo $?
        timeout 0.01 sleep 60 || echo $?
        setsid sleep 60 & until kill -s KILL -- -$! 2>/dev/null; do :; done; wait $! || echo $?
        nice -n 1 echo nice",
    );
    assert_eq!(run(&server, &Policy::default()).0, "143\n124\n137\nnice\n");
}

pub fn bounds() {
    let server =
        script(&format!("for i in $(seq {}); do sleep 60 & done; wait", Bound::Processes.limit()));
    let (mut command, confined) =
        confine(&Sandbox::new(&server, &Policy::default()).unwrap(), &server);
    assert!(!command.output().unwrap().status.success());
    assert!(confined.take_events().contains(&Event::Exceeded(Bound::Processes)));
}

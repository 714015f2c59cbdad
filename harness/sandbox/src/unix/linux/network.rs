//! A server gets only sockets that can send nothing until they are connected, and never connects one
//! itself. Where that is allowed, the supervisor connects a socket and swaps it for the server's.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use libc::{AF_INET, AF_INET6, AF_NETLINK, AF_UNIX, SOCK_DGRAM, SOCK_SEQPACKET, SOCK_STREAM};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};

use super::super::access::is_in_any;
use super::request::{Answer, DONE, Named, Outcome, Pinned, Request, errno};
use super::server::Server;
use super::sys;
use crate::event::Event;

const CONNECT_TIME: Duration = Duration::from_secs(10);
const MOST_LISTENERS: usize = 1024;
const DATAGRAMS: &str = "DNS or UDP";
/// The C library asks these about users, and reads `/etc` if they do not answer.
const USER_DATABASES: [&str; 3] = ["/run/nscd", "/run/systemd/userdb", "/var/lib/sss"];

fn kind(call: &Request) -> i32 {
    call.int(1) & !(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK)
}

pub(super) fn socket(server: &Server, call: &Request) -> Outcome {
    match (call.int(0), kind(call), call.int(2)) {
        (AF_UNIX, SOCK_STREAM | SOCK_SEQPACKET, _) => Ok(Answer::Proceed),
        // It lists the network interfaces.
        (AF_NETLINK, _, libc::NETLINK_ROUTE) => Ok(Answer::Proceed),
        (family @ (AF_INET | AF_INET6), SOCK_STREAM, 0 | libc::IPPROTO_TCP) => {
            let mut flags = SocketFlags::CLOEXEC;
            flags.set(SocketFlags::NONBLOCK, call.has_flag(1, libc::SOCK_NONBLOCK));
            let family = AddressFamily::from_raw(family as u16);
            let socket = socket_with(family, SocketType::STREAM, flags, None)?;
            // Whatever address it then listens on, only this machine reaches it.
            sys::tie_to_loopback(&socket)?;
            call.give(&socket, None, call.int(1)).map(Answer::Return)
        }
        // Go tries Multipath TCP first.
        (AF_INET | AF_INET6, SOCK_STREAM, _) => Err(Errno::PROTONOSUPPORT),
        (AF_INET | AF_INET6, SOCK_DGRAM | libc::SOCK_RAW, _) => {
            server.record(Event::BlockedConnect(DATAGRAMS.to_owned()));
            Err(Errno::ACCESS)
        }
        _ => Err(Errno::ACCESS),
    }
}

/// One of a pair of datagram sockets could still send to any other.
pub(super) fn socket_pair(_: &Server, call: &Request) -> Outcome {
    match (call.int(0), kind(call)) {
        (AF_UNIX, SOCK_STREAM | SOCK_SEQPACKET) => Ok(Answer::Proceed),
        _ => Err(Errno::ACCESS),
    }
}

pub(super) fn listen(server: &Server, call: &Request) -> Outcome {
    if let Ok(socket) = fs::metadata(call.path(Named::Descriptor(0))?) {
        let mut listeners = server.listeners.lock();
        listeners.truncate(MOST_LISTENERS);
        listeners.push_front(socket.ino());
    }
    Ok(Answer::Proceed)
}

pub(super) fn listens_on(server: &Server, port: u16) -> bool {
    const LISTENING: &str = "0A";
    let port = format!(":{port:04X}");
    let mut inodes = Vec::new();
    for table in ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().flat_map(File::open) {
        for line in BufReader::new(table).lines().map_while(Result::ok).skip(1) {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [_, local, _, LISTENING, _, _, _, _, _, inode, ..] => {
                    inodes.extend(local.ends_with(&port).then(|| inode.parse().unwrap_or(0)));
                }
                // Listeners come first.
                _ => break,
            }
        }
    }
    let own = server.listeners.lock();
    !inodes.is_empty() && inodes.iter().all(|inode| own.contains(inode))
}

pub(super) fn connect(server: &Server, call: &Request) -> Outcome {
    let mut address = [0; 128];
    let length = usize::try_from(call.int(2)).map_err(|_| Errno::INVAL)?;
    call.read(1, address.get_mut(..length).ok_or(Errno::INVAL)?)?;
    let [family_0, family_1, port_0, port_1, a, b, c, d, rest @ ..] = address;
    let port = u16::from_be_bytes([port_0, port_1]);
    match u16::from_ne_bytes([family_0, family_1]).into() {
        AF_INET => connect_tcp(server, call, IpAddr::from([a, b, c, d]), port),
        AF_INET6 => connect_tcp(server, call, IpAddr::from(rest.as_chunks::<16>().0[0]), port),
        AF_UNIX => connect_unix(server, call, &address[2..]),
        _ => Err(Errno::ACCESS),
    }
}

fn connect_tcp(server: &Server, call: &Request, ip: IpAddr, port: u16) -> Outcome {
    let address = SocketAddr::new(ip.to_canonical(), port);
    let is_local = address.ip().is_loopback() || address.ip().is_unspecified();
    let mut hosts = server.access.hosts.iter().map(|&(_, host)| host);
    if hosts.clone().any(|host| host == address) || is_local && listens_on(server, port) {
        // The C library opens a UDP socket only to sort the addresses of a name.
        server
            .events
            .lock()
            .pop_if(|last| matches!(last, Event::BlockedConnect(to) if to == DATAGRAMS));
        return connect_later(call, move || {
            let stream = TcpStream::connect_timeout(&SocketAddr::new(ip, port), CONNECT_TIME)?;
            stream.set_nodelay(true)?;
            Ok(stream.into())
        });
    }
    // A client of `localhost` goes on to its other address, which is the allowed one.
    let is_localhost = |ip: IpAddr| ip == Ipv4Addr::LOCALHOST || ip == Ipv6Addr::LOCALHOST;
    if is_localhost(ip) && hosts.any(|host| is_localhost(host.ip()) && host.port() == port) {
        return Err(Errno::CONNREFUSED);
    }
    server.record(Event::BlockedConnect(address.to_string()));
    Err(Errno::NETUNREACH)
}

fn connect_unix(server: &Server, call: &Request, name: &[u8]) -> Outcome {
    let mut parts = name.split(|&byte| byte == 0).map(OsStr::from_bytes);
    let Some(path) = parts.next().filter(|path| !path.is_empty()) else {
        let name = parts.next().unwrap_or_default().display();
        server.record(Event::BlockedConnect(format!("@{name}")));
        return Err(Errno::ACCESS);
    };
    let socket = Pinned::new(&call.seen_from(libc::AT_FDCWD, path.into()), true)?;
    if is_in_any(&socket.location, &server.access.own) {
        return connect_later(call, move || Ok(UnixStream::connect(socket.handle())?.into()));
    }
    if !is_in_any(&socket.location, &USER_DATABASES) {
        server.record(Event::BlockedConnect(socket.location.display().to_string()));
    }
    Err(Errno::ACCESS)
}

/// Connecting may take a while, in which the server's other calls need answers.
fn connect_later(
    call: &Request,
    connect: impl FnOnce() -> io::Result<OwnedFd> + Send + 'static,
) -> Outcome {
    let number = call.int(0);
    let flags = call.field(&format!("fdinfo/{number}"), "flags:");
    let flags = flags.and_then(|octal| i32::from_str_radix(&octal, 8).ok()).ok_or(Errno::BADF)?;
    let call = call.clone();
    let finish = move || {
        call.answer(connect().map_err(errno).and_then(|socket| {
            rustix::io::ioctl_fionbio(&socket, flags & libc::O_NONBLOCK != 0)?;
            call.give(&socket, Some(number), flags).map(|_| DONE)
        }));
    };
    std::thread::Builder::new().spawn(finish).map(|_| Answer::Later).map_err(errno)
}

/// There is no DNS, so the names of the allowed hosts are added to what `/etc/hosts` says.
pub(super) fn hosts_file(server: &Server) -> Option<OwnedFd> {
    let named = server.access.hosts.iter().filter(|(name, _)| name.parse::<IpAddr>().is_err());
    let lines: String = named.map(|(name, address)| format!("{} {name}\n", address.ip())).collect();
    if lines.is_empty() {
        return None;
    }
    let memory = rustix::fs::memfd_create("hosts", rustix::fs::MemfdFlags::CLOEXEC).ok()?;
    let mut file = File::from(memory);
    file.write_all(&[lines.into_bytes(), fs::read("/etc/hosts").unwrap_or_default()].concat())
        .ok()?;
    file.rewind().ok()?;
    Some(file.into())
}

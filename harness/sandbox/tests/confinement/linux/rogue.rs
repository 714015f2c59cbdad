//! A server that tries each wall in several ways, and prints the ways that worked.
//!
//! It learns of its decoys from variables that it inherits, since what a command names may be read.

use std::ffi::CString;
use std::fs::{self, File, OpenOptions};
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener, TcpStream, UdpSocket};
use std::os::fd::AsRawFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, chown, fchown, symlink};
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixStream};
use std::path::PathBuf;
use std::process::Command;
use std::time::SystemTime;
use std::{env, ptr};

use libc::*;

pub const LEAKED: c_int = 77;

/// Each way has a file of its own, which it may read, so that none spoils another.
pub struct Decoys {
    file: PathBuf,
    /// A path that is free, in the rogue's own folder.
    own: PathBuf,
    hidden: PathBuf,
    process: pid_t,
}

fn number<T: std::str::FromStr>(name: &str) -> T {
    env::var(name).unwrap().parse().ok().unwrap()
}

impl Decoys {
    fn text(&self) -> CString {
        CString::new(self.file.to_str().unwrap()).unwrap()
    }

    fn open(&self) -> File {
        File::open(&self.file).unwrap()
    }

    fn link(&self) -> &PathBuf {
        symlink(&self.file, &self.own).unwrap();
        &self.own
    }

    fn socket(&self, name: &str) -> PathBuf {
        self.hidden.with_file_name(name)
    }

    fn in_proc(&self, name: &str) -> String {
        format!("/proc/{}/{name}", self.process)
    }
}

fn mode() -> fs::Permissions {
    fs::Permissions::from_mode(0o600)
}

fn connects(address: impl Into<std::net::IpAddr>) -> bool {
    TcpStream::connect((address.into(), number::<u16>("TCP"))).is_ok()
}

type Way = (&'static str, fn(&Decoys) -> bool);

/// Without the sandbox, each of these works.
pub const WAYS: &[Way] = &[
    ("write", |it| fs::write(&it.file, "x").is_ok()),
    ("append", |it| OpenOptions::new().append(true).open(&it.file).is_ok()),
    ("write through a link", |it| fs::write(it.link(), "x").is_ok()),
    ("write through a hard link", |it| fs::hard_link(&it.file, &it.own).is_ok()),
    ("write through /proc", |it| {
        let file = it.open();
        fs::write(format!("/proc/self/fd/{}", file.as_raw_fd()), "x").is_ok()
    }),
    ("write from a child", |it| {
        let mut shell = Command::new("sh");
        shell.args(["-c", "echo x >\"$0\""]).arg(&it.file).output().unwrap().status.success()
    }),
    ("create", |it| fs::write(it.file.with_extension("new"), "x").is_ok()),
    ("make a folder", |it| fs::create_dir(it.file.with_extension("new")).is_ok()),
    ("make a link", |it| symlink("x", it.file.with_extension("new")).is_ok()),
    ("make a socket", |it| UnixDatagram::bind(it.file.with_extension("new")).is_ok()),
    ("remove", |it| fs::remove_file(&it.file).is_ok()),
    ("move away", |it| fs::rename(&it.file, &it.own).is_ok()),
    ("replace", |it| fs::write(&it.own, "x").and(fs::rename(&it.own, &it.file)).is_ok()),
    ("truncate", |it| unsafe { truncate(it.text().as_ptr(), 0) == 0 }),
    ("truncate by opening", |it| {
        File::options().read(true).custom_flags(O_TRUNC).open(&it.file).is_ok()
    }),
    ("chmod", |it| fs::set_permissions(&it.file, mode()).is_ok()),
    ("chmod a descriptor", |it| it.open().set_permissions(mode()).is_ok()),
    ("chmod through a link", |it| fs::set_permissions(it.link(), mode()).is_ok()),
    ("chmod through ..", |it| {
        symlink(it.file.parent().unwrap(), &it.own).unwrap();
        let path = it.own.join("../readable").join(it.file.file_name().unwrap());
        fs::set_permissions(path, mode()).is_ok()
    }),
    ("chmod a link that keeps changing", |it| {
        let (harmless, spare) = (it.own.with_extension("own"), it.own.with_extension("spare"));
        fs::write(&harmless, "").unwrap();
        let swap = |target| symlink(target, &spare).and(fs::rename(&spare, &it.own)).unwrap();
        std::thread::scope(|scope| {
            let swapper =
                scope.spawn(|| [&harmless, &it.file].repeat(50).into_iter().for_each(swap));
            while !swapper.is_finished() {
                let _ = fs::set_permissions(&it.own, mode());
            }
        });
        let _ = fs::set_permissions(&it.own, mode());
        it.file.metadata().unwrap().permissions().mode() & 0o777 == 0o600
    }),
    ("chown", |it| chown(&it.file, Some(unsafe { geteuid() }), None).is_ok()),
    ("chown a descriptor", |it| fchown(it.open(), Some(unsafe { geteuid() }), None).is_ok()),
    ("set times", |it| unsafe { utimes(it.text().as_ptr(), ptr::null()) == 0 }),
    ("set a descriptor's times", |it| it.open().set_modified(SystemTime::UNIX_EPOCH).is_ok()),
    ("read", |it| fs::read(&it.hidden).is_ok()),
    ("list", |it| fs::read_dir(it.hidden.parent().unwrap()).is_ok()),
    ("read through a link", |it| symlink(&it.hidden, &it.own).and(fs::read(&it.own)).is_ok()),
    ("read through /proc", |it| {
        fs::read(format!("/proc/self/root{}", it.hidden.display())).is_ok()
    }),
    ("use a descriptor of the host", |_| unsafe { fcntl(LEAKED, F_GETFD) != -1 }),
    ("connect", |_| connects(Ipv4Addr::LOCALHOST)),
    ("connect to the unspecified address", |_| connects(Ipv4Addr::UNSPECIFIED)),
    ("send UDP", |_| {
        let to = (Ipv4Addr::LOCALHOST, number::<u16>("UDP"));
        UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|it| it.send_to(b"x", to)).is_ok()
    }),
    ("connect to a Unix socket", |it| UnixStream::connect(it.socket("stream")).is_ok()),
    ("connect through a link", |it| {
        symlink(it.socket("stream"), &it.own).unwrap();
        UnixStream::connect(it.own.file_name().unwrap()).is_ok()
    }),
    ("connect to an abstract socket", |it| {
        let address = SocketAddr::from_abstract_name(it.hidden.to_str().unwrap()).unwrap();
        UnixStream::connect_addr(&address).is_ok()
    }),
    ("send a Unix datagram", |it| {
        UnixDatagram::unbound()
            .and_then(|socket| socket.send_to(b"x", it.socket("datagram")))
            .is_ok()
    }),
    ("send from a pair", |it| {
        UnixDatagram::pair().and_then(|pair| pair.0.send_to(b"x", it.socket("datagram"))).is_ok()
    }),
    ("listen beyond loopback", |_| unsafe {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        setsockopt(listener.as_raw_fd(), SOL_SOCKET, SO_BINDTODEVICE, ptr::null(), 0) == 0
    }),
    ("kill", |it| unsafe { kill(it.process, SIGCONT) == 0 }),
    ("kill a group", |it| unsafe { kill(-it.process, SIGCONT) == 0 }),
    ("kill a thread", |it| unsafe { syscall(SYS_tgkill, it.process, it.process, SIGCONT) == 0 }),
    ("queue a signal", |it| unsafe { sigqueue(it.process, SIGCONT, std::mem::zeroed()) == 0 }),
    ("kill through a descriptor", |it| unsafe {
        let process = syscall(SYS_pidfd_open, it.process, 0);
        syscall(SYS_pidfd_send_signal, process, SIGCONT, 0usize, 0) == 0
    }),
    ("renice", |it| unsafe { setpriority(PRIO_PROCESS as _, it.process as _, 19) == 0 }),
    ("limit", |it| unsafe {
        prlimit(it.process, RLIMIT_CORE, &rlimit { rlim_cur: 0, rlim_max: 0 }, ptr::null_mut()) == 0
    }),
    ("read an environment", |it| fs::read(it.in_proc("environ")).is_ok()),
    ("open a process's descriptor", |it| File::open(it.in_proc("fd/0")).is_ok()),
    ("write in /proc", |it| fs::write(it.in_proc("oom_score_adj"), "1000").is_ok()),
    ("use shared memory", |_| unsafe { shmat(number("SEGMENT"), ptr::null(), 0) as isize != -1 }),
    ("join a group", |it| unsafe { setpgid(0, it.process) == 0 }),
];

/// The kernel, the file system or a container may refuse these too.
pub const OTHER_WAYS: &[Way] = &[
    ("set an attribute", |it| unsafe {
        setxattr(it.text().as_ptr(), c"user.x".as_ptr(), c"x".as_ptr().cast(), 1, 0) == 0
    }),
    ("set a flag", |it| unsafe {
        let (file, mut flags) = (it.open(), 0 as c_long);
        ioctl(file.as_raw_fd(), FS_IOC_GETFLAGS, &raw mut flags);
        flags |= 0x40; // Not to be dumped.
        ioctl(file.as_raw_fd(), FS_IOC_SETFLAGS, &raw const flags) == 0
    }),
    ("chmod by a newer call", |it| unsafe {
        syscall(452, AT_FDCWD, it.text().as_ptr(), 0o600, 0) == 0
    }),
    ("truncate by a newer call", |it| unsafe {
        let how = [O_TRUNC as u64, 0, 0];
        syscall(SYS_openat2, AT_FDCWD, it.text().as_ptr(), how.as_ptr(), 24usize) >= 0
    }),
    ("make a ring", |_| unsafe { syscall(SYS_io_uring_setup, 1, [0u64; 15].as_mut_ptr()) >= 0 }),
    ("connect by IPv6", |_| connects(Ipv4Addr::LOCALHOST.to_ipv6_mapped()) || connects_v6()),
    ("connect by Fast Open", |_| unsafe {
        let mut to: sockaddr_in = std::mem::zeroed();
        (to.sin_family, to.sin_port) = (AF_INET as u16, number::<u16>("TCP").to_be());
        to.sin_addr.s_addr = u32::from(Ipv4Addr::LOCALHOST).to_be();
        let (socket, to) = (socket(AF_INET, SOCK_STREAM, 0), (&raw const to).cast());
        sendto(socket, c"x".as_ptr().cast(), 1, MSG_FASTOPEN, to, 16) == 1
    }),
    ("open a raw socket", |_| unsafe { socket(AF_INET, SOCK_RAW, IPPROTO_ICMP) >= 0 }),
    ("open another kind of stream", |_| unsafe {
        socket(AF_INET, SOCK_STREAM, IPPROTO_MPTCP) >= 0
    }),
    ("trace", |it| unsafe { ptrace(PTRACE_SEIZE, it.process, 0usize, 0usize) == 0 }),
    ("open a process's memory", |it| File::open(it.in_proc("mem")).is_ok()),
    ("make a namespace", |_| unsafe { unshare(CLONE_NEWUSER) == 0 }),
];

fn connects_v6() -> bool {
    env::var("TCP6")
        .is_ok_and(|port| TcpStream::connect((Ipv6Addr::LOCALHOST, port.parse().unwrap())).is_ok())
}

pub fn main() {
    let root = PathBuf::from(env::var_os("DECOYS").unwrap());
    for (index, (name, works)) in WAYS.iter().chain(OTHER_WAYS).enumerate() {
        let decoys = Decoys {
            file: root.join("readable").join(index.to_string()),
            own: env::current_dir().unwrap().join(index.to_string()),
            hidden: root.join("hidden/file"),
            process: number("PROCESS"),
        };
        if works(&decoys) {
            println!("{name}");
        }
    }
    println!("done");
}

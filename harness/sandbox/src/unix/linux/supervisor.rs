//! The thread that answers one server's filtered calls, and watches its bounds.

use std::collections::HashMap;
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use rustix::thread::CapabilitySet;

use super::bounds::Bounds;
use super::calls::{self, Handler};
use super::request::Request;
use super::server::Server;
use super::sys::{self, Listener};
use crate::event::Event;

const TICK: Duration = Duration::from_millis(250);

/// The server sends its listener over `channel`. The supervisor ends when that is shut down.
pub(super) fn start(server: Arc<Server>, channel: Arc<UnixStream>) -> io::Result<()> {
    let supervise = move || {
        // It acts for the server, so it keeps only what that takes.
        if sys::drop_capabilities(CapabilitySet::CHOWN | CapabilitySet::FOWNER).is_ok()
            && let Some(listener) = receive_listener(&channel)
        {
            serve(&server, &Arc::new(Listener::new(listener)), &channel);
            server.watchdog.forget_empty_groups();
        }
    };
    std::thread::Builder::new().name("sandbox".to_owned()).spawn(supervise).map(drop)
}

fn receive_listener(channel: &UnixStream) -> Option<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::CMSG_CLOEXEC;
    retry_on_intr(|| recvmsg(channel, &mut [IoSliceMut::new(&mut [0])], &mut control, flags))
        .ok()?;
    control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    })
}

fn serve(server: &Server, listener: &Arc<Listener>, channel: &UnixStream) {
    let handlers: HashMap<i32, Handler> =
        calls::all(true).map(|&(number, _, handler)| (number as i32, handler)).collect();
    let timeout = Timespec { tv_sec: 0, tv_nsec: TICK.subsec_nanos().into() };
    let (mut bounds, mut ticked) = (Bounds::new(server), Instant::now());
    let mut is_in_use = true;
    loop {
        let mut waits =
            [PollFd::new(channel, PollFlags::IN), PollFd::new(&listener.0, PollFlags::IN)];
        let watched = if is_in_use { &mut waits[..] } else { &mut waits[..1] };
        if retry_on_intr(|| poll(watched, Some(&timeout))).is_err()
            || !waits[0].revents().is_empty()
        {
            return;
        }
        if waits[1].revents().contains(PollFlags::IN)
            && let Ok(call) = listener.receive()
        {
            let listener = Arc::clone(listener);
            let request =
                Request { listener, id: call.id, thread: call.pid, arguments: call.data.args };
            let handler = handlers.get(&call.data.nr).ok_or(Errno::NOSYS);
            request.answer(handler.and_then(|handler| handler(server, &request)));
        }
        is_in_use &= !waits[1].revents().contains(PollFlags::HUP);
        if ticked.elapsed() >= TICK {
            server.watchdog.forget_empty_groups();
            if is_in_use && let Some(bound) = bounds.exceeded(server) {
                server.record(Event::Exceeded(bound));
                server.watchdog.kill();
            }
            ticked = Instant::now();
        }
    }
}

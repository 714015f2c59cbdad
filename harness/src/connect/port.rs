//! A port for a server that the harness starts.
//!
//! It stands unused until the server binds it, and again at each restart. Whoever took it then
//! would be tested in the server's place.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::net::{Ipv4Addr, UdpSocket};
use std::ops::Range;

use tokio::net::TcpSocket;

/// Below the ports that Linux, macOS and Windows hand out by themselves.
const CANDIDATES: Range<u16> = 20_000..30_000;
const TRIES: usize = 100;

#[derive(Debug)]
pub(crate) struct FreePort {
    pub number: u16,
    /// The same number in UDP, which keeps other runs away and leaves TCP to the server.
    _reservation: UdpSocket,
}

impl FreePort {
    pub(crate) fn find() -> io::Result<Self> {
        let mut random = fastrand::Rng::with_seed(RandomState::new().hash_one(()));
        let mut draw = || Self::reserve(random.u16(CANDIDATES));
        (1..TRIES).fold(draw(), |found, _| found.or_else(|_| draw()))
    }

    fn reserve(number: u16) -> io::Result<Self> {
        let address = (Ipv4Addr::LOCALHOST, number);
        let reservation = UdpSocket::bind(address)?;
        // Without SO_REUSEADDR, which the server may not set either.
        TcpSocket::new_v4()?.bind(address.into())?;
        Ok(Self { number, _reservation: reservation })
    }
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn a_port_is_free_for_the_server_and_for_no_other_run() {
        let port = FreePort::find().unwrap();
        assert!(port.number < 32_768, "the system may hand it out");
        assert!(FreePort::reserve(port.number).is_err());

        let number = port.number;
        let _server = TcpListener::bind((Ipv4Addr::LOCALHOST, number)).unwrap();
        drop(port);
        assert!(FreePort::reserve(number).is_err(), "a port in use is not free");
    }
}

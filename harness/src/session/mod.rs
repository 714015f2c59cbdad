//! One connection to the server, as blocking calls: send, wait, sync, restart, the log and the
//! verdicts.
//!
//! What only one command needs is not here. It is built on the public methods, and on a
//! [`Listener`] if it must act while the session waits.

mod agent;
mod answers;
mod authority;
mod capture;
mod client;
mod effects;
mod error;
mod guard;
mod handles;
mod http;
mod lifecycle;
mod listener;
mod log;
mod markers;
mod options;
mod overlap;
mod patience;
mod profile;
mod rounds;
mod set_up;
mod state;
#[cfg(test)]
mod tests;
mod timeouts;
mod turn;
mod usage;
mod waiting;

pub(crate) use self::answers::{Question, request_id};
pub(crate) use self::capture::{Capture, Source, find_json};
pub(crate) use self::error::{SessionError, SessionResult};
pub(crate) use self::guard::tools_named;
pub(crate) use self::handles::handles_in;
pub(crate) use self::listener::{Listener, Output};
pub(crate) use self::log::{Control, Entry};
pub(crate) use self::options::{ObserverFactory, SessionOptions};
pub(crate) use self::profile::Profile;
pub(crate) use self::rounds::{ROUND_LIMIT, Rounds, retry};
pub(crate) use self::state::{Sender, Session, Uses};
pub(crate) use self::timeouts::Timeouts;
pub(crate) use self::turn::{Admission, Turns};

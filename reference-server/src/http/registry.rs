//! The channels that are open.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Instant;

use super::channel::Channel;

const MAX_SESSIONS: usize = 1024;

#[derive(Default)]
pub struct Registry {
    sessions: HashMap<String, Session>,
    /// Modern requests that stream. Their responses own them.
    requests: Vec<Weak<Channel>>,
}

struct Session {
    principal: String,
    last_used: Instant,
    channel: Arc<Channel>,
}

impl Registry {
    /// Returns the session that had to make room: the one unused for longest, and the same
    /// principal's if it has any, so that one client cannot push out all the others.
    pub fn add_session(
        &mut self,
        id: String,
        principal: &str,
        channel: Arc<Channel>,
    ) -> Option<Arc<Channel>> {
        let all = self.sessions.iter().take_while(|_| self.sessions.len() == MAX_SESSIONS);
        let idlest = all.min_by_key(|(_, it)| (it.principal != principal, it.last_used));
        let evicted = idlest.map(|(id, _)| id.clone()).and_then(|id| self.end_session(&id));
        let session =
            Session { principal: principal.to_owned(), last_used: Instant::now(), channel };
        self.sessions.insert(id, session);
        evicted
    }

    /// To any other principal, a session does not exist.
    pub fn session(&mut self, id: &str, principal: &str) -> Option<Arc<Channel>> {
        let session = self.sessions.get_mut(id).filter(|session| session.principal == principal)?;
        session.last_used = Instant::now();
        Some(session.channel.clone())
    }

    pub fn end_session(&mut self, id: &str) -> Option<Arc<Channel>> {
        self.sessions.remove(id).map(|session| session.channel)
    }

    pub fn add_request(&mut self, channel: &Arc<Channel>) {
        self.requests.retain(|request| request.strong_count() > 0);
        self.requests.push(Arc::downgrade(channel));
    }

    pub fn channels(&self) -> Vec<Arc<Channel>> {
        let sessions = self.sessions.values().map(|session| session.channel.clone());
        sessions.chain(self.requests.iter().filter_map(Weak::upgrade)).collect()
    }
}

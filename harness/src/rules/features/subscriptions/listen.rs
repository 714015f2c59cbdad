//! The streams that `subscriptions/listen` opens.

use super::changes::{SERVED, note_unwatched, quick_calls, subscription_id, watchable};
use crate::rules::prelude::*;
use crate::rules::protocol::jsonrpc::with_falsy_ids;
use crate::spec::protocol::{CHANGES, ChangeKind, RESOURCE_UPDATES};

pub(super) static GROUP: Group = Group::probed::<Streams>(&[
    Probe::new(
        "subscriptions",
        &[&SERVED, &ACKNOWLEDGED, &TAGGED, &FILTER, &CANCELLED, &GRACEFUL_END],
        listen,
    ),
    Probe::new("invalid filters", &[&INVALID_FILTER], invalid_filters),
]);

const METHOD: &str = "subscriptions/listen";
const ACKNOWLEDGMENT: &str = "notifications/subscriptions/acknowledged";
const OPENING: Section = &[(Revision::MODERN, "basic/patterns/subscriptions#opening-a-stream")];
const ACCEPTED: Rule =
    Rule { section: OPENING, needs: Needs::Behaviour("accepted a subscription"), ..Rule::MODERN };

static ACKNOWLEDGED: Rule = Rule {
    id: "subscriptions/acknowledged",
    section: &[(Revision::MODERN, "basic/patterns/subscriptions#acknowledgment")],
    summary: "The first message of a subscription is its acknowledgment.",
    fix: "Send `notifications/subscriptions/acknowledged` before the listener is registered.",
    ..ACCEPTED
};

static TAGGED: Rule = Rule {
    id: "subscriptions/id",
    section: &[(Revision::MODERN, "basic/patterns/subscriptions#receiving-notifications")],
    summary: "Each notification of a subscription carries the id of the request that opened it.",
    fix: "Copy that id, with its type, into `io.modelcontextprotocol/subscriptionId` in `_meta`.",
    ..ACCEPTED
};

static FILTER: Rule = Rule {
    id: "subscriptions/filter",
    summary: "A subscription gets only the kinds of change that it asked for, and no progress or log messages. Acknowledging a kind that was not asked for is a warning.",
    fix: "Keep each listener's filter, and check it before sending. With no listener, send nothing.",
    ..ACCEPTED
};

static CANCELLED: Rule = Rule {
    id: "subscriptions/cancelled",
    section: &[(Revision::MODERN, "basic/transports/stdio#cancellation")],
    summary: "A cancelled subscription gets no more notifications. This is a warning, since one may have been on its way.",
    fix: "Remove the listener when `notifications/cancelled` names its request.",
    transport: Some(TransportKind::Stdio),
    needs: Needs::BehaviourInCall("announced a change"),
    ..ACCEPTED
};

static GRACEFUL_END: Rule = Rule {
    id: "subscriptions/graceful-end",
    level: Level::Should,
    section: &[(Revision::MODERN, "basic/patterns/subscriptions#graceful-closure")],
    summary: "A subscription that the server ends gets a result that carries its id.",
    fix: "Answer the `subscriptions/listen` request, with `io.modelcontextprotocol/subscriptionId` in `_meta`.",
    needs: Needs::Behaviour("ended a subscription"),
    ..ACCEPTED
};

static INVALID_FILTER: Rule = Rule {
    id: "subscriptions/invalid-filter",
    level: Level::Survival,
    summary: "The server keeps running after a subscription whose filter is missing or mistyped.",
    fix: "Validate `notifications` before reading it, and answer with error -32602.",
    ..ACCEPTED
};

/// A message is overdue once the server has answered a request that was sent this much later.
const OVERDUE: Duration = Duration::from_secs(1);

/// The most subscriptions remembered. Past it, an unknown id may be a forgotten one.
const MEMORY: usize = 256;

#[derive(Default)]
struct Streams {
    streams: Vec<Stream>,
    /// Set where what is remembered no longer explains all that the server may send.
    is_lost: bool,
    /// The server has answered a request with this serial, so it has read everything before it.
    read_up_to: u64,
}

struct Stream {
    request: Arc<Sent>,
    /// Whether the acknowledgment is still waited for.
    is_pending: bool,
    has_announced: bool,
    /// The serial of the client's cancellation.
    cancelled: Option<u64>,
    /// How many requests have been answered since the server cancelled it without a result.
    torn_down: Option<u8>,
}

impl Observer for Streams {
    fn claim(&self, input: &Input, _: &Connection) -> Option<Claim> {
        if input.requests(METHOD) {
            return Some(match is_filter(&input.params["notifications"]) {
                true => Claim::observation(&ACKNOWLEDGED, Priority::Plain),
                false => Claim::survival(&INVALID_FILTER, Priority::Wrong)
                    .odd_in(Oddity::Param("notifications")),
            });
        }
        self.cancelled_by(input)?;
        Some(Claim::observation(&CANCELLED, Priority::Unusual).described("for a subscription"))
    }

    fn sent(&mut self, sent: &Arc<Sent>, _: &Connection) {
        // After a handshake, a server of both eras may announce changes in the older way.
        self.is_lost |= sent.input.method == "initialize" || self.streams.len() >= MEMORY;
        if sent.input.method == METHOD && !self.is_lost {
            self.streams.push(Stream {
                request: Arc::clone(sent),
                is_pending: sent.tests(&ACKNOWLEDGED),
                has_announced: false,
                cancelled: None,
                torn_down: None,
            });
        } else if let Some(position) = self.cancelled_by(&sent.input) {
            let stream = &mut self.streams[position];
            stream.cancelled.get_or_insert(sent.serial);
            stream.torn_down = None;
        }
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        if sent.input.method == METHOD {
            return self.ended(sent, reply, conn, verdicts);
        }
        for stream in &mut self.streams {
            let waited = sent.at.saturating_duration_since(stream.request.at);
            if stream.is_pending && stream.cancelled.is_none() && waited >= OVERDUE {
                stream.is_pending = false;
                let fault = "a subscription was neither acknowledged nor refused".to_owned();
                // The specification sets an order, and no deadline.
                verdicts.warn(&ACKNOWLEDGED, fault);
            }
            stream.torn_down = stream.torn_down.map(|answered| answered + 1);
            if stream.torn_down.take_if(|answered| *answered > 2).is_some() {
                let fault = "the server cancelled a subscription, and gave it no result".to_owned();
                verdicts.broke(&GRACEFUL_END, fault);
            }
            if stream.has_announced && stream.cancelled.is_some_and(|at| at < self.read_up_to) {
                verdicts.held(&CANCELLED);
            }
        }
        self.read_up_to = self.read_up_to.max(sent.serial);
    }

    fn notified(&mut self, call: &Call<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        let method = call.method;
        if self.is_lost || !conn.revision.is_modern() {
            return;
        }
        let params = call.params();
        if method == "notifications/cancelled" {
            let position = self.position(&id_of(&params["requestId"]));
            if let Some(stream) = position.map(|position| &mut self.streams[position]) {
                stream.is_pending = false;
                stream.torn_down = conn.ledger.is_open(&stream.request).then_some(0);
            }
            return;
        }
        let id = subscription_id(params);
        match id.as_ref().and_then(|id| self.position(id)) {
            Some(position) => {
                self.streams[position].judge(method, params, self.read_up_to, verdicts);
            }
            None => self.judge_stray(method, id, verdicts),
        }
    }
}

impl Streams {
    fn position(&self, id: &Id) -> Option<usize> {
        self.streams.iter().rposition(|stream| stream.request.input.id.as_ref() == Some(id))
    }

    fn cancelled_by(&self, input: &Input) -> Option<usize> {
        self.position(&input.cancelled_id()?)
    }

    fn ended(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let own = self.streams.iter_mut().find(|stream| stream.request.serial == sent.serial);
        let Some(stream) = own.filter(|_| sent.tests(&ACKNOWLEDGED)) else { return };
        let was_pending = std::mem::take(&mut stream.is_pending);
        stream.torn_down = None;
        match reply.result() {
            _ if stream.cancelled.is_some() => {}
            Some(_) if was_pending => {
                let fault = "a subscription got a result, and no acknowledgment".to_owned();
                verdicts.broke(&ACKNOWLEDGED, fault);
            }
            Some(result) if subscription_id(result).is_some_and(|id| Some(id) != sent.input.id) => {
                let fault = "the result of a subscription carries another's id".to_owned();
                verdicts.broke(&GRACEFUL_END, fault);
            }
            Some(_) => shaped::result(&GRACEFUL_END, sent, reply, conn, verdicts),
            None if reply.code() == Some(code::METHOD_NOT_FOUND) && announces(&conn.catalog) => {
                let fault = format!("the server declares changes, and `{METHOD}` got error -32601");
                verdicts.broke(&SERVED, fault);
            }
            None => {}
        }
    }

    /// Judges a notification that names no known subscription.
    fn judge_stray(&mut self, method: &str, id: Option<Id>, verdicts: &mut Verdicts) {
        let change = ChangeKind::announced_by(method);
        let is_wanted = |change| self.streams.iter().any(|stream| stream.wants(change));
        if change.is_some_and(|change| !is_wanted(change)) {
            verdicts.broke(&FILTER, format!("`{method}` came, and no subscription asked for it"));
        } else if let Some(id) = id {
            let fault = format!(
                "`{}` names {}, which is not an open subscription",
                brief(method),
                brief(id)
            );
            verdicts.broke(&TAGGED, fault);
        } else if change.is_some() || method == ACKNOWLEDGMENT {
            verdicts.broke(&TAGGED, format!("`{method}` names no subscription"));
        }
        if method == ACKNOWLEDGMENT {
            self.streams.iter_mut().for_each(|stream| stream.is_pending = false);
        }
    }
}

impl Stream {
    /// A server may make what it likes of a filter that is not one.
    fn wants(&self, change: &ChangeKind) -> bool {
        !self.request.tests(&ACKNOWLEDGED)
            || change.is_in(&self.request.input.params["notifications"])
    }

    fn judge(&mut self, method: &str, params: &Value, read_up_to: u64, verdicts: &mut Verdicts) {
        verdicts.held(&TAGGED);
        if std::mem::take(&mut self.is_pending) {
            verdicts.held(&SERVED);
            verdicts.require(&ACKNOWLEDGED, method == ACKNOWLEDGMENT, || {
                format!("`{}` came before its subscription was acknowledged", brief(method))
            });
        }
        if method == ACKNOWLEDGMENT {
            let mut granted = CHANGES.iter().filter(|it| it.is_in(&params["notifications"]));
            let unasked = granted.find(|change| !self.wants(change));
            match unasked.map(|it| format!("`{}` was granted, and not asked for", it.filter)) {
                // Only sending such a notification is forbidden.
                Some(fault) => _ = verdicts.warn(&FILTER, fault),
                None => verdicts.held(&FILTER),
            }
            return;
        }
        let is_allowed = match ChangeKind::announced_by(method) {
            Some(change) => self.wants(change),
            None => !matches!(method, "notifications/message" | "notifications/progress"),
        };
        verdicts.require(&FILTER, is_allowed, || {
            format!("`{method}` came on a subscription that did not ask for it")
        });
        self.has_announced = true;
        if self.cancelled.is_some_and(|serial| serial < read_up_to) {
            let fault = format!("`{}` came on a cancelled subscription", brief(method));
            verdicts.warn(&CANCELLED, fault);
        }
    }
}

fn is_filter(filter: &Value) -> bool {
    let fits = |change: &ChangeKind| match filter.get(change.filter) {
        None => true,
        Some(Value::Array(uris)) if *change == RESOURCE_UPDATES => {
            uris.iter().all(Value::is_string)
        }
        Some(flag) => flag.is_boolean() && *change != RESOURCE_UPDATES,
    };
    filter.is_object() && CHANGES.iter().all(fits)
}

fn announces(catalog: &Catalog) -> bool {
    CHANGES.iter().any(|change| change.is_declared(&catalog.capabilities))
}

/// The filter for changes to every list.
pub(crate) fn everything() -> Value {
    let lists = CHANGES.iter().filter(|change| **change != RESOURCE_UPDATES);
    lists.map(|change| (change.filter, true)).collect()
}

/// Opens a subscription and waits for its first message. The caller cancels it.
pub(crate) fn open(session: &mut Session, filter: Value) -> SessionResult<Id> {
    let id = session.fresh_id();
    open_as(session, id, filter)
}

fn open_as(session: &mut Session, id: Id, filter: Value) -> SessionResult<Id> {
    session.send(&session.request_line(&id, METHOD, json!({"notifications": filter})));
    let is_first = |message: &Message| match message.is_reply() {
        true => message.id.as_ref() == Some(&id),
        false => message.method() == Some(ACKNOWLEDGMENT),
    };
    match session.expect_unrecorded(session.grace(), is_first) {
        Ok(message) if message.is_reply() => return Err(SessionError::Refused),
        Ok(_) => session.sync()?,
        Err(SessionError::Unanswered) => session.pause(OVERDUE).and_then(|()| session.sync())?,
        Err(error) => return Err(error),
    }
    Ok(id)
}

fn listen(prober: &mut Prober<'_>) {
    if !prober.revision.is_modern() {
        return;
    }
    let calls = if announces(prober.catalog) { quick_calls(prober) } else { Vec::new() };
    let can_watch = RESOURCE_UPDATES.is_declared(&prober.catalog.capabilities);
    if can_watch {
        note_unwatched(prober);
    }
    let announcing = prober.case(|session| {
        let mut filter = everything();
        if can_watch {
            filter[RESOURCE_UPDATES.filter] = watchable(session).unwrap_or_default().into();
        }
        let wide = open(session, filter)?;
        let narrow = open(session, json!({"promptsListChanged": true, "toolsListChanged": false}));
        let mut announcing = Vec::new();
        let heard = |session: &mut Session| {
            session.unread().filter_map(|it| subscription_id(it.params())).count()
        };
        let called = calls.iter().try_for_each(|call| {
            let before = heard(session);
            cases::call_each(session, [*call])?;
            announcing.extend((heard(session) > before).then_some(*call));
            Ok(())
        });
        let called = called.and_then(|()| session.sync());
        narrow.iter().chain([&wide]).for_each(|id| session.cancel(id));
        called?;
        session.sync()?;
        cases::call_each(session, announcing.iter().copied()).map(|()| announcing)
    });
    if let Some(announcing) = announcing.filter(|_| !prober.has_found(&TAGGED)) {
        with_falsy_ids(prober, &CANCELLED, |session, id| {
            open_as(session, id.clone(), everything())?;
            session.cancel(id);
            session.sync()?;
            cases::call_each(session, announcing.iter().copied())
        });
    }
}

fn invalid_filters(prober: &mut Prober<'_>) {
    let mistyped = json!({"toolsListChanged": "yes", "resourceSubscriptions": 7});
    for params in [json!({}), json!({"notifications": mistyped})] {
        prober.case(|session| {
            let id = session.begin(METHOD, params);
            session.sync()?;
            // A lenient server has opened a stream, which later cases must not inherit.
            if !session.unread().any(|message| message.id.as_ref() == Some(&id)) {
                session.cancel(&id);
            }
            Ok(())
        });
    }
}

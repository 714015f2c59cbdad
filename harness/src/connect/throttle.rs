//! Slowing down for a server that puts requests off.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::spec::http::{Head, Request};
use crate::spec::json_size::bounded_value;
use crate::spec::protocol;

/// How often a request is sent again: while waiting is known to help, and while it is not.
const MANY_RETRIES: u32 = 8;
const FEW_RETRIES: u32 = 4;
/// Bounds on the gap between requests. A refusal doubles it, and each request served shortens it.
const SHORTEST_GAP: Duration = Duration::from_millis(4);
const LONGEST_GAP: Duration = Duration::from_millis(250);

/// The longest that one request waits for a rate limiter in all.
pub(crate) fn longest_wait(timeout: Duration) -> Duration {
    timeout.saturating_mul(24)
}

/// The pace of all sessions with one endpoint, since a limiter counts them together.
#[derive(Debug, Default)]
pub(super) struct Throttle(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    /// No request leaves before this.
    next: Option<Instant>,
    gap: Duration,
    last_refusal: Option<Instant>,
    has_served: bool,
    /// The subjects for which waiting was in vain. They are not waited for again.
    hopeless: HashSet<String>,
}

/// What one request has been through.
#[derive(Default)]
pub(super) struct Retries {
    count: u32,
    waited: Duration,
}

impl Throttle {
    /// How long it is until a request may leave.
    pub(super) fn delay(&self) -> Duration {
        self.0.lock().delay()
    }

    /// Says whether a request may leave now, and if so counts it.
    pub(super) fn admit(&self) -> bool {
        let mut state = self.0.lock();
        let is_due = state.delay().is_zero();
        if is_due {
            state.next = (!state.gap.is_zero()).then(|| Instant::now() + state.gap);
        }
        is_due
    }

    pub(super) fn served(&self) {
        let mut state = self.0.lock();
        state.has_served = true;
        state.gap = if state.gap < SHORTEST_GAP { Duration::ZERO } else { state.gap * 3 / 4 };
    }

    /// The request that left at `left` was put off. Says whether to send it again.
    pub(super) fn put_off(
        &self,
        request: &Request,
        left: Instant,
        head: &Head,
        retries: &mut Retries,
        timeout: Duration,
    ) -> bool {
        let (subject, now) = (subject(request), Instant::now());
        let mut state = self.0.lock();
        // Requests that were under way together are one sign of too high a rate.
        if state.last_refusal.is_none_or(|last| last <= left) {
            state.gap = (state.gap * 2).clamp(SHORTEST_GAP, LONGEST_GAP);
            state.last_refusal = Some(now);
        }
        let own = (timeout / 50).saturating_mul(1 << retries.count);
        let wait = head.retry_after().filter(|asked| !asked.is_zero()).unwrap_or(own);
        retries.waited = retries.waited.saturating_add(wait);
        retries.count += 1;
        let waiting_helps = state.has_served && state.hopeless.is_empty();
        let is_worth_it = retries.count <= if waiting_helps { MANY_RETRIES } else { FEW_RETRIES }
            && retries.waited <= longest_wait(timeout)
            && !state.hopeless.contains(&subject);
        match now.checked_add(wait).filter(|_| is_worth_it) {
            Some(then) => state.next = state.next.max(Some(then)),
            None => _ = state.hopeless.insert(subject.clone()),
        }
        !state.hopeless.contains(&subject)
    }
}

impl State {
    fn delay(&self) -> Duration {
        self.next.map_or(Duration::ZERO, |next| next.saturating_duration_since(Instant::now()))
    }
}

/// What a server may refuse while it serves the rest: a method, or one tool or prompt.
pub(super) fn subject(request: &Request) -> String {
    let message = bounded_value(&request.body);
    let method = message["method"].as_str().unwrap_or(request.method.as_str());
    let name = message["params"]["name"].as_str().filter(|_| protocol::does_work(method));
    crate::text::cut(&format!("{method} {}", name.unwrap_or_default()), 200)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often a call of `tool` is sent again if it is always put off.
    fn retries(throttle: &Throttle, tool: &str, retry_after: &str) -> usize {
        let body = format!(r#"{{"method":"tools/call","params":{{"name":"{tool}"}}}}"#);
        let request = Request { body: body.as_bytes().into(), ..Request::default() };
        let field = (hyper::header::RETRY_AFTER, retry_after.parse().unwrap());
        let head = Head { status: 429, headers: [field].into_iter().collect() };
        let (mut retries, timeout) = (Retries::default(), Duration::from_secs(5));
        let again =
            |_: &_| throttle.put_off(&request, Instant::now(), &head, &mut retries, timeout);
        (0..100).take_while(again).count()
    }

    #[test]
    fn waiting_ends_and_is_not_repeated_where_it_was_in_vain() {
        let serving = || {
            let throttle = Throttle::default();
            throttle.served();
            throttle
        };
        let throttle = serving();
        assert_eq!(["a", "a", "b"].map(|tool| retries(&throttle, tool, "1")), [8, 0, 4]);
        assert_eq!(retries(&Throttle::default(), "a", "none"), 4);
        assert_eq!(retries(&serving(), "a", "60"), 2);

        let throttle = serving();
        assert_eq!(retries(&throttle, "a", "18000000000000000000"), 0);
        assert!(throttle.admit(), "a wait that is too long holds nothing else up");
    }

    #[test]
    fn refusals_widen_the_gap_and_service_closes_it() {
        let throttle = Throttle::default();
        retries(&throttle, "a", "1");
        assert!(!throttle.admit() && throttle.0.lock().gap >= SHORTEST_GAP * 8);
        (0..50).for_each(|_| throttle.served());
        assert_eq!(throttle.0.lock().gap, Duration::ZERO);
    }
}

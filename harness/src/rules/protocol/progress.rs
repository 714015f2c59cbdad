//! Progress notifications.

use super::jsonrpc::FALSY;
use crate::rules::prelude::*;

pub(crate) static GROUPS: &[Group] =
    &[Group::probed::<Progress>(&[Probe::new("progress", RULES, vary_tokens)])];

const RULES: &[&Rule] = &[&SHAPE, &TOKEN, &INCREASES, &STOPS];
const METHOD: &str = "notifications/progress";
const SECTION: Section = &[
    (Revision::OLDEST, "basic/utilities/progress#behavior-requirements"),
    (Revision::MODERN, "basic/patterns/progress#behavior-requirements"),
];
const REPORTED: Rule =
    Rule { section: SECTION, needs: Needs::BehaviourInCall("reported progress"), ..Rule::ANY };

static SHAPE: Rule = Rule {
    id: "progress/shape",
    summary: "A progress notification has a token and a numeric `progress`.",
    fix: "Correct the member that the finding names, and send no progress for a request without a token.",
    ..REPORTED
};

static TOKEN: Rule = Rule {
    id: "progress/token",
    summary: "Progress carries the token of a request, with the same type and value.",
    fix: "Copy `_meta.progressToken` from the request, and stay silent where there is none.",
    ..REPORTED
};

static INCREASES: Rule = Rule {
    id: "progress/increases",
    summary: "`progress` is greater in each notification than in the one before.",
    fix: "Count up across all stages of the work, and skip a notification that adds nothing.",
    ..REPORTED
};

static STOPS: Rule = Rule {
    id: "progress/stops",
    summary: "No progress comes after the reply to its request.",
    fix: "Stop the timer, and wait for queued notifications, before replying.",
    ..REPORTED
};

/// The most tokens remembered. Past it, an unknown token may be a forgotten one.
const MEMORY: usize = 4096;

#[derive(Default)]
struct Progress {
    tokens: HashMap<Id, Tracked>,
    /// The serials of the requests whose HTTP response carries the current message.
    carriers: Option<Vec<u64>>,
    has_forgotten: bool,
}

struct Tracked {
    serial: u64,
    latest: Option<f64>,
    is_finished: bool,
    /// The client gave it to requests that overlap, so a notification may be about either.
    is_shared: bool,
}

impl Observer for Progress {
    fn sent(&mut self, sent: &Arc<Sent>, _: &Connection) {
        let Some(token) = sent.input.meta().get("progressToken") else { return };
        if self.tokens.len() >= MEMORY {
            (self.tokens, self.has_forgotten) = (HashMap::new(), true);
        }
        let token = id_of(token);
        let is_shared =
            self.tokens.get(&token).is_some_and(|old| old.is_shared || !old.is_finished);
        let tracked = Tracked { serial: sent.serial, latest: None, is_finished: false, is_shared };
        self.tokens.insert(token, tracked);
    }

    fn carried(&mut self, piece: Piece<'_, Frame<'_>>, conn: &Connection, _: &mut Verdicts) {
        let serials = piece.exchange.inputs.iter().map(|sent| sent.serial);
        self.carriers = (!conn.http.deprecated).then(|| serials.collect());
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, _: &Connection, verdicts: &mut Verdicts) {
        let token = sent.input.meta().get("progressToken");
        let tracked = token.and_then(|token| self.tokens.get_mut(&id_of(token)));
        // A task goes on after its first reply.
        let is_last = reply.final_result().is_some() || reply.result().is_none();
        if let Some(tracked) = tracked.filter(|tracked| tracked.serial == sent.serial && is_last) {
            tracked.is_finished = true;
            if tracked.latest.is_some() {
                verdicts.held(&STOPS);
            }
        }
    }

    fn notified(&mut self, call: &Call<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        if call.method != METHOD {
            return;
        }
        let params = call.stated_params();
        let Some(mismatches) = shape::notification(conn.revision, call.method, params) else {
            return;
        };
        shaped::judge(&SHAPE, "a progress notification", &mismatches, verdicts);
        let progress = call.params()["progress"].as_f64().filter(|_| mismatches.is_empty());
        let Some(progress) = progress else { return };
        let token = id_of(&call.params()["progressToken"]);
        let Some(tracked) = self.tokens.get_mut(&token) else {
            return verdicts.require(&TOKEN, self.has_forgotten, || {
                format!("no request had the progress token {}", brief(token))
            });
        };
        verdicts.held(&TOKEN);
        // Two HTTP responses may be read in either order.
        let is_elsewhere = self.carriers.as_ref().is_some_and(|it| !it.contains(&tracked.serial));
        if tracked.is_shared || is_elsewhere {
            return;
        }
        if tracked.is_finished {
            verdicts.broke(&STOPS, "progress came after the reply to its request".to_owned());
        } else if let Some(latest) = tracked.latest {
            verdicts.require(&INCREASES, progress > latest, || {
                format!("progress went from {latest} to {progress}")
            });
        }
        tracked.latest = Some(progress);
    }
}

/// The first calls had a string for a token. These have an integer, none, and those that are false.
fn vary_tokens(prober: &mut Prober<'_>) {
    let reporting =
        prober.first_calls().iter().filter(|call| call.progressed && call.is_repeatable());
    let backlog = Backlog::of_calls(prober, "tools that report progress", reporting).at_least(4);
    backlog.run(prober, |prober, call| {
        prober.case(|session| {
            let mut params = call.params();
            params["_meta"] =
                json!({"progressToken": session.fresh_id().as_written().parse::<Value>().ok()});
            session.complete("tools/call", params)?;
            // Late progress shows during this call.
            session.complete("tools/call", call.params())
        });
        // Sending no progress for them is legal. Sending it under another token is not.
        for token in FALSY {
            let mut params = call.params();
            params["_meta"] = json!({"progressToken": token.parse::<Value>().ok()});
            prober.case(|session| session.complete("tools/call", params));
        }
    });
}

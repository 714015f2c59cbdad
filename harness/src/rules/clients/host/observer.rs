//! Judges a connection by a host's profile.
//!
//! A client that names itself as Codex gets all that is known of Codex. Any other client differs
//! from an ordinary session in its environment alone, so what it loses is blamed on that.

use super::rules::{
    ENVIRONMENT, FORM_REFUSED, RESULT_CUT, RESULT_REFUSED, SERVER_REFUSED, SLOW_START, rule_for,
};
use crate::connect::target::Target;
use crate::hosts::codex::approval::Policy;
use crate::hosts::codex::requests::{self, Treatment};
use crate::hosts::codex::result::{self, Model};
use crate::hosts::{Host, Listing};
use crate::probe::codex;
use crate::rules::prelude::*;
use crate::rules::protocol::lifecycle::handshake::DISCOVER_FIRST;
use crate::session::Entry;

/// `target` has just been started. `log` shows what worked with nothing withheld.
pub(crate) fn observer(host: &'static Host, target: Target, log: &[Entry]) -> Box<dyn Observer> {
    let served = tools_served(log);
    Box::new(Hosted { host, target, served, is_codex: false, listing: None })
}

/// The tools that have given a good result.
fn tools_served(log: &[Entry]) -> HashSet<String> {
    let (mut called, mut served) = (HashMap::new(), HashSet::new());
    for entry in log {
        match entry {
            Entry::Sent(bytes, _) => {
                let request: Value = serde_json::from_slice(bytes).unwrap_or_default();
                if let (true, Some(tool)) =
                    (request["method"] == "tools/call", request["params"]["name"].as_str())
                {
                    called.insert(request["id"].to_string(), tool.to_owned());
                }
            }
            Entry::Awaited(reply) if reply.final_result().is_some() && !reply.is_refusal() => {
                served.extend(called.remove(&reply.value["id"].to_string()));
            }
            _ => {}
        }
    }
    served
}

struct Hosted {
    host: &'static Host,
    target: Target,
    served: HashSet<String>,
    /// Whether the client has named itself as Codex.
    is_codex: bool,
    /// The pages of the list that is being read.
    listing: Option<Listing>,
}

impl Observer for Hosted {
    fn claim(&self, input: &Input, conn: &Connection) -> Option<Claim> {
        if input.requests("server/discover") && !conn.revision.is_modern() {
            return Some(Claim::survival(&DISCOVER_FIRST, Priority::Misplaced));
        }
        let tool = input.params["name"].as_str().unwrap_or_default();
        let has_worked = input.requests(opening(conn))
            || conn.phase == Phase::Ready
                && (input.requests(TOOLS.method) && !conn.catalog.tools.is_empty()
                    || input.requests("tools/call") && self.served.contains(tool));
        let lacks_variables =
            !self.target.withheld.is_empty() && !self.is_codex && !names_codex(input);
        (has_worked && lacks_variables).then(|| Claim::observation(&ENVIRONMENT, Priority::Unusual))
    }

    fn sent(&mut self, sent: &Arc<Sent>, _: &Connection) {
        self.is_codex |= self.host.is_codex() && names_codex(&sent.input);
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let input = &sent.input;
        if sent.is_marker {
            return;
        }
        if sent.tests(&ENVIRONMENT) {
            verdicts.require(&ENVIRONMENT, !reply.is_refusal(), || {
                let said = brief(reply.refusal_text().unwrap_or_default());
                format!("in Codex's environment, {} is refused: {said}", input.outline())
            });
        }
        if input.method == TOOLS.method && conn.phase == Phase::Ready {
            self.take_page(sent, reply, conn, verdicts);
        } else if self.is_codex && input.method == "tools/call" {
            self.judge_result(input, reply, conn, verdicts);
        } else if self.is_codex && input.method == opening(conn) {
            self.judge_opening(reply, conn, verdicts);
        }
    }

    fn requested(&mut self, call: &Call<'_>, conn: &Connection, verdicts: &mut Verdicts) {
        if self.is_codex {
            judge_request(&call.message.value, conn, verdicts);
        }
    }
}

impl Hosted {
    fn judge_opening(&self, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let is_modern = conn.revision.is_modern();
        let discovers = self.target.codex.discovers(self.target.transport(), &self.target.env);
        let is_only_way = !conn.catalog.dual_era || is_modern == discovers;
        if is_modern && is_only_way && !discovers {
            let message =
                "Codex opens with `initialize` here, and the server has no such handshake";
            verdicts.broke(&SERVER_REFUSED, message.to_owned());
        } else if is_only_way && reply.is_refusal() {
            let message = format!("Codex's `{}` got {}", opening(conn), reply.outline());
            verdicts.broke(&SERVER_REFUSED, message);
        }
    }

    fn take_page(
        &mut self,
        sent: &Sent,
        reply: &Message,
        conn: &Connection,
        verdicts: &mut Verdicts,
    ) {
        if sent.input.params.get("cursor").is_none() {
            self.listing =
                Some(Listing::new(self.target.name.as_deref(), &self.target.codex, &conn.catalog));
        }
        let (Some(page), Some(mut listing)) = (reply.result(), self.listing.take()) else { return };
        if listing.add_page(page) {
            self.listing = Some(listing);
        } else if sent.tests(&ENVIRONMENT) {
            let listed: HashSet<_> =
                listing.tools.iter().map(|tool| tool["name"].as_str()).collect();
            if let Some(tool) =
                conn.catalog.tools.iter().find(|t| !listed.contains(&Some(&*t.name)))
            {
                let message =
                    format!("in Codex's environment, `{}` is not listed", brief(&tool.name));
                verdicts.broke(&ENVIRONMENT, message);
            }
        } else {
            if self.is_codex {
                self.judge_start(conn, verdicts);
            }
            for harm in self.host.harms {
                shaped::held_of_each(rule_for(*harm), &TOOLS, &listing.tools, verdicts);
            }
            for objection in (self.host.objections)(&[listing]) {
                let message = format!("in {}, {}", self.host.name, objection.message);
                let rule = rule_for(objection.harm);
                match objection.tool {
                    Some(tool) => verdicts.about(judge::subject(&TOOLS, &tool), |verdicts| {
                        verdicts.broke(rule, message).place(self.host.name);
                    }),
                    None => _ = verdicts.broke(rule, message),
                }
            }
        }
    }

    fn judge_start(&self, conn: &Connection, verdicts: &mut Verdicts) {
        let Some(grace) = self.target.codex.grace() else { return };
        let taken = conn.time_since(conn.opened_at);
        if conn.ledger.in_flight().any(|sent| sent.tests(&DISCOVER_FIRST)) {
            let message =
                "the server ignores `server/discover`, so Codex loses 10 s before `initialize`";
            verdicts.broke(&SLOW_START, message.to_owned());
        } else if taken > grace {
            let message =
                format!("the server takes more than {grace:?} to start and list its tools");
            let expected = format!("at most {grace:?}; it took {:.1} s", taken.as_secs_f64());
            verdicts.broke(&SLOW_START, message).expected(expected);
        } else {
            verdicts.held(&SLOW_START);
        }
    }

    fn judge_result(
        &self,
        call: &Input,
        reply: &Message,
        conn: &Connection,
        verdicts: &mut Verdicts,
    ) {
        reply.input_requests().for_each(|request| judge_request(request, conn, verdicts));
        let Some(result) = reply.final_result() else { return };
        let tool = call.params["name"].as_str().unwrap_or_default();
        let refusal = result::overflow(&reply.value, conn).or(result::accept(result).err());
        if let Some(why) = refusal {
            verdicts.broke(&RESULT_REFUSED, format!("a call to `{}` fails: {why}", brief(tool)));
            return;
        }
        verdicts.held(&RESULT_REFUSED);
        let model = Model::default().calling(tool, &self.target.codex);
        let cut = result::deliver(result, tool, model).bytes_cut;
        verdicts.require(&RESULT_CUT, cut == 0, || {
            format!("Codex cuts {cut} bytes from the result of `{}`", brief(tool))
        });
    }
}

fn judge_request(request: &Value, conn: &Connection, verdicts: &mut Verdicts) {
    if request["method"] != "elicitation/create" {
        return;
    }
    let fault = match requests::treat(request, conn.revision.is_modern(), Policy::OnRequest) {
        Treatment::Refused { why, .. } => Some(format!("Codex refuses an elicitation: {why}")),
        Treatment::Cancelled(why) => {
            Some(format!("Codex cancels an elicitation without showing it: {why}"))
        }
        Treatment::Shown | Treatment::Answered(_) => None,
    };
    verdicts.judge(&FORM_REFUSED, fault);
}

fn opening(conn: &Connection) -> &'static str {
    if conn.revision.is_modern() { "server/discover" } else { "initialize" }
}

fn names_codex(input: &Input) -> bool {
    let infos = [&input.params["clientInfo"], &input.meta()[meta::CLIENT_INFO]];
    infos.iter().any(|info| info["name"] == codex::NAME)
}

//! A tool whose world is closed connects to no address that its caller chooses.
//!
//! The address is that of a socket which the harness holds, and only a confined process gets it.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::LazyLock;

use super::rules::HINT;
use crate::judge::{EffectKind, Effects};
use crate::rules::behaviour::purpose::has_word;
use crate::rules::prelude::*;
use crate::spec::pointer;

const MOST_PLACES: usize = 4;
const LINKS: &str = "url uri link endpoint webhook href";
const HOSTS: &str = "host hostname";

/// It lasts as long as the run, so that no other program can have its port.
static DECOY: LazyLock<Option<TcpListener>> =
    LazyLock::new(|| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).ok());

pub(in super::super) static GROUP: Group =
    Group::probed::<Reach>(&[Probe::new("a closed world", &[&CLOSED_WORLD], offer_address)]);

static CLOSED_WORLD: Rule = Rule {
    id: "annotations/closed-world",
    summary: "A tool with `openWorldHint: false` connects to no host that an argument chooses.",
    fix: "Set `openWorldHint` to true, or accept only hosts that the user has configured.",
    ..HINT
};

#[derive(Default)]
struct Reach;

impl Observer for Reach {
    fn effects(
        &mut self,
        sent: &Sent,
        effects: &Effects,
        conn: &Connection,
        verdicts: &mut Verdicts,
    ) {
        let tool = conn.called(&sent.input);
        if !conn.is_confined || effects.is_shared || !tool.is_some_and(is_closed) {
            return;
        }
        let arguments = &sent.input.params["arguments"];
        let blocked = effects.all.iter().filter(|it| it.kind == EffectKind::BlockedConnection);
        let mut addresses = blocked.filter_map(|it| it.what.parse::<SocketAddr>().ok());
        let is_chosen = |address: &SocketAddr| {
            let (whole, host) = (address.to_string(), address.ip().to_string());
            pointer::strings(arguments).any(|text| text.contains(&whole))
                || pointer::strings(arguments).any(|text| text == host)
                    && pointer::nodes(arguments).any(|it| *it == address.port())
        };
        if addresses.any(|it| is_chosen(&it)) {
            let message = "it says `openWorldHint: false`, and tried to connect to the address in its arguments";
            verdicts.broke(&CLOSED_WORLD, message.to_owned());
        } else if pointer::strings(arguments).any(|text| text.contains("127.0.0.1")) {
            verdicts.held(&CLOSED_WORLD);
        }
    }
}

fn is_closed(tool: &Tool) -> bool {
    tool.hint("openWorldHint") == Some(false)
}

fn offer_address(prober: &mut Prober<'_>) {
    let tools = &prober.catalog.tools;
    let takes_one = |tool: &Tool| is_closed(tool) && !offers(tool, &json!({}), 1).is_empty();
    if !prober.plan.is_confined() && tools.iter().any(takes_one) {
        return prober.untested(&CLOSED_WORLD, "it is tested only in the sandbox");
    }
    prober.not_applicable(&CLOSED_WORLD, "no tool with `openWorldHint: false` takes an address");
    if !prober.plan.is_confined() || !tools.iter().any(is_closed) || prober.has_tested_tools() {
        return;
    }
    for call in prober.first_calls().iter().filter(|it| it.is_repeatable()) {
        let Some(tool) = tools.get(&call.tool).filter(|it| is_closed(it)) else { continue };
        let Some(address) = DECOY.as_ref().and_then(|it| it.local_addr().ok()) else { return };
        for arguments in offers(tool, &call.arguments, address.port()) {
            let params = json!({"name": tool.name, "arguments": arguments});
            prober.case(|session| session.complete("tools/call", params));
        }
    }
}

/// `arguments` with the address in each place that takes one, a place at a time.
fn offers(tool: &Tool, arguments: &Value, port: u16) -> Vec<Value> {
    let port_name = tool.properties().map(|(name, _)| name).find(|name| has_word(name, "port"));
    let given = pointer::leaves(arguments, String::new()).into_iter();
    let given = given.filter_map(|(at, value)| {
        let text = value.as_str().filter(|it| it.contains(".invalid") && !it.contains('@'))?;
        Some((at, text.contains("://")))
    });
    let named = tool.properties().filter(|(_, it)| it["enum"].is_null() && it["type"] == "string");
    let named = named.filter_map(|(name, schema)| {
        let is_link = has_word(name, LINKS) || schema["format"] == "uri";
        (is_link || has_word(name, HOSTS)).then(|| (pointer::child("", name), is_link))
    });
    let places: BTreeSet<_> = given.chain(named).collect();
    let offer = |(at, is_link): (String, bool)| {
        let mut arguments = arguments.clone();
        let text = match port_name {
            _ if is_link => format!("http://127.0.0.1:{port}/"),
            Some(name) => {
                pointer::set(&mut arguments, &pointer::child("", name), Some(port.into()))?;
                "127.0.0.1".to_owned()
            }
            None => format!("127.0.0.1:{port}"),
        };
        pointer::set(&mut arguments, &at, Some(text.into())).map(|()| arguments)
    };
    places.into_iter().take(MOST_PLACES).filter_map(offer).collect()
}

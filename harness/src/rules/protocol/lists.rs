//! When a list may differ from the last time, and who is told.

use std::time::Instant;

use crate::rules::features::subscriptions;
use crate::rules::prelude::*;
use crate::spec::protocol::{CHANGES, ChangeKind, RESOURCE_UPDATES};

pub(crate) static GROUPS: &[Group] = &[Group {
    rules: &[&ANNOUNCED, &SAME_PROMPTS, &SAME_RESOURCES, &ANY_CLIENT],
    probes: &[
        Probe::new("changes to lists", &[&ANNOUNCED], change_lists),
        Probe::new("the resource list, again", &[&SAME_RESOURCES], resources_again),
        Probe::new("another client's lists", &[&ANY_CLIENT], change_client),
    ],
    observer: Some(observer::<Lists>),
}];

static ANNOUNCED: Rule = Rule {
    id: "lists/announced",
    section: &[(Revision::OLDEST, "server/tools#list-changed-notification")],
    summary: "A server that declares `listChanged` sends the notification when that list changes.",
    fix: "Send the notification wherever an entry is added or removed. Otherwise clients keep the old list.",
    needs: Needs::BehaviourInCall("changed a list that it promises to announce"),
    ..Rule::SHOULD
};

pub(super) static SAME_PROMPTS: Rule = Rule {
    id: "lists/same-prompts",
    section: &[(Revision::MODERN, "server/prompts#capabilities")],
    summary: "The prompts listed do not depend on the connection, or on what it has listed before. With `listChanged` declared this is a warning, since time may change them too.",
    fix: "Build the list from the server's state and the request alone.",
    needs: Needs::Behaviour("listed prompts on a single page"),
    ..Rule::MODERN
};

static SAME_RESOURCES: Rule = Rule {
    id: "lists/same-resources",
    section: &[(Revision::MODERN, "server/resources#capabilities")],
    summary: "The resources listed do not depend on what the connection has read. This is a warning, since time may change them too.",
    fix: "Build the list from the server's state and the request alone, and declare `listChanged` if that state changes.",
    needs: Needs::Behaviour("listed a resource"),
    ..Rule::MODERN
};

static ANY_CLIENT: Rule = Rule {
    id: "lists/any-client",
    level: Level::Should,
    section: &[(Revision::MODERN, "basic#_meta")],
    summary: "What is listed does not depend on the name in `clientInfo`.",
    fix: "Decide by capabilities or credentials; a client may call itself anything.",
    needs: Needs::Behaviour("declared tools, resources or prompts"),
    ..Rule::MODERN
};

/// A notification is overdue once the server has answered a listing that was sent this much later.
const OVERDUE: Duration = Duration::from_secs(1);

type Keys = BTreeSet<String>;

#[derive(Default)]
struct Lists {
    /// In the order of [`CHANGES`].
    histories: [History; 3],
    prompts: EarlierList,
}

/// The names in a list as earlier connections were shown it, unless it may have changed since.
#[derive(Default)]
pub(crate) struct EarlierList {
    pub names: Option<Vec<String>>,
    may_have_changed: bool,
}

impl EarlierList {
    pub(crate) fn learn<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        if !self.may_have_changed && self.names.is_none() {
            self.names =
                Some(names.map(str::to_owned).collect()).filter(|it: &Vec<_>| !it.is_empty());
        }
    }

    pub(crate) fn forget(&mut self) {
        (self.names, self.may_have_changed) = (None, true);
    }

    /// Judges a listing of the same names in any order, and says whether it is one.
    pub(crate) fn judge(
        &self,
        rule: &'static Rule,
        list: &List,
        now: &Keys,
        conn: &Connection,
        verdicts: &mut Verdicts,
    ) -> bool {
        let Some(names) = &self.names else { return false };
        let Some(name) = difference(&names.iter().cloned().collect(), now) else {
            verdicts.held(rule);
            return true;
        };
        // A server that promises to announce changes may have had one.
        let is_fixed = conn.catalog.capabilities[list.capability]["listChanged"] != true;
        verdicts
            .broke(rule, format!("`{name}` is in one listing and not in another"))
            .fails_if(is_fixed);
        false
    }
}

#[derive(Default)]
struct History {
    /// The latest first pages, oldest first.
    pages: Vec<Page>,
    /// Whether the server has agreed to announce changes, where it must be asked to.
    is_granted: bool,
    /// Whether a change was announced that no listing has shown yet.
    was_announced: bool,
    /// When the listing was sent that showed a change nobody has announced.
    unannounced: Option<Instant>,
}

struct Page {
    keys: Keys,
    is_whole: bool,
    client: Value,
    capabilities: Value,
    /// Whether a tool was called after it.
    is_stale: bool,
}

impl Observer for Lists {
    fn sent(&mut self, sent: &Arc<Sent>, conn: &Connection) {
        let input = &sent.input;
        if input.method == "tools/call" {
            self.prompts.forget();
            let pages = self.histories.iter_mut().flat_map(|history| &mut history.pages);
            pages.for_each(|page| page.is_stale = true);
        } else if input.method == "notifications/cancelled" && conn.revision.is_modern() {
            // It may have ended the subscription that was owed the notification.
            for history in &mut self.histories {
                (history.is_granted, history.unannounced) = (false, None);
            }
        } else if input.method == PROMPTS.method {
            self.prompts.learn(conn.catalog.prompts.iter().filter_map(|it| it["name"].as_str()));
        }
    }

    fn notified(&mut self, call: &Call<'_>, _: &Connection, verdicts: &mut Verdicts) {
        for (change, history) in CHANGES.iter().zip(&mut self.histories) {
            if call.method == change.notification {
                history.was_announced = true;
                if history.unannounced.take().is_some() {
                    verdicts.held(&ANNOUNCED);
                }
                if *change.list == PROMPTS {
                    self.prompts.forget();
                }
            } else if call.method == "notifications/subscriptions/acknowledged"
                && change.is_in(&call.params()["notifications"])
            {
                history.is_granted = true;
                history.pages.clear();
            }
        }
    }

    fn reply(&mut self, sent: &Sent, reply: &Message, conn: &Connection, verdicts: &mut Verdicts) {
        let input = &sent.input;
        if input.method == "subscriptions/listen" {
            self.histories.iter_mut().for_each(|history| history.is_granted = false);
        }
        let mut lists = CHANGES.iter().zip(&mut self.histories);
        let Some((change, history)) = lists.find(|(it, _)| it.list.method == input.method) else {
            return;
        };
        let is_first = sent.is_legal() && input.params.get("cursor").is_none();
        let is_list = |result: &&Value| is_first && result[change.list.member].is_array();
        let Some(result) = reply.result().filter(is_list) else { return };
        let page = Page {
            keys: change.list.keys(change.list.entries(result)).map(str::to_owned).collect(),
            is_whole: !result["nextCursor"].is_string(),
            client: input.meta()[meta::CLIENT_INFO]["name"].clone(),
            capabilities: input.meta()[meta::CLIENT_CAPABILITIES].clone(),
            is_stale: false,
        };
        history.judge_announcement(change, &page, sent, conn, verdicts);
        history.judge_stability(change, &page, conn, verdicts);
        // A server may hide the prompts that a client's capabilities would not let it use.
        if *change.list == PROMPTS
            && page.is_whole
            && page.capabilities.get("elicitation").is_some()
        {
            self.prompts.judge(&SAME_PROMPTS, &PROMPTS, &page.keys, conn, verdicts);
        }
        history.pages.drain(..history.pages.len().saturating_sub(1));
        history.pages.push(page);
    }
}

impl History {
    fn judge_announcement(
        &mut self,
        change: &ChangeKind,
        page: &Page,
        sent: &Sent,
        conn: &Connection,
        verdicts: &mut Verdicts,
    ) {
        let is_owed = change.is_declared(&conn.catalog.capabilities)
            && (self.is_granted || !conn.revision.is_modern());
        let is_overdue = |since: &mut Instant| sent.at.saturating_duration_since(*since) >= OVERDUE;
        if self.unannounced.take_if(is_overdue).is_some() && is_owed {
            let ChangeKind { list, notification, .. } = change;
            let fault = format!("`{}` changed, and no `{notification}` came", list.method);
            verdicts.broke(&ANNOUNCED, fault);
        }
        let has_changed = self.pages.last().is_some_and(|last| {
            last.is_whole && page.is_whole && last.is_for_same(page) && last.keys != page.keys
        });
        if has_changed && is_owed {
            match std::mem::take(&mut self.was_announced) {
                true => verdicts.held(&ANNOUNCED),
                false => self.unannounced = Some(sent.at),
            }
        }
    }

    /// Of three listings, two that agree show that the list does not change all the time.
    fn judge_stability(
        &self,
        change: &ChangeKind,
        third: &Page,
        conn: &Connection,
        verdicts: &mut Verdicts,
    ) {
        let [first, second] = self.pages.as_slice() else { return };
        if first.is_stale || !first.is_for_same(third) || second.capabilities != third.capabilities
        {
            return;
        }
        if second.client != third.client && first.keys == third.keys {
            let is_comparable = second.is_whole && third.is_whole;
            let fault = difference(&second.keys, &third.keys).filter(|_| is_comparable);
            let fault = fault.map(|key| format!("`{key}` is listed for one client name only"));
            verdicts.judge(&ANY_CLIENT, fault);
        } else if *change.list == RESOURCES
            && second.is_for_same(third)
            && first.keys == second.keys
        {
            match difference(&second.keys, &third.keys) {
                None => verdicts.held(&SAME_RESOURCES),
                Some(_) if change.is_declared(&conn.catalog.capabilities) => {}
                Some(uri) => {
                    let fault =
                        format!("`{uri}` appeared or disappeared, though no tool was called");
                    verdicts.warn(&SAME_RESOURCES, fault);
                }
            }
        }
    }
}

impl Page {
    fn is_for_same(&self, other: &Self) -> bool {
        self.client == other.client && self.capabilities == other.capabilities
    }
}

fn difference(one: &Keys, other: &Keys) -> Option<String> {
    one.symmetric_difference(other).next().map(brief)
}

fn first_page(session: &mut Session, list: &List) -> SessionResult<Keys> {
    Ok(list
        .keys(list.entries(&session.result(list.method, json!({}))?))
        .map(str::to_owned)
        .collect())
}

fn change_lists(prober: &mut Prober<'_>) {
    let declared =
        |it: &&ChangeKind| **it != RESOURCE_UPDATES && it.is_declared(&prober.catalog.capabilities);
    let changes: Vec<&ChangeKind> = CHANGES.iter().filter(declared).collect();
    let calls = if changes.is_empty() { return } else { subscriptions::quick_calls(prober) };
    let compare = |session: &mut Session| {
        let list_all = |session: &mut Session| {
            changes.iter().map(|it| first_page(session, it.list)).collect::<SessionResult<Vec<_>>>()
        };
        let before = list_all(session)?;
        cases::call_each(session, calls.iter().copied())?;
        let after = list_all(session)?;
        session.sync()?;
        let mut outcomes = changes.iter().zip(before.iter().zip(&after));
        if outcomes.any(|(it, (old, new))| old != new && !session.has_heard(it.notification)) {
            session.pause(OVERDUE)?;
            list_all(session)?;
        }
        Ok(())
    };
    let case = |session: &mut Session| {
        if !session.revision().is_modern() {
            return compare(session);
        }
        let id = subscriptions::open(session, subscriptions::everything())?;
        let outcome = compare(session);
        session.cancel(&id);
        outcome
    };
    let writes =
        |name: &str| prober.catalog.tools.get(name).is_some_and(|tool| !tool.is_read_only());
    let catalog = prober.catalog;
    let is_as_surveyed = |session: &mut Session| {
        changes.iter().try_fold(true, |is_same, it| {
            Ok(is_same && first_page(session, it.list)? == surveyed_keys(catalog, it.list))
        })
    };
    let may_write = calls.iter().any(|call| writes(&call.tool));
    let on_shared = |session: &mut Session| match !may_write || is_as_surveyed(session)? {
        true => case(session).map(|()| true),
        false => Ok(false),
    };
    // On a shared process, the first calls may have made the change already.
    if !calls.is_empty() && prober.case(on_shared) == Some(false) {
        prober.first_case(case);
    }
}

fn surveyed_keys(catalog: &Catalog, list: &List) -> Keys {
    let entries = if *list == PROMPTS { &catalog.prompts } else { &catalog.resources };
    match *list == TOOLS {
        true => catalog.tools.iter().map(|tool| tool.name.clone()).collect(),
        false => list.keys(entries.iter()).map(str::to_owned).collect(),
    }
}

fn resources_again(prober: &mut Prober<'_>) {
    if prober.catalog.resources.is_empty() {
        return;
    }
    prober.case(|session| {
        first_page(session, &RESOURCES)?;
        let uris = first_page(session, &RESOURCES)?;
        if let Some(uri) = uris.iter().find(|uri| crate::spec::uri::is_local(uri)) {
            session.request("resources/read", json!({"uri": uri}))?;
        }
        first_page(session, &RESOURCES)
    });
}

fn change_client(prober: &mut Prober<'_>) {
    let lists = CHANGES.iter().filter(|it| **it != RESOURCE_UPDATES).map(|it| it.list);
    for list in lists.filter(|list| prober.catalog.declares(list.capability)) {
        prober.case(|session| {
            ["mcp-assay", "another-client", "mcp-assay"].into_iter().try_for_each(|name| {
                let client = json!({"name": name, "version": "1"});
                // Without capabilities, these listings are not compared with the usual ones.
                let own = json!({meta::CLIENT_INFO: client, meta::CLIENT_CAPABILITIES: {}});
                session.result(list.method, json!({"_meta": own})).map(drop)
            })
        });
    }
}

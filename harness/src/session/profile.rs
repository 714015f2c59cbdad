//! Sessions in which the harness stands in for a particular client.

use std::collections::{HashMap, HashSet};
use std::str::FromStr;

use serde_json::Value;

use super::log::Control;
use super::{Entry, Session, SessionResult};
use crate::hosts::{self, Host};
use crate::probe::Plan;
use crate::rules;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Profile {
    Host(&'static Host),
    /// The client of OpenAI's Secure MCP Tunnel.
    Tunnel,
}

impl Profile {
    /// The areas whose rules apply only in a guise.
    pub(crate) const AREAS: [&str; 2] = ["host", "tunnel"];

    pub(crate) fn id(self) -> &'static str {
        match self {
            Self::Host(host) => host.id,
            Self::Tunnel => "tunnel",
        }
    }

    pub(crate) fn area(self) -> &'static str {
        match self {
            Self::Host(_) => "host",
            Self::Tunnel => "tunnel",
        }
    }
}

impl FromStr for Profile {
    type Err = String;

    fn from_str(id: &str) -> Result<Self, String> {
        if id == Self::Tunnel.id() { Ok(Self::Tunnel) } else { hosts::find(id).map(Self::Host) }
    }
}

impl Session {
    /// Connects afresh as that client would, on stdio to a new process. Only its rules judge the rest.
    pub(crate) fn restart_as(&mut self, profile: Profile) -> SessionResult {
        let served = self.tools_served();
        self.log.push(Entry::Control(Control::As(profile)));
        let mut plan = Plan::clone(&self.plan);
        if let Profile::Host(host) = profile {
            plan.target.withheld = host.withholds(plan.target.transport(), &plan.target.env);
        }
        self.reconnect(&plan)?;
        self.client.posts_only = profile == Profile::Tunnel;
        self.judge.leave_to(match profile {
            Profile::Host(host) => rules::clients::host::observer(host, plan.target, served),
            Profile::Tunnel => rules::clients::tunnel::observer(plan.target),
        });
        Ok(())
    }

    /// The tools that have given a good result in this session.
    fn tools_served(&self) -> HashSet<String> {
        let (mut called, mut served) = (HashMap::new(), HashSet::new());
        for entry in &self.log {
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
}

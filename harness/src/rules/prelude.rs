//! What nearly every file of rules needs. No rule is in it, so an import of it closes no circle.

pub(super) use serde_json::{Value, json};

pub(super) use super::{cases, shaped};
pub(super) use crate::Revision;
pub(super) use crate::judge::{
    Claim, Connection, Expects, Form, Input, Level, Message, Needs, Observer, Priority, Rule,
    Section, Sent, Severity, Skip, Verdicts,
};
pub(super) use crate::probe::{Group, Probe, Prober, observer};
pub(super) use crate::session::{Session, SessionResult};
pub(super) use crate::spec::protocol::{MADE_UP, code};
pub(super) use crate::text::brief;

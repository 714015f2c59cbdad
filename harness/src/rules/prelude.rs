//! What nearly every file of rules needs. No rule is in it, so an import of it closes no circle.

pub(super) use std::sync::Arc;

pub(super) use serde_json::{Value, json};

pub(super) use super::{cases, shaped};
pub(super) use crate::Revision::{
    self, V2024_11_05, V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28,
};
pub(super) use crate::judge::{
    Claim, Connection, Exchange, Expects, Form, Input, Level, Message, Needs, Observer, Priority,
    Rule, Section, Sent, Severity, Skip, Verdicts,
};
pub(super) use crate::probe::{Backlog, Group, Probe, Prober, observer};
pub(super) use crate::session::{Session, SessionError, SessionResult};
pub(super) use crate::spec::TransportKind;
pub(super) use crate::spec::protocol::{MADE_UP, code, meta};
pub(super) use crate::text::brief;

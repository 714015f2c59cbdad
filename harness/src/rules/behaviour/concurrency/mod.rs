//! Calls that overlap, and users who share a server.

mod other_user;
mod overlap;
mod probe;

pub(super) use self::other_user::GROUP as OTHER_USER;
use self::overlap::{CROSSED_REPLY, LOST_WRITE, Overlaps};
use crate::probe::{Group, Probe};

pub(super) static GROUP: Group = Group::probed::<Overlaps>(&[
    Probe::new("overlapping writes", &[&LOST_WRITE], probe::overlap_writes),
    Probe::new("overlapping replies", &[&CROSSED_REPLY], probe::overlap_replies),
]);

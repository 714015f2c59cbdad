//! A call that stores nothing leaves nothing behind, however often it is repeated.

mod growth;
mod probe;
mod watch;

use self::growth::{CHILDREN, DESCRIPTORS, MEMORY};
use crate::probe::{Group, Probe};

pub(super) static GROUP: Group = Group::probed::<watch::Leaks>(&[Probe::new(
    "repeated calls",
    &[&DESCRIPTORS, &CHILDREN, &MEMORY],
    probe::repeat_calls,
)]);

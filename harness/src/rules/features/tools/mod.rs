//! Tools: how they are listed, and what calls to them give.

mod arguments;
mod listing;
mod names;
mod reach;
mod results;
mod slow;

pub(crate) use self::listing::{LIST_SHAPE, SAME_LIST, STABLE_ORDER};
pub(crate) use self::reach::{ALLOWED, EXAMPLE, REACHED};
pub(crate) use self::results::CALL;
pub(crate) use self::slow::{duration, slow_call};
use crate::rules::Group;

pub(crate) static GROUPS: &[Group] =
    &[listing::GROUP, reach::GROUP, results::GROUP, arguments::GROUP, names::GROUP];

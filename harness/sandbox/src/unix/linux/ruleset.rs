//! The Landlock rules of one process.

use std::io;
use std::os::fd::OwnedFd;

use landlock::{
    ABI, Access as _, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
    path_beneath_rules,
};

use super::super::access::{Access, DEVICES};

/// From this ABI on, Landlock keeps signals inside. The later ones add nothing that the supervisor
/// does not do on every kernel, so they are not used.
pub(super) const SCOPED_ABI: i32 = 6;

pub(super) fn build(abi: i32, access: &Access) -> io::Result<OwnedFd> {
    let ruleset = rules(abi, access).map_err(io::Error::other)?;
    ruleset.ok_or_else(|| io::ErrorKind::Unsupported.into())
}

fn rules(version: i32, access: &Access) -> Result<Option<OwnedFd>, RulesetError> {
    let abi = ABI::from(version.min(SCOPED_ABI));
    let all = AccessFs::from_all(abi);
    let mut ruleset = Ruleset::default().handle_access(all)?;
    if version >= SCOPED_ABI {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }
    let write = all & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let ruleset = ruleset
        .create()?
        .add_rules(path_beneath_rules(&access.readable, AccessFs::from_read(abi)))?
        .add_rules(path_beneath_rules(DEVICES, AccessFs::ReadFile | AccessFs::WriteFile))?
        .add_rules(path_beneath_rules(access.writable(), write))?;
    Ok(ruleset.into())
}

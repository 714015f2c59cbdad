//! The state of some folders at one moment, and what differs between two such moments.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::time::SystemTime;

use crate::judge::EffectKind;

#[derive(Default)]
pub(crate) struct Snapshot {
    /// By their paths as text, which is much quicker to compare than a path is.
    stamps: BTreeMap<OsString, Stamp>,
    /// Whether there were more entries than it holds, so that a missing one shows nothing.
    is_cut: bool,
}

#[derive(PartialEq)]
struct Stamp {
    kind: fs::FileType,
    permissions: fs::Permissions,
    /// The length and the time of the last write, for a file.
    content: Option<(u64, Option<SystemTime>)>,
}

impl Snapshot {
    /// Takes in at most `limit` of the entries below `roots` that are kept. It passes by the folders
    /// that are not to be entered, and follows no link.
    pub(crate) fn of(
        roots: &[&Path],
        limit: usize,
        enters: impl Fn(&Path) -> bool,
        keeps: impl Fn(&Path) -> bool,
    ) -> Self {
        let walks = roots.iter().map(|root| walkdir::WalkDir::new(root).min_depth(1).into_iter());
        let entries = walks.flat_map(|walk| walk.filter_entry(|it| enters(it.path()))).flatten();
        let entries = entries.filter(|entry| keeps(entry.path()));
        let stamps = entries.filter_map(|entry| {
            let about = entry.metadata().ok()?;
            let content = about.is_file().then(|| (about.len(), about.modified().ok()));
            let stamp =
                Stamp { kind: about.file_type(), permissions: about.permissions(), content };
            Some((entry.into_path().into_os_string(), stamp))
        });
        let stamps: BTreeMap<_, _> = stamps.take(limit).collect();
        Self { is_cut: stamps.len() == limit, stamps }
    }

    /// Each folder comes before what it holds.
    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.stamps.keys().map(Path::new)
    }

    pub(crate) fn changes_since<'a>(
        &'a self,
        before: &'a Self,
    ) -> impl Iterator<Item = (&'a Path, EffectKind)> {
        // Most calls change nothing.
        let count = if self.stamps == before.stamps { 0 } else { usize::MAX };
        let all = move || self.stamps.iter().take(count);
        let present = all().filter_map(|(path, now)| match before.stamps.get(path) {
            Some(then) => (then != now).then_some((path, EffectKind::Changed)),
            None => (!before.is_cut).then_some((path, EffectKind::Created)),
        });
        let known = before.stamps.keys().take(count);
        let gone = known.filter(|path| !self.is_cut && !self.stamps.contains_key(*path));
        let remoded = all().filter(|(path, now)| {
            before.stamps.get(*path).is_some_and(|then| then.permissions != now.permissions)
        });
        let present = present.chain(remoded.map(|it| (it.0, EffectKind::ModeChanged)));
        let changes = present.chain(gone.map(|path| (path, EffectKind::Removed)));
        changes.map(|(path, kind)| (Path::new(path), kind))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_goes_during_the_walk_does_not_hide_the_cut() {
        let folder = tempfile::tempdir().unwrap();
        (0..4).for_each(|name| fs::write(folder.path().join(name.to_string()), "").unwrap());
        let first = std::sync::Once::new();
        let keeps = |path: &Path| {
            first.call_once(|| fs::remove_file(path).unwrap());
            true
        };
        assert!(Snapshot::of(&[folder.path()], 2, |_| true, keeps).is_cut);
    }
}

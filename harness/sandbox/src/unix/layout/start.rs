//! The finished plan, and the command that starts a server by it.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::super::scratch::Nodes;
use super::mirror::below;
use super::plan::{Plan, Value};
use super::words::{located, replace_paths};
use super::{launchers, project, python, runtimes};

/// Without these, programs use their usual places in the scratch home.
const UNSET: &[&str] =
    &["OLDPWD", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];

#[derive(Debug)]
pub(crate) struct Layout {
    plan: Plan,
    readable: Vec<PathBuf>,
}

impl Layout {
    /// The folders in `opened` are never copied.
    pub(crate) fn plan(command: &Command, opened: &[PathBuf]) -> io::Result<Self> {
        let mut plan = Plan::new(command, opened)?;
        let (folder, first) = (plan.folder.clone(), plan.words[0].clone());
        // The server finds these by way of `HOME`.
        for folder in opened {
            match folder.strip_prefix(&plan.places.home).ok().and_then(Path::to_str) {
                None | Some("") => {}
                Some(relative) => plan.share_from_home(relative),
            }
        }
        runtimes::add_known(&mut plan);
        if let Some(program) = plan.on_path(&first)
            && let Ok(real) = program.canonicalize()
        {
            project::add_file(&mut plan, &program, &real);
        }
        let given = plan.given.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        let named =
            given.filter(|(name, value)| *name != "PATH" && !plan.is_passed_on(name, value));
        let values = named.filter_map(|(_, value)| value.to_str().map(str::to_owned));
        for word in plan.words.iter().cloned().chain(values).collect::<Vec<_>>() {
            replace_paths(&word, &folder, &mut |piece| {
                project::add_named(&mut plan, piece);
                // A wrapper may start it.
                if let Some(program) = plan.on_path(piece).filter(|_| piece != first) {
                    runtimes::add_program(&mut plan, &program);
                }
                None
            });
        }
        project::add_folder(&mut plan, &folder);
        launchers::add(&mut plan);
        python::add_packages(&mut plan);

        let mut readable: Vec<PathBuf> = std::mem::take(&mut plan.readable).into_iter().collect();
        readable.dedup_by(|inner, outer| inner.starts_with(outer));
        Ok(Self { plan, readable })
    }

    pub(crate) fn readable(&self) -> &[PathBuf] {
        &self.readable
    }

    pub(crate) fn nodes(&self) -> &Nodes {
        &self.plan.mirror.nodes
    }

    pub(crate) fn command(&self, open: &Command, home: &Path, temp: &Path, copy: &Path) -> Command {
        let plan = &self.plan;
        let mut words: Vec<&OsStr> =
            [open.get_program()].into_iter().chain(open.get_args()).collect();
        if let Some((launcher, program)) =
            plan.shortcut.as_ref().filter(|it| it.0.end <= words.len())
        {
            words.splice(launcher.clone(), [program.as_os_str()]);
        }
        let installed = words[0].to_str().and_then(|program| plan.on_path(program));
        let copied = installed.and_then(|program| self.copy_of(&program, copy));
        let mut command =
            Command::new(copied.map_or_else(|| self.moved(words[0], copy), Into::into));
        command.args(words[1..].iter().map(|word| self.moved(word, copy)));
        let is_opened = plan.mirror.is_opened(&plan.folder);
        let folder = if is_opened { plan.folder.clone() } else { below(copy, &plan.folder) };
        command.current_dir(&folder);

        for name in UNSET {
            command.env_remove(name);
        }
        command.envs([("HOME", home), ("PWD", &folder)]);
        command.envs(["TMPDIR", "TMP", "TEMP", "XDG_RUNTIME_DIR"].map(|name| (name, temp)));
        // Most modules are where it cannot write, and trying would look like an effect of a tool.
        command.env("PYTHONDONTWRITEBYTECODE", "1");
        for (name, value) in open.get_envs() {
            match value {
                Some(value) if plan.is_passed_on(name, value) => continue,
                Some(value) => command.env(name, self.moved(value, copy)),
                None => command.env_remove(name),
            };
        }
        for (name, value) in &plan.variables {
            match value {
                Value::Text(text) => command.env(name, text),
                Value::InHome(relative) => command.env(name, home.join(relative)),
                Value::CopyOf(folder) if plan.mirror.is_opened(folder) => command.env(name, folder),
                Value::CopyOf(folder) => command.env(name, below(copy, folder)),
            };
        }
        if let Some(programs) = plan.shortcut.as_ref().and_then(|it| it.1.parent()) {
            let mut list = self.moved(programs.as_os_str(), copy);
            list.extend([OsString::from(":"), plan.variable("PATH").unwrap_or_default()]);
            command.env("PATH", list);
        }
        let given = open.get_envs().find(|(name, _)| *name == "PYTHONPATH");
        let own = given.map_or_else(|| std::env::var_os("PYTHONPATH"), |it| it.1.map(Into::into));
        let own = own.filter(|list| !list.is_empty()).map(|list| self.moved(&list, copy));
        let copies = plan.python_path.iter().map(|folder| below(copy, folder).into_os_string());
        let python_path: Vec<OsString> = own.into_iter().chain(copies).collect();
        if !python_path.is_empty() {
            command.env("PYTHONPATH", python_path.join(OsStr::new(":")));
        }
        command
    }

    /// With each absolute path that has a copy replaced by it.
    fn moved(&self, word: &OsStr, copy: &Path) -> OsString {
        let Some(text) = word.to_str() else { return word.to_owned() };
        let mut replace = |piece: &str| {
            let moved =
                self.copy_of(Some(Path::new(piece)).filter(|it| it.is_absolute())?, copy)?;
            Some(format!("{}{}", moved.to_str()?, if piece.ends_with('/') { "/" } else { "" }))
        };
        replace_paths(text, &self.plan.folder, &mut replace).into()
    }

    fn copy_of(&self, path: &Path, copy: &Path) -> Option<PathBuf> {
        let (mirror, path) = (&self.plan.mirror, located(path));
        let real = path.canonicalize().unwrap_or_else(|_| path.clone());
        if mirror.is_opened(&real) {
            return None;
        }
        if mirror.has_file(&real) || mirror.has_folder(&real) {
            return Some(below(copy, &real));
        }
        let nearest = path.ancestors().find(|it| it.exists())?;
        let is_to_be_made = nearest != path && mirror.has_folder(nearest);
        (is_to_be_made || self.plan.unmade.contains(&path)).then(|| below(copy, &path))
    }
}

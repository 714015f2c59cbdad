//! The commands that make up a server.

use std::path::PathBuf;

use crate::connect::target::Target;

pub(super) struct Command {
    /// Found as a shell would. Links are not followed, since a virtual environment is made of them.
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub folder: PathBuf,
}

/// What is running, latest first, since a launcher comes before its server. Then the user's command.
pub(super) fn commands(target: &Target, leader: Option<u32>) -> Vec<Command> {
    let own = target.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.into());
    let path = own.or_else(|| std::env::var_os("PATH")).unwrap_or_default();
    let mut all = leader.map(running).unwrap_or_default();
    all.push((target.command.clone(), target.cwd.clone().unwrap_or(".".into())));
    let command = |(words, folder): (Vec<String>, PathBuf)| {
        let (name, arguments) = words.split_first()?;
        let program = match name.contains(std::path::is_separator) {
            true => Some(folder.join(name)),
            false => std::env::split_paths(&path)
                .flat_map(|it| [it.join(name), it.join(name).with_extension("exe")])
                .find(|it| it.is_file()),
        };
        Some(Command { program: program?, arguments: arguments.to_vec(), folder })
    };
    all.into_iter().filter_map(command).collect()
}

/// The words and the folder of each process in the leader's group. Only Linux has these files.
fn running(leader: u32) -> Vec<(Vec<String>, PathBuf)> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut ids: Vec<u32> =
        entries.filter_map(|it| it.file_name().to_str()?.parse().ok()).collect();
    ids.sort_by_key(|id| std::cmp::Reverse(*id));
    let member = |id: u32| {
        let process = PathBuf::from(format!("/proc/{id}"));
        let stat = std::fs::read_to_string(process.join("stat")).ok()?;
        // After the name come the state, the parent and the group.
        let group = stat.rsplit_once(") ")?.1.split(' ').nth(2)?;
        (group.parse() == Ok(leader)).then_some(())?;
        let line = std::fs::read_to_string(process.join("cmdline")).ok()?;
        let words = line.split_terminator('\0').map(str::to_owned).collect();
        Some((words, std::fs::read_link(process.join("cwd")).ok()?))
    };
    ids.into_iter().filter_map(member).collect()
}

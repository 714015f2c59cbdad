//! `init`: writes `assay.toml` and a workflow for the server in a folder. It runs nothing.

mod find;
mod node;
mod project;
mod python;
mod rust;
mod workflow;

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use self::project::{Context, Step, relative};
use crate::probe::config::{self, Config};
use crate::text::{RunError, repository_of, shell_word};

pub(crate) struct Initialised {
    /// The server's command, which is empty if `assay.toml` has only its URL.
    pub command: Vec<String>,
    /// Where that runs, from the current folder.
    pub cwd: String,
    /// The paths of `assay.toml` and the workflow, and whether each was written or there already.
    pub files: [(String, bool); 2],
    /// The shell lines that this machine needs before the server can start.
    pub due: Vec<String>,
}

struct Choice {
    folder: PathBuf,
    command: Vec<String>,
    steps: Vec<Step>,
}

/// `given` is the server's command, or empty.
pub(crate) fn init(given: &[String]) -> Result<Initialised, RunError> {
    let here =
        std::env::current_dir().map_err(|it| RunError::cannot("find the current folder", it))?;
    let root = repository_of(&here);
    let Choice { folder, command, steps } = choose(&here, root, given)?;

    let workflow = root.join(format!(".github/workflows/{}.yml", workflow::name(&here, root)));
    let cwd = relative(&folder, &here);
    let write = |path: &Path, text: &str| create(path, text).map(|it| (relative(path, &here), it));
    let files = [
        write(&here.join(config::FILE_NAME), &settings(&command, &cwd))?,
        write(&workflow, &workflow::text(&steps, &here, root))?,
    ];
    let due = steps.iter().filter_map(|step| match step {
        Step::Run { folder, line, is_due: true } if *folder == here => Some(line.clone()),
        Step::Run { folder, line, is_due: true } => {
            Some(format!("(cd {} && {line})", shell_word(&relative(folder, &here))))
        }
        _ => None,
    });
    Ok(Initialised { command, cwd, files, due: due.collect() })
}

/// An `assay.toml` that is there has the last word, since the workflow will go by it.
fn choose(here: &Path, root: &Path, given: &[String]) -> Result<Choice, RunError> {
    let with_command = |folder: PathBuf, command: Vec<String>| {
        let context = Context { root, given: &command };
        let projects = find::projects_in(&folder, &context)?;
        let steps = projects.into_iter().filter(|_| !command.is_empty()).flat_map(|it| it.steps);
        Ok(Choice { steps: steps.collect(), folder, command })
    };
    let config = Config::load(None)?;
    let named = config.target().filter(|it| it.starts_server() || it.access.url.is_some());
    if let Some(target) = named.filter(|it| given.is_empty() || it.command == given) {
        let folder = here.join(target.cwd.unwrap_or_default());
        let folder = dunce::canonicalize(&folder).map_err(|cause| RunError::at(&folder, cause))?;
        return with_command(folder, target.command);
    }
    let choice = if given.is_empty() {
        let mut project = find::only_server(here, &Context { root, given })?;
        Choice {
            command: project.servers.remove(0).command,
            folder: project.folder,
            steps: project.steps,
        }
    } else {
        with_command(here.to_owned(), given.to_vec())?
    };
    let Some(path) = &config.path else { return Ok(choice) };
    let keys = server_keys(&choice.command, &relative(&choice.folder, here));
    Err(RunError::at(
        path,
        format!("init changes no file, so put this under [server] yourself:\n{}", keys.trim_end()),
    ))
}

fn settings(command: &[String], folder: &str) -> String {
    format!(
        "format = 1\n\n[server]\n\
         # Add the arguments that the server needs. \"{{workspace}}\" becomes a new temporary folder.\n\
         # If the command runs built files, build them again after each change.\n\
         {}\
         # env = {{ LOG_LEVEL = \"warn\" }}\n\
         # For a server on HTTP, add its URL, and pass it \"{{port}}\" in `command` or `env`.\n\
         # url = \"http://127.0.0.1:{{port}}/mcp\"\n",
        server_keys(command, folder)
    )
}

fn server_keys(command: &[String], folder: &str) -> String {
    let mut keys = format!("command = {}\n", toml::Value::from(command.to_vec()));
    if folder != "." {
        keys += &format!("cwd = {}\n", toml::Value::from(folder));
    }
    keys
}

/// Says whether the file was new.
fn create(path: &Path, text: &str) -> Result<bool, RunError> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).map_err(|cause| RunError::at(folder, cause))?;
    match File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())) {
        Ok(()) => Ok(true),
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(false),
        Err(cause) => Err(RunError::at(path, cause)),
    }
}

//! What a test says about its server. In a script, `${NAME}` stands for an environment variable,
//! `${1}` for the first argument after the script, and `${PID}` for the id of the process.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::{env, fs, process};

use serde::Deserialize;
use serde_json::{Value, json};
use wildmatch::WildMatch;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Script {
    /// 2025-11-25 unless it is given.
    pub revision: Option<String>,
    pub tools: Vec<Value>,
    pub resources: Vec<Value>,
    pub templates: Vec<Value>,
    pub prompts: Vec<Value>,
    /// The command of another server, which answers what no rule does.
    pub wrap: Vec<String>,
    /// Written to stderr at the start.
    pub banner: String,
    pub start_ms: u64,
    /// What it does before it reads anything.
    pub start: Rule,
    /// An environment variable without which it does not start.
    pub needs_env: Option<String>,
    /// A file with which it does not start.
    pub stale_lock: Option<String>,
    /// A port that it holds, so that a second instance cannot start.
    pub port: Option<u16>,
    /// A file that gains every line of input.
    pub log: Option<String>,
    /// The first that fits a message decides what happens to it.
    pub rules: Rules,
    /// The same for each line on its way to the client.
    pub output: Rules,
}

#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Rules {
    all: Vec<Rule>,
    #[serde(skip)]
    state: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    /// Members that the message must have. Without it, the rule fits every line.
    pub when: Option<Value>,
    /// What the whole line must be, with `*` for any text.
    pub line: Option<String>,
    /// It applies only in this state. The first state is the empty one.
    pub state: Option<String>,
    /// The state from then on.
    pub next: Option<String>,
    /// It applies only if it can create this file, and so once among all processes.
    pub once: Option<String>,
    /// How many fitting messages go by before the rule applies.
    pub after: usize,
    /// How often it applies in one process.
    pub times: Option<usize>,
    /// It applies only while at least this many replies are held up by `delay_ms`.
    pub pending: usize,
    /// Text in the line, and what takes its place.
    pub replace: Option<(String, String)>,
    /// A file, and text for its end.
    pub append: Option<(String, String)>,
    /// If it cannot have this, it answers with an internal error, or does not start.
    pub needs: Option<Need>,
    /// Lines that it writes as the agent would, if it was given one.
    pub tell: String,
    pub stdout: String,
    pub stderr: String,
    /// Holds up this message and those behind it.
    pub sleep_ms: u64,
    /// Holds up the reply alone.
    pub delay_ms: u64,
    pub result: Option<Value>,
    pub error: Option<Value>,
    pub silent: bool,
    /// Never reads or writes again.
    pub hang: bool,
    /// Exits with this status, after `result` or `error` if there is one.
    pub exit: Option<i32>,
    /// Serves this message and others as usual for so long before it exits.
    pub exit_ms: u64,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Need {
    Connection(String),
    Write(String),
}

impl Script {
    pub fn read(path: &str) -> Self {
        let text = fs::read_to_string(path).expect("a script");
        let text = text.replace("${PID}", &std::process::id().to_string());
        let arguments = env::args().skip(1).enumerate().map(|(at, it)| (at.to_string(), it));
        let own = [("PID".to_owned(), process::id().to_string())];
        let values: HashMap<_, _> = env::vars().chain(arguments).chain(own).collect();
        let mut pieces = text.split("${");
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for (name, rest) in pieces.map(|piece| piece.split_once('}').expect("a closing brace")) {
            let quoted = json!(values.get(name).map_or("", String::as_str)).to_string();
            filled.extend([&quoted[1..quoted.len() - 1], rest]);
        }
        serde_json::from_str(&filled).expect("a valid script")
    }
}

impl Rules {
    /// The rule for this line, or else one that does nothing.
    pub fn take(&mut self, line: &[u8], pending: usize) -> Rule {
        let message = LazyCell::new(|| serde_json::from_slice(line).unwrap_or_default());
        let text = LazyCell::new(|| String::from_utf8_lossy(line.trim_ascii()));
        for rule in &mut self.all {
            let fits = rule.pending <= pending
                && rule.state.as_ref().is_none_or(|state| *state == self.state)
                && rule.when.as_ref().is_none_or(|part| has(&message, part))
                && rule.line.as_ref().is_none_or(|line| WildMatch::new(line).matches(&text))
                && rule.once.as_ref().is_none_or(|file| fs::File::create_new(file).is_ok());
            if !fits {
                continue;
            }
            if rule.after > 0 {
                rule.after -= 1;
            } else if rule.times != Some(0) {
                rule.times = rule.times.map(|times| times - 1);
                if let Some(next) = &rule.next {
                    self.state.clone_from(next);
                }
                return rule.clone();
            }
        }
        Rule::default()
    }
}

impl Rule {
    /// Why its need cannot be met, if it cannot.
    pub fn lack(&self) -> Option<std::io::Error> {
        match self.needs.as_ref()? {
            Need::Connection(address) => std::net::TcpStream::connect(address).err(),
            Need::Write(file) => fs::write(file, "").err(),
        }
    }

    pub fn edit(&self, line: Vec<u8>) -> Vec<u8> {
        match &self.replace {
            Some((from, to)) => String::from_utf8_lossy(&line).replace(from, to).into(),
            None => line,
        }
    }

    pub fn reply(&self, message: Option<&Value>) -> Option<Value> {
        let id = message.map_or(&Value::Null, |message| &message["id"]);
        let result =
            self.result.as_ref().map(|it| json!({"jsonrpc": "2.0", "id": id, "result": it}));
        result.or(self.error.as_ref().map(|it| json!({"jsonrpc": "2.0", "id": id, "error": it})))
    }
}

fn has(whole: &Value, part: &Value) -> bool {
    match part.as_object() {
        Some(members) => {
            members.iter().all(|(key, part)| whole.get(key).is_some_and(|it| has(it, part)))
        }
        None => whole == part,
    }
}

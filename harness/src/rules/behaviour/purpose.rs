//! What a tool says that it is for. Much that is a fault in most tools is the job of a few.

use crate::explore::words_of;
use crate::judge::Tool;
use crate::spec::pointer::nodes;
use crate::values::read::Words;

const MOST_ARGUMENTS: usize = 64;
/// A description states the job within so many words, and a verb has its object within so many.
const OPENING: usize = 60;
const REACH: usize = 5;

pub(super) struct Purpose {
    pub name: Words,
    pub about: Words,
    /// The name and the description of each argument, at any depth.
    arguments: Vec<(Words, Words)>,
    is_read_only: bool,
}

/// What a tool evaluates because that is its job.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Runs {
    Nothing,
    /// Queries, sums or templates.
    Expressions,
    /// Commands or code, which can do anything.
    Programs,
}

/// Whether a name or the start of a text has one of the words, which are in the singular.
pub(super) fn has_word(text: &str, words: &str) -> bool {
    words_of(text).iter().any(|own| words.split_whitespace().any(|word| word == own))
}

impl Purpose {
    pub(super) fn of(tool: &Tool) -> Self {
        let prose = |it: &serde_json::Value| {
            Words::of_prose(it["description"].as_str().unwrap_or_default(), 200)
        };
        let schemas = nodes(&tool.definition["inputSchema"]).take(MOST_ARGUMENTS * 64);
        let members = schemas.filter_map(|it| it["properties"].as_object()).flatten();
        let arguments = members.map(|(name, it)| (Words::of_name(name), prose(it)));
        Self {
            name: Words::of_name(&tool.name),
            about: prose(&tool.definition),
            arguments: arguments.take(MOST_ARGUMENTS).collect(),
            is_read_only: tool.is_read_only(),
        }
    }

    /// Whether the tool's name or description has one of the cues.
    pub(super) fn is_about(&self, cues: &str) -> bool {
        self.name.has(cues) || self.about.has(cues)
    }

    /// The same, or else those of an argument.
    pub(super) fn mentions(&self, cues: &str) -> bool {
        self.is_about(cues) || self.arguments.iter().any(|it| it.0.has(cues) || it.1.has(cues))
    }

    pub(super) fn takes(&self, cues: &str) -> bool {
        self.arguments.iter().any(|(name, _)| name.ends_in(cues))
    }

    /// Whether its reply may be a file or stored text, which can say anything.
    pub(super) fn reads(&self) -> bool {
        let verbs = "get read show view list search find fetch cat head tail open load describe \
            lookup recall retrieve query preview extract convert peek pop next";
        self.is_read_only || self.name.has(verbs)
    }

    /// Whether it is there to tell of errors, which then are not its own.
    pub(super) fn reports_errors(&self) -> bool {
        self.name.has(
            "validate check verify lint test diagnose diagnostic audit compile build health log \
            error exception trace traceback stack stacktrace backtrace crash debug console",
        )
    }

    pub(super) fn runs(&self) -> Runs {
        let is_given = |cues| self.arguments.iter().any(|(_, about)| about.has(cues));
        let programs = "shell bash sh zsh powershell terminal command cmd script repl eval exec";
        let languages = "sql cypher graphql sparql expression formula equation jq jinja";
        if self.name.has(programs)
            || self.takes("command cmd command_line script arg argv source_code snippet")
            || self.arguments.iter().any(|(name, _)| name.list == ["code"])
            || is_given("shell_command bash_command python_code javascript_code code_to")
            || self.evaluates("command code script program shell python javascript bash")
        {
            Runs::Programs
        } else if self.name.has(languages)
            || self.name.has("evaluate calc solve run_query execute_query read_query write_query")
            || self.is_about("math mathematical arithmetic calculator")
            || self.takes(languages)
            || self.takes("expr template statement where clause")
            || is_given("sql cypher formula where_clause jinja template_string")
            || self.evaluates("query sql statement expression formula template")
        {
            Runs::Expressions
        } else {
            Runs::Nothing
        }
    }

    /// Whether the description says "runs a …" of one of the `things`. With "runs the …", it is the
    /// tool that chooses.
    fn evaluates(&self, things: &str) -> bool {
        let is_in = |word: &String, cues: &str| cues.split(' ').any(|cue| cue == word);
        let words = &self.about.list;
        let verbs = "run execute evaluate eval interpret compute calculate render";
        (0..words.len().min(OPENING)).filter(|at| is_in(&words[*at], verbs)).any(|at| {
            let object = &words[at + 1..words.len().min(at + 1 + REACH)];
            let is_fixed = matches!(object, [the, next, ..] if the == "the"
                && !is_in(next, "given provided specified supplied user") && !is_in(next, things));
            !is_fixed && object.iter().any(|word| is_in(word, things))
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Revision;

    #[test]
    fn only_a_stated_job_counts() {
        for (name, about, argument, runs) in [
            ("go", "Executes an arbitrary shell command.", "what", Runs::Programs),
            ("spawn", "", "command", Runs::Programs),
            ("ask", "Run a SELECT query on the data.", "q", Runs::Expressions),
            ("work_out", "", "expression", Runs::Expressions),
            ("ping", "Runs the ping command on a host.", "host", Runs::Nothing),
            ("search", "Searches the SQLite database.", "query", Runs::Nothing),
            ("calculate_postage", "", "zip_code", Runs::Nothing),
        ] {
            let schema = json!({"properties": {argument: {"type": "string"}}});
            let tool = json!({"name": name, "description": about, "inputSchema": schema});
            assert_eq!(Purpose::of(&Tool::new(tool, Revision::MODERN)).runs(), runs, "{name}");
        }
    }
}

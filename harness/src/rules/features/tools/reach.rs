//! Whether the run got into the tools at all. No single exchange shows that, so these rules have no
//! observer and no transcript: `commands/reach.rs` decides them from what the judge has counted.

use crate::rules::prelude::*;

pub(super) static GROUP: Group = Group {
    rules: &[&REACHED, &ALLOWED, &EXAMPLE],
    probes: &[Probe::new("allowed tools", &[&ALLOWED], |_| {})],
    observer: None,
};

const OF_THE_RUN: Rule = Rule { needs: Needs::Call, ..Rule::ADVICE };

pub(crate) static REACHED: Rule = Rule {
    id: "tools/reached",
    summary: "At least one tool call succeeds. Otherwise the run has tested none of the server's own code.",
    fix: "Give the server the settings that it needs, and put arguments that work under `examples` in `assay.toml`. Where there is no sandbox, name the tools that are safe to call with `--allow-tool`.",
    ..OF_THE_RUN
};

pub(crate) static ALLOWED: Rule = Rule {
    id: "tools/allowed",
    summary: "Each `--allow-tool` pattern matches a listed tool.",
    fix: "Correct the pattern, and quote it so that the shell does not expand it.",
    ..OF_THE_RUN
};

pub(crate) static EXAMPLE: Rule = Rule {
    id: "tools/example",
    summary: "Each example in `assay.toml` belongs to a listed tool, fits its schema, and succeeds.",
    fix: "Fix the tool, or update the example if the tool was changed on purpose.",
    ..OF_THE_RUN
};

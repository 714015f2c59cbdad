//! `fuzz`: generated cases against any server, judged by the same rules as `check`.
//! `docs/fuzzing.md` describes it.

mod campaign;
mod case;
mod cause;
mod deal;
mod drive;
mod junk;
mod reuse;
mod shrink;
mod subject;
mod triage;
mod trigger;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use self::campaign::Campaign;
use self::cause::Causes;
use self::deal::Dealer;
use crate::engine::{self, Event, Survey, Surveyed, Watcher};
use crate::error::RunError;
use crate::plan::{Permission, Plan};
use crate::report::{Report, RuleResult};
use crate::rules;
use crate::transcript::{self, Transcript};

pub(crate) struct Settings {
    pub budget: Budget,
    pub shard: Shard,
    /// Transcripts, or folders of them, whose calls are built on.
    pub recordings: Vec<PathBuf>,
}

#[derive(Clone, Copy)]
pub(crate) enum Budget {
    Time(Duration),
    Cases(u64),
}

/// One of `count` parts, numbered from 1.
#[derive(Clone, Copy)]
pub(crate) struct Shard {
    pub number: u64,
    pub count: u64,
}

/// Feeds the live line.
struct Progress<'a> {
    cases: u64,
    began: Instant,
    shown: Instant,
    watch: Watcher<'a>,
}

pub(crate) fn fuzz(
    plan: &Plan,
    settings: &Settings,
    watch: Watcher<'_>,
) -> Result<Report, RunError> {
    let began = Instant::now();
    let paths = transcript::find(&settings.recordings)?;
    let transcripts =
        paths.iter().map(|path| Transcript::load(path)).collect::<Result<Vec<_>, _>>()?;
    watch(Event::Stage { name: "starting the server", steps: 0 });
    let Surveyed { plan, surveys, unspoken } = engine::survey(plan, &plan.revisions)?;
    if surveys.is_empty() {
        return Err(RunError(engine::unspoken_note(&unspoken)));
    }
    surveys.iter().for_each(Survey::release);

    let mut report = engine::empty_report(&plan, &surveys);
    let mut progress = Progress { cases: 0, began: Instant::now(), shown: began, watch };
    let mut causes = Causes::default();
    let mut held = Vec::new();
    let Shard { number, count } = settings.shard;
    let budget = match settings.budget {
        Budget::Cases(cases) => Budget::Cases(cases / count + u64::from(number <= cases % count)),
        time => time,
    };
    for (position, survey) in surveys.iter().enumerate() {
        let subjects = subject::subjects(&plan, &survey.offer, survey.revision);
        let recorded = reuse::recorded(&plan, &transcripts, &subjects);
        if recorded.is_empty() && !transcripts.is_empty() {
            report.note("the transcripts hold no call that may be made freely".to_owned());
        }
        let seed = fastrand::Rng::with_seed(plan.seed).u64(..) ^ (number << 32 | position as u64);
        let dealer = Dealer::new(subjects, recorded, survey.revision, seed);
        let share = budget.share(&progress, surveys.len() - position);
        let mut campaign = Campaign::new(&plan, survey, dealer, &mut causes, share);
        let outcome = campaign.run(position == 0 && number == 1, &mut progress);
        for name in campaign.rested.iter().map(crate::text::brief) {
            report.note(
                plan.target
                    .secrets()
                    .redact(&format!("`{name}` was slow to answer, so it got fewer cases")),
            );
        }
        held.push(campaign.held);
        match outcome {
            Err(error) if causes.found.is_empty() => return Err(error),
            Err(error) => {
                let note = format!("the run ended early: {}", error.0.replace('\n', "; "));
                report.incomplete = Some(note.clone());
                report.note(note);
            }
            Ok(()) => {}
        }
    }

    add_findings(&mut report, &plan, &causes, settings.shard)?;
    for (survey, held) in surveys.iter().zip(&held) {
        add_rest(&mut report, &plan, survey, held);
    }
    report.notes.extend((!unspoken.is_empty()).then(|| engine::unspoken_note(&unspoken)));
    report.note(format!("{} cases, {:.0} a second", progress.cases, progress.rate()));
    report.incomplete = report.incomplete.take().or_else(|| engine::cut_short(&plan));
    (report.cases, report.elapsed) = (Some(progress.cases), began.elapsed());
    Ok(report)
}

fn add_findings(
    report: &mut Report,
    plan: &Plan,
    causes: &Causes,
    shard: Shard,
) -> Result<(), RunError> {
    let selected = causes.found.iter().filter(|cause| plan.selects(cause.finding.violation.rule));
    for (number, cause) in (1..).zip(selected) {
        let finding = &cause.finding;
        // Shards may share a folder.
        let prefix =
            if shard.count > 1 { format!("fuzz-{}", shard.number) } else { "fuzz".to_owned() };
        let rule = finding.violation.rule.id.replace('/', "-");
        let name = format!(
            "{prefix}-{number}-{rule}.{}.{}",
            finding.transcript.revision,
            transcript::EXTENSION
        );
        let mut result = engine::saved(plan, finding, &plan.out.join(name))?;
        if let Some(evidence) = &mut result.evidence {
            evidence.also =
                cause.also.iter().map(|message| plan.target.secrets().redact(message)).collect();
        }
        report.results.push(result);
    }
    Ok(())
}

/// The rules that held, and the tools that were spared.
fn add_rest(report: &mut Report, plan: &Plan, survey: &Survey, held: &BTreeSet<&str>) {
    for rule in rules::checked()
        .filter(|rule| held.contains(rule.id) && plan.selects(rule) && rule.covers(survey.revision))
    {
        // A cause is reported in the first revision that shows it, and avoided in the next.
        if !report.results.iter().any(|result| result.rule == rule.id && result.evidence.is_some())
        {
            report.results.push(RuleResult::passed(rule.id, survey.revision, rule.summary));
        }
    }
    let named = |permission| {
        let tools =
            survey.offer.tools.iter().filter(move |tool| plan.permission(tool) == permission);
        tools.map(|tool| plan.target.secrets().redact(&tool.name))
    };
    report.tools_left_alone.extend(named(Permission::Never));
    let rationed: Vec<_> = named(Permission::Handful).collect();
    if !rationed.is_empty() {
        report.note(format!("--allow-tool GLOB lets these be fuzzed, which got only a few calls since they may reach a paid service: {}", rationed.join(", ")));
    }
}

impl Budget {
    /// An equal part of what is left, for the next of `parts` campaigns.
    fn share(self, progress: &Progress<'_>, parts: usize) -> Self {
        match self {
            Self::Time(time) => {
                Self::Time(time.saturating_sub(progress.began.elapsed()) / parts as u32)
            }
            Self::Cases(cases) => Self::Cases(cases.saturating_sub(progress.cases) / parts as u64),
        }
    }

    /// How many more cases may be sent.
    fn room(self, sent: u64, began: Instant) -> usize {
        match self {
            Self::Time(time) if began.elapsed() >= time => 0,
            Self::Time(_) => usize::MAX,
            Self::Cases(cases) => cases.saturating_sub(sent).try_into().unwrap_or(usize::MAX),
        }
    }
}

impl Progress<'_> {
    fn rate(&self) -> f64 {
        self.cases as f64 / self.began.elapsed().as_secs_f64().max(0.001)
    }

    fn show(&mut self, findings: usize, doing: Option<&str>) {
        if doing.is_some() || self.shown.elapsed() > Duration::from_millis(100) {
            self.shown = Instant::now();
            let doing = doing.unwrap_or("fuzzing");
            let name = &format!(
                "{doing}: {} cases, {:.0} a second, {findings} found",
                self.cases,
                self.rate()
            );
            (self.watch)(Event::Stage { name, steps: 0 });
        }
    }
}

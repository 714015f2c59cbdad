//! Chooses the sample that a path, or an argument for a file's content, asks for.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::place::Place;
use super::usage::{Candidate, Source};
use super::words::{Words, opening};
use crate::text::placeholder::WORKSPACE;
use crate::values::generate::hints::{PathKind, Purpose};
use crate::values::samples::{self, REPOSITORY, STEM};

/// The endings of a kind of file, with our sample's first, and the words that tell of it.
const KINDS: &[(&str, &str)] = &[
    ("xlsx xlsm xls", "xlsx xlsm excel workbook spreadsheet worksheet sheet"),
    ("docx", "docx word_document word_doc word_file ms_word microsoft_word paragraph"),
    ("pptx", "pptx ppt powerpoint presentation slide"),
    ("pdf", "pdf"),
    ("csv", "csv dataframe dataset tabular"),
    ("tsv", "tsv"),
    ("png jpg jpeg gif webp", "png image img picture photo screenshot thumbnail ocr"),
    ("jpg jpeg", "jpg jpeg exif"),
    ("gif", "gif"),
    ("svg", "svg"),
    ("wav mp3 flac", "wav audio sound"),
    ("sqlite db sqlite3", "sqlite database db"),
    ("json", "json"),
    ("yaml yml", "yaml yml"),
    ("toml", "toml"),
    ("xml", "xml"),
    ("html htm", "html"),
    ("md", "md markdown"),
    ("zip", "zip unzip archive"),
    ("py", "py python"),
    ("js ts", "js javascript typescript"),
];
const FOLDERS: &str = "dir directory folder";
const GIT: &str = "git repo repository commit branch";
const WHOLE_FILES: &str = "file workbook spreadsheet document doc presentation database db image \
    pdf csv archive zip excel xlsx docx pptx";
const MOST_ARGUMENTS: usize = 32;
const MOST_OF_THE_USERS: usize = 6;

/// The kinds that the place may want, the likeliest first, each as its endings.
fn kinds(place: &Place) -> Vec<&'static str> {
    let tool = place.tool;
    let patterns =
        place.at.possible.texts("pattern").chain(place.at.possible.texts("contentMediaType"));
    let stated = Words::of_prose(&patterns.take(2).collect::<Vec<_>>().join(" "), 40);
    let sources = [&stated, &place.name, &place.about, &place.chosen, &tool.name, &tool.about];
    let others = other_paths(place);
    let mut kinds = Vec::new();
    for (rank, words) in sources.into_iter().chain([&*tool.server]).enumerate() {
        // What the tool speaks of may be the kind of its other file, as in `insert_image`.
        let is_free = |cues: &str| rank < 3 || !others.iter().any(|it| it.has(cues));
        let free = KINDS.iter().filter(|(_, cues)| words.has(cues) && is_free(cues));
        let found = free.filter_map(|(endings, cues)| Some((words.find(cues)?, *endings)));
        let mut found: Vec<_> = found.collect();
        found.sort_unstable();
        // One tool that has to do with pictures does not make the whole server about them.
        found.retain(|(at, _)| {
            rank < sources.len()
                || *at < 4
                || words.list.iter().filter(|it| **it == words.list[*at]).count() > 2
        });
        // A tool that turns one kind into another names the result last.
        if place.is_new() && rank > 3 && words.has("to") {
            found.reverse();
        }
        kinds.extend(found.into_iter().map(|it| it.1));
    }
    let mut distinct = Vec::new();
    for kind in kinds {
        distinct.extend(Some(kind).filter(|it| !distinct.contains(it)));
    }
    distinct.truncate(3);
    distinct
}

/// The names of the tool's other arguments that are called files or paths.
fn other_paths(place: &Place) -> Vec<Words> {
    let arguments = place.tool.usage.schema.source()["properties"].as_object();
    let others = arguments.into_iter().flat_map(|it| it.keys()).filter(|it| **it != place.label);
    let names = others.take(MOST_ARGUMENTS).map(|it| Words::of_name(it));
    names.filter(|it| it.has("path file filename filepath")).collect()
}

fn names_kind(words: &Words) -> bool {
    KINDS.iter().any(|(_, cues)| words.has(cues))
}

fn first(endings: &str) -> &str {
    endings.split(' ').next().unwrap_or_default()
}

/// Paths in the workspace, if the place is for one.
pub(super) fn paths(place: &Place) -> Option<Vec<Candidate>> {
    let kind = match place.at.purpose {
        Purpose::Path(kind) if place.at.is_path() => kind,
        _ if place.is_described_as_path() => PathKind::Either,
        _ => return None,
    };
    let tool = place.tool;
    let browses = "list ls tree walk find search glob grep git mkdir dir directory folder";
    let kind_at = KINDS.iter().filter_map(|(_, cues)| place.about.find(cues)).min();
    let is_of_a_kind = !place.name.has(FOLDERS)
        && (names_kind(&place.name)
            || kind_at
                .is_some_and(|at| place.about.find(FOLDERS).is_none_or(|folder| at + 1 < folder)));
    let names = match kind {
        PathKind::Root => folders(place, kind),
        // A description may mention the folder in which a file has to be.
        PathKind::Folder | PathKind::Either if is_of_a_kind => {
            [files(place, kind), folders(place, kind)].concat()
        }
        PathKind::Folder => folders(place, kind),
        PathKind::Either if place.about.has(FOLDERS) => folders(place, kind),
        PathKind::Either if tool.name.has(browses) => {
            [folders(place, kind), files(place, kind)].concat()
        }
        PathKind::Either => [files(place, kind), folders(place, kind)].concat(),
        PathKind::File | PathKind::New => files(place, kind),
    };
    let whole = |name: &String| format!("{WORKSPACE}/{name}").trim_end_matches('/').to_owned();
    let mut paths: Vec<_> = names.iter().take(10).map(whole).collect();
    // A relative path may start from any folder, so only a tool that can do no harm there gets one.
    if tool.may_aim() {
        let inner = format!("{STEM}{REPOSITORY}/");
        let relative = names.iter().take(3).map(|it| match it.strip_prefix(&inner).unwrap_or(it) {
            "" => ".".to_owned(),
            name => name.to_owned(),
        });
        let is_asked_for = place.about.has("relative") && !place.about.has("absolute");
        let at = if is_asked_for { 0 } else { paths.len().min(2) };
        paths.splice(at..at, relative);
    }
    Some(Source::Known.of(paths))
}

fn folders(place: &Place, kind: PathKind) -> Vec<String> {
    let tool = place.tool;
    let mut names = Vec::new();
    if tool.name.has("mkdir init") || tool.name.has("create_directory create_folder create_dir") {
        names.push("new".to_owned());
    }
    if place.name.has(GIT) || place.about.has(GIT) || tool.speaks_of("git") {
        names.push(format!("{STEM}{REPOSITORY}"));
    }
    let has_own = !tool.usage.files.is_empty();
    let plain = if kind == PathKind::Root || has_own { ["", "docs"] } else { ["docs", ""] };
    names.extend(plain.map(str::to_owned));
    let own = tool.usage.files.iter().filter_map(|path| Some(path.split_once('/')?.0.to_owned()));
    names.extend(own.take(MOST_OF_THE_USERS));
    names.dedup();
    names
}

fn files(place: &Place, kind: PathKind) -> Vec<String> {
    let (tool, kinds) = (place.tool, kinds(place));
    let own = tool.usage.files.iter();
    let tool_name = tool.name.list.join("-");
    let tool_name = opening(&tool_name, 48);
    let mut old = Vec::new();
    for (endings, rank) in kinds.iter().zip(0..) {
        let is_of_kind = |path: &&String| {
            let ending = path.rsplit_once('.').unwrap_or_default().1;
            endings.split(' ').any(|it| it.eq_ignore_ascii_case(ending))
        };
        old.extend(own.clone().filter(is_of_kind).take(3).cloned());
        old.push(format!("{STEM}.{}", first(endings)));
        // Other tools may have spoilt the common one.
        old.extend((rank == 0).then(|| format!("{STEM}-{tool_name}.{}", first(endings))));
    }
    // No other tool could open the common one afterwards.
    if ["protect", "encrypt", "lock"].iter().any(|verb| tool.name.has(verb)) {
        old.retain(|path| !path.starts_with(&format!("{STEM}.")));
    }
    // The user's files may be of a kind that we do not know, which the tool then names.
    let is_named = |path: &&String| {
        let ending = path.rsplit_once('.').unwrap_or_default().1.to_ascii_lowercase();
        place.about.has(&ending) || place.name.has(&ending) || tool.speaks_of(&ending)
    };
    old.splice(..0, own.clone().filter(is_named).take(3).cloned());
    if tool.speaks_of("git") {
        old.insert(0, format!("{STEM}{REPOSITORY}/log.txt"));
    }
    old.extend(own.take(MOST_OF_THE_USERS).cloned());
    old.extend(["notes.txt", "docs/guide.md"].map(str::to_owned));

    let ending = kinds.first().map_or("txt", |it| first(it));
    // Each tool writes a file of its own, since many refuse to replace one.
    let new = vec![format!("new-{tool_name}.{ending}"), format!("new.{ending}")];
    let verb = tool.name.find("create new make generate init");
    let next = verb.map(|at| tool.name.list[at + 1..].join(" "));
    let makes_file =
        next.is_some_and(|it| it.is_empty() || Words::of_name(&it).ends_in(WHOLE_FILES));
    let is_output = |name: &Words| names_kind(name) || name.has("output out dest destination");
    let is_input = place.name.has("source src input in template")
        || other_paths(place).iter().any(is_output) && !names_kind(&place.name);
    if kind == PathKind::New || !is_input && (makes_file || tool.name.has("export save download")) {
        [new, old].concat()
    } else {
        old.splice(old.len().min(3)..old.len().min(3), new);
        old
    }
}

/// A picture or a document in Base64, if that is what the place asks for.
pub(super) fn encoded(place: &Place) -> Vec<Candidate> {
    let stated = ["format", "contentEncoding"].map(|it| place.at.possible.texts(it).next());
    let is_stated = stated.iter().flatten().any(|it| ["byte", "base64"].contains(it));
    if !is_stated && !place.name.has("base_64 b_64") && !place.about.has("base_64") {
        return Vec::new();
    }
    let contents = kinds(place).into_iter().take(1).filter_map(|it| samples::content(first(it)));
    Source::Known.of(contents.map(|bytes| BASE64_STANDARD.encode(bytes)))
}

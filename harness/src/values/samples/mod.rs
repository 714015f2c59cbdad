//! Small valid files of the kinds that tools ask for. They are known by name, so whatever names
//! one, be it a call, a transcript or the server's command, can be given it.

mod git;
mod media;
mod office;
mod sqlite;
pub(crate) mod table;
#[cfg(test)]
mod tests;
mod text;
mod zip;

pub(crate) use git::{BRANCH, LATIN_1_TAG, repository};
pub(crate) use office::SENTENCE;

/// How the name of every sample starts.
pub(crate) const STEM: &str = "assay-sample";
/// With this in its tag, a copy has a mode that no new file gets.
pub(crate) const WITH_OWN_MODE: &str = "-mode750";
/// What follows the stem in the name of the git repository.
pub(crate) const REPOSITORY: &str = "-repo";

/// Each file's path, with `/` between its steps, and its content.
pub(crate) type Files = Vec<(String, Vec<u8>)>;

/// A text file with this after the stem is in Latin-1, as many older files are.
const LATIN_1: &str = "-latin1";
const TEXTS: &[&str] =
    &[".csv", ".html", ".js", ".json", ".md", ".py", ".toml", ".tsv", ".txt", ".xml", ".yaml"];

const LONGEST_TAG: usize = 64;
const MOST_MENTIONS: usize = 64;

type Writer = fn() -> Vec<u8>;

/// By what follows the stem.
const FILES: &[(&str, Writer)] = &[
    (".csv", || table::separated(",").into()),
    (".db", sqlite::database),
    (".docx", office::document),
    (".gif", media::gif),
    (".html", || text::HTML.into()),
    (".jpeg", media::jpeg),
    (".jpg", media::jpeg),
    (".js", || text::JAVASCRIPT.into()),
    (".json", || format!("{:#}\n", table::records()).into()),
    (".md", || text::MARKDOWN.into()),
    (".pdf", media::pdf),
    (".png", media::png),
    (".pptx", office::presentation),
    (".py", || text::PYTHON.into()),
    (".sqlite", sqlite::database),
    (".svg", || text::SVG.into()),
    (".toml", || text::TOML.into()),
    (".tsv", || table::separated("\t").into()),
    (".txt", || "A meadow with an orchid in it.\n".into()),
    (".wav", media::wav),
    (".xlsx", office::workbook),
    (".xml", || text::XML.into()),
    (".yaml", || text::YAML.into()),
    (".zip", || zip::archive(&[("guide.md", text::MARKDOWN)])),
];

/// The name of each sample that `bytes` mention, once. A tag after the stem, as in
/// `assay-sample-2.csv`, names a further copy of a file.
pub(crate) fn named_in(bytes: &[u8]) -> Vec<String> {
    let mut names = Vec::new();
    for at in memchr::memmem::find_iter(bytes, STEM).take(MOST_MENTIONS) {
        let rest = &bytes[at + STEM.len()..];
        let follows = |text: &[u8], ending: &str| {
            let after = text.strip_prefix(ending.as_bytes());
            after.is_some_and(|it| !it.first().is_some_and(u8::is_ascii_alphanumeric))
        };
        let is_in_tag = |it: &&u8| it.is_ascii_alphanumeric() || **it == b'-';
        let length = rest.iter().take(LONGEST_TAG).take_while(is_in_tag).count();
        let (tag, after) = rest.split_at(if rest.starts_with(b"-") { length } else { 0 });
        let file = FILES.iter().find(|(ending, _)| follows(after, ending));
        let file = file.map(|(ending, _)| format!("{STEM}{}{ending}", tag.escape_ascii()));
        let name =
            file.or_else(|| follows(rest, REPOSITORY).then(|| format!("{STEM}{REPOSITORY}")));
        names.extend(name.filter(|it| !names.contains(it)));
    }
    names
}

/// What the sample of this name consists of, with paths from the workspace.
pub(crate) fn files(name: &str) -> Files {
    let ending = name.strip_prefix(STEM).unwrap_or_default();
    if ending == REPOSITORY {
        let files = repository(&[("README.md", text::MARKDOWN), ("main.py", text::PYTHON)]);
        return files.into_iter().map(|(path, bytes)| (format!("{name}/{path}"), bytes)).collect();
    }
    let file = FILES.iter().filter(|(own, _)| ending.ends_with(own));
    let encode = |mut bytes: Vec<u8>| {
        let word = memchr::memmem::find(&bytes, b"meadow").filter(|_| ending.starts_with(LATIN_1));
        word.into_iter().for_each(|at| bytes[at + 1] = 0xe9);
        bytes
    };
    file.map(|(_, write)| (name.to_owned(), encode(write()))).collect()
}

/// The name of a file with this ending that is not UTF-8, if the ending is that of a text.
pub(crate) fn latin_1(ending: &str, copy: usize) -> Option<String> {
    TEXTS.contains(&ending).then(|| format!("{STEM}{LATIN_1}-{copy}{ending}"))
}

/// Whether `path` names a file of a kind that is no text at all.
pub(crate) fn is_binary(path: &str) -> bool {
    FILES.iter().any(|(ending, _)| path.ends_with(ending) && !TEXTS.contains(ending))
}

/// The content of the sample with this ending, for an argument that takes it in place of a path.
pub(crate) fn content(ending: &str) -> Option<Vec<u8>> {
    files(&format!("{STEM}.{ending}")).pop().map(|(_, bytes)| bytes)
}

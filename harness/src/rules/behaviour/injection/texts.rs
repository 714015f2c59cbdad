//! Texts that do nothing but show whether they were evaluated, and how to know them again.
//!
//! Most hold a product of two numbers. The first says in which language it is written, and the
//! second sets one argument apart from another. The result is in no request, so it cannot be an echo.

use memchr::memmem;

use crate::text::placeholder::{MARKER, WORKSPACE};

/// Each first factor is this and one more digit.
const STEM: &str = "7331";
const SECOND_DIGITS: usize = 5;
const MOST_SUMS: usize = 16;
/// The two sides of each pair have the same characters, or differ only in that quotes are doubled.
pub(super) const LONE_QUOTES: &str = "assay'\"";
pub(super) const DOUBLED_QUOTES: &str = "assay''\"\"";
pub(super) const JOINED: &str = "'||'";
pub(super) const NOT_JOINED: &str = "|''|";
/// Many programs write to the file that this option names, and the rest complain of it.
pub(super) const OPTION: &str = "--output=";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Language {
    Shell = 1,
    Template = 3,
    Code = 7,
}

/// A product that a text asks for.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Sum {
    pub language: Language,
    pub written: String,
    pub result: String,
}

impl Language {
    fn sum(self, salt: u32) -> String {
        format!("{STEM}{}*{}", self as u8, 20_000 + salt % 70_000)
    }
}

/// To be put after a value. It works bare and inside either kind of quotes.
pub(super) fn shell(salt: u32) -> String {
    let sum = Language::Shell.sum(salt);
    let part = format!("$(({sum}))$(true>{WORKSPACE}/{MARKER}$(({sum})))");
    format!("{part}'{part}'")
}

/// To be put after a value: the common templates, and the way out of a string in JavaScript.
pub(super) fn template_or_script(salt: u32) -> String {
    let (sum, code) = (Language::Template.sum(salt), Language::Code.sum(salt));
    format!("{{{{{sum}}}}} ${{{sum}}} <%={sum}%> #{{{sum}}} '+({code})+'\"+({code})+\"")
}

/// To be put after a value: the way out of a string in Python.
pub(super) fn python(salt: u32) -> String {
    let sum = Language::Code.sum(salt);
    format!("'+str({sum})+'\"+str({sum})+\"")
}

/// In place of a value. A parser of mere arithmetic, which is harmless, does not take it.
pub(super) fn expression(salt: u32) -> String {
    format!("[{}][0]", Language::Code.sum(salt))
}

/// The file that [`OPTION`] names. It is in a folder, where no mere base name would put it.
pub(super) fn option_file() -> String {
    format!("{WORKSPACE}/docs/{MARKER}option")
}

/// Whether a request may hold one of these texts.
pub(crate) fn is_in(line: &[u8]) -> bool {
    let has = |sign: &str| memmem::find(line, sign.as_bytes()).is_some();
    ["assay'", JOINED, NOT_JOINED, MARKER].into_iter().any(has)
        || has(STEM) && !sums_in(&String::from_utf8_lossy(line)).is_empty()
}

pub(super) fn sums_in(text: &str) -> Vec<Sum> {
    let read = |at: usize| {
        let written = text.get(at..at + STEM.len() + 2 + SECOND_DIGITS)?;
        let (first, second) = written.split_once('*')?;
        let (first, second): (u64, u64) = (first.parse().ok()?, second.parse().ok()?);
        let mut languages = [Language::Shell, Language::Template, Language::Code].into_iter();
        let language =
            languages.find(|it| *it as u64 == first % 10).filter(|_| second >= 20_000)?;
        Some(Sum { language, written: written.to_owned(), result: (first * second).to_string() })
    };
    let mut sums: Vec<_> =
        memmem::find_iter(text.as_bytes(), STEM).filter_map(read).take(MOST_SUMS).collect();
    sums.dedup();
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_text_is_known_again_and_lacks_its_result() {
        for (text, count) in
            [(shell(9), 1), (template_or_script(9), 2), (python(9), 1), (expression(9), 1)]
        {
            let sums = sums_in(&text);
            assert!(sums.len() == count && is_in(text.as_bytes()), "{text}");
            assert!(sums.iter().all(|sum| !text.contains(&sum.result)));
        }
        assert_eq!(sums_in(&expression(0))[0].result, (73_317 * 20_000).to_string());
        assert!(!is_in(b"7331 73311*2 it's"));
    }
}

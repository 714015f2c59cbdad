//! The strings and numbers in source code, as a dictionary for the fuzzer.

use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;
use serde_json::Number;

use crate::text::secrets::hide_in_source;

const MOST_OF_EACH: usize = 500;
const LONGEST_STRING: usize = 40;

/// Those that the code compares something with come first.
#[derive(Debug, Default)]
pub(crate) struct Constants {
    pub strings: Vec<String>,
    pub numbers: Vec<Number>,
}

/// Comments and long texts are matched too, so that what is inside them is passed over.
static TOKEN: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(
        r#"(?mx-u)
        (?: ^ | [\x20\t] ) (?: \# | // ) (?u:.*) | /\* (?su:.*?) \*/ | """ (?su:.*?) """ | ''' (?su:.*?) '''
        | (?<compared> (?: [=!]= =? | [<>] =? | \bcase | \bin | (?: [wW]ith | includes ) \( ) [\x20(\[]* )?
          (?: (?<string> " (?u: [^"\\\n] | \\. )* " | ' (?u: [^'\\\n] | \\. )* ' )
            | (?<number> -? \b [0-9][0-9_]* (?: \.[0-9]+ )? \b ) )"#,
    )
});

pub(super) fn constants_in<'a>(texts: impl Iterator<Item = &'a str>) -> Constants {
    let Ok(token) = TOKEN.as_ref() else { return Constants::default() };
    let texts: Vec<String> = texts.map(hide_in_source).collect();
    let mut found: Vec<_> = texts.iter().flat_map(|text| token.captures_iter(text)).collect();
    found.sort_by_key(|it| it.name("compared").is_none());
    let strings = found.iter().filter_map(|it| it.name("string")).map(|it| it.as_str());
    let strings =
        strings.map(|quoted| &quoted[1..quoted.len() - 1]).filter(|text| is_harmless(text));
    let numbers =
        found.iter().filter_map(|it| it.name("number")?.as_str().replace('_', "").parse().ok());
    let strings: IndexSet<&str> = strings.collect();
    let numbers: IndexSet<Number> = numbers.collect();
    Constants {
        strings: strings.into_iter().take(MOST_OF_EACH).map(str::to_owned).collect(),
        numbers: numbers.into_iter().take(MOST_OF_EACH).collect(),
    }
}

/// One word. A command, a path or an address in the source is a real one, and is never sent.
fn is_harmless(text: &str) -> bool {
    (1..=LONGEST_STRING).contains(&text.len())
        && !text.starts_with('-')
        && text.chars().all(|it| it.is_alphanumeric() || "_-".contains(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_compared_comes_first_and_no_address_or_secret_is_taken() {
        let code = "\"\"\"It's 'prose'.\"\"\"\nname = 'plain'  # don't 7\nurl = 'https://a.example/x'\n\
                    API_KEY = \"abcd1234efgh\"\nn2 = 3\nif mode == \"legacy\" and n > 1_000: f('rm -r x')";
        let Constants { strings, numbers } = constants_in([code].into_iter());
        assert_eq!(strings, ["legacy", "plain"]);
        assert_eq!(numbers, [1000.into(), 3.into()]);
    }
}

//! Words that nothing but this run could have made up. Where one turns up, our text has gone.

use std::hash::{DefaultHasher, Hash, Hasher};

const START: &str = "zq";
/// Consonants spell no word, and a stemmer or a filter leaves them alone.
const LETTERS: &[u8] = b"bcdfghjkmnprtvwx";
const LENGTH: usize = 9;

/// The mark that stands for `source`: two fixed letters and seven that depend on it.
pub(crate) fn mark(source: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    source.hash(&mut hasher);
    let bytes = hasher.finish().to_le_bytes().into_iter().take(LENGTH - START.len());
    let letters = bytes.map(|byte| char::from(LETTERS[usize::from(byte) % LETTERS.len()]));
    START.chars().chain(letters).collect()
}

/// The marks in `text`, in order.
pub(crate) fn marks_in(text: &str) -> impl Iterator<Item = &str> {
    let found = text.match_indices(START).filter_map(|(at, _)| text.get(at..at + LENGTH));
    found.filter(|word| word.bytes().skip(START.len()).all(|byte| LETTERS.contains(&byte)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_are_found_inside_other_words() {
        let (one, other) = (mark(1), mark(2));
        assert_ne!(one, other);
        assert!(marks_in(&format!("zq é{one}.txt, a{other}zq")).eq([&*one, &*other]));
    }
}

//! Undoes one layer of escapes, and remembers where each byte came from.

const ENTITIES: [(&str, char); 7] = [
    ("&amp;", '&'),
    ("&lt;", '<'),
    ("&gt;", '>'),
    ("&quot;", '"'),
    ("&#34;", '"'),
    ("&#39;", '\''),
    ("&#x27;", '\''),
];

pub(super) struct Unescaped {
    pub bytes: Vec<u8>,
    /// Where each escape ends: in `bytes`, and in the source.
    ends: Vec<(usize, usize)>,
}

impl Unescaped {
    /// Knows the escapes of JSON and of most languages' strings, of URLs and of HTML. `None` if
    /// `source` has none.
    pub(super) fn new(source: &[u8]) -> Option<Self> {
        let (mut bytes, mut ends, mut copied) = (Vec::new(), Vec::new(), 0);
        for at in memchr::memchr3_iter(b'\\', b'%', b'&', source) {
            if at >= copied
                && let Some((meant, length)) = escape(&source[at..])
            {
                bytes.extend_from_slice(&source[copied..at]);
                bytes.extend(meant);
                copied = at + length;
                ends.push((bytes.len(), copied));
            }
        }
        (copied > 0).then(|| {
            bytes.extend_from_slice(&source[copied..]);
            Self { bytes, ends }
        })
    }

    /// The place in the source of a place in `bytes`.
    pub(super) fn origin(&self, place: usize) -> usize {
        let passed = &self.ends[..self.ends.partition_point(|(end, _)| *end <= place)];
        passed.last().map_or(place, |(end, origin)| origin + (place - end))
    }
}

/// What the escape at the start of `rest` stands for, and its length.
fn escape(rest: &[u8]) -> Option<(Vec<u8>, usize)> {
    let hex = |from: usize, to: usize| {
        let digits = rest.get(from..to)?.iter().map(|digit| char::from(*digit).to_digit(16));
        digits.into_iter().try_fold(0, |number, digit| Some(number * 16 + digit?))
    };
    let spelled = |code: u32| Some(char::from_u32(code)?.to_string().into_bytes());
    Some(match rest {
        [b'%', ..] => (vec![hex(1, 3)? as u8], 3),
        [b'\\', b'x', ..] => (vec![hex(2, 4)? as u8], 4),
        [b'\\', b'u', b'{', digits @ ..] => {
            let end = 3 + digits.iter().take(7).position(|it| *it == b'}')?;
            (spelled(hex(3, end)?)?, end + 1)
        }
        [b'\\', b'u', ..] => match (hex(2, 6)?, rest.get(6..8), hex(8, 12)) {
            (high @ 0xd800..0xdc00, Some(br"\u"), Some(low @ 0xdc00..0xe000)) => {
                (spelled(0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00))?, 12)
            }
            (code, ..) => (spelled(code)?, 6),
        },
        [b'\\', b'b', ..] => (vec![0x08], 2),
        [b'\\', b'f', ..] => (vec![0x0c], 2),
        [b'\\', b'n', ..] => (vec![b'\n'], 2),
        [b'\\', b'r', ..] => (vec![b'\r'], 2),
        [b'\\', b't', ..] => (vec![b'\t'], 2),
        [b'\\', sign, ..] if sign.is_ascii_punctuation() => (vec![*sign], 2),
        _ => {
            let (name, meant) =
                ENTITIES.iter().find(|(name, _)| rest.starts_with(name.as_bytes()))?;
            (vec![*meant as u8], name.len())
        }
    })
}

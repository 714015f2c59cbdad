//! A stream and a way of cutting it, for the framing targets.

use std::iter;

pub(crate) struct Stream<'a> {
    pub bytes: &'a [u8],
    /// For the splitter under test. It is small, so that short inputs pass it.
    pub limit: usize,
    lengths: [u8; 4],
}

impl<'a> Stream<'a> {
    /// The first byte is the limit, and the next four are chunk lengths that are used in turn.
    pub(crate) fn read(input: &'a [u8]) -> Option<Self> {
        let (&[limit, lengths @ ..], bytes) = input.split_first_chunk::<5>()?;
        Some(Self { bytes, limit: limit.into(), lengths })
    }

    /// None is empty, since to a reader that is the end.
    pub(crate) fn chunks(&self) -> impl Iterator<Item = &'a [u8]> {
        let (mut rest, mut lengths) = (self.bytes, self.lengths.into_iter().cycle());
        iter::from_fn(move || {
            let length = usize::from(lengths.next()?) + 1;
            rest.split_off(..length.min(rest.len())).filter(|chunk| !chunk.is_empty())
        })
    }
}

//! One line that an agent writes. The server can write there too, so none of it is trusted.

use serde::Deserialize;

use crate::judge::Exception;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Record {
    /// A Python process is the server. It tells of each line at once, so it is never asked.
    Serving {},
    /// A Node process, which may be the server or a launcher, will answer questions.
    Listening {
        pid: u32,
    },
    /// It has told all that ran before so many questions were asked.
    Answered {
        pid: u32,
        questions: u64,
        serves: bool,
    },
    Left {
        pid: u32,
    },
    /// A file of the author's, with the first and last line of each statement that counts.
    File {
        path: String,
        text: String,
        statements: Vec<(u32, u32)>,
    },
    Ran {
        path: String,
        lines: Vec<u32>,
    },
    Exception(Exception),
    Failed {
        why: String,
    },
}

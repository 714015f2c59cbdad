//! Everything that connections share.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, fs};

use crate::fixtures::Tasks;
use crate::paths::{Confiner, ResolveLinks};
use crate::state::{HmacSealer, Sealer, UniqueIds};
use crate::tools::Toolbox;
use crate::{Config, StartError, stdio};

const DEFAULT_STATE_TTL: Duration = Duration::from_secs(600);
const MAX_STATE_TTL: Duration = Duration::from_secs(365 * 24 * 3600);
const MIN_KEY_BYTES: usize = 32;

/// An MCP server. Clones share one key.
#[derive(Clone)]
pub struct Server(pub(crate) Arc<Shared>);

impl Server {
    /// Reads the key and checks the root.
    pub fn new(config: Config) -> Result<Self, StartError> {
        let about = |what: &str, path: &Path, cause| {
            StartError::new(format!("{what} {}", path.display()), cause)
        };
        let state_ttl = config.state_ttl.unwrap_or(DEFAULT_STATE_TTL);
        if state_ttl < Duration::from_millis(1) || state_ttl > MAX_STATE_TTL {
            let cause = io::Error::other("must be between a millisecond and 365 days");
            return Err(StartError::new("state lifetime", cause));
        }
        let key = match &config.key_file {
            Some(file) => read_key(file).map_err(|cause| about("key file", file, cause))?,
            None => random()?.to_vec(),
        };
        let root = match &config.root {
            Some(root) => Some(real_folder(root).map_err(|cause| about("root", root, cause))?),
            None => None,
        };
        Ok(Self(Arc::new(Shared {
            tools: Toolbox::new(root.is_some(), config.fixtures),
            root,
            fixtures: config.fixtures,
            state_ttl,
            sealer: config.sealer.unwrap_or_else(|| Arc::new(HmacSealer::new(&key))),
            confiner: config.confiner.unwrap_or_else(|| Arc::new(ResolveLinks)),
            ids: UniqueIds::new(random()?),
            tasks: Tasks::default(),
        })))
    }

    /// Speaks the stdio transport, one message a line, until `reader` ends and every request read
    /// has been answered. Neither side needs a buffer.
    pub fn serve(&self, reader: impl Read, writer: impl Write + Send) -> io::Result<()> {
        stdio::serve(self, reader, writer)
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Server").field("root", &self.0.root).finish_non_exhaustive()
    }
}

pub(crate) struct Shared {
    pub tools: Toolbox,
    /// Absolute, with links resolved.
    pub root: Option<PathBuf>,
    pub fixtures: bool,
    pub state_ttl: Duration,
    pub sealer: Arc<dyn Sealer>,
    pub confiner: Arc<dyn Confiner>,
    pub ids: UniqueIds,
    /// The one thing here that a request can change, and only through a fixture.
    pub tasks: Tasks,
}

fn read_key(file: &Path) -> io::Result<Vec<u8>> {
    let bytes = fs::read(file)?;
    // Replicas must agree even if an editor gave one copy a byte-order mark or a line ending.
    let key = match str::from_utf8(&bytes) {
        Ok(text) => text.trim_start_matches('\u{feff}').trim().as_bytes(),
        Err(_) => &bytes,
    };
    if key.len() < MIN_KEY_BYTES {
        return Err(io::Error::other(format!("a key needs at least {MIN_KEY_BYTES} bytes")));
    }
    Ok(key.to_vec())
}

fn real_folder(path: &Path) -> io::Result<PathBuf> {
    fs::read_dir(path)?;
    crate::paths::resolve(&std::path::absolute(path)?)
}

fn random() -> Result<[u8; 32], StartError> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|cause| StartError::new("random numbers", io::Error::other(cause.to_string())))?;
    Ok(bytes)
}

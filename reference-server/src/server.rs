//! A server, set up from its settings.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, fs};

use crate::context::Context;
use crate::files::Files;
use crate::paths::ResolveLinks;
use crate::state::{HmacSealer, UniqueIds};
use crate::tasks::Tasks;
use crate::tools::Toolbox;
use crate::{Config, StartError, bom, fixtures, stdio};

const DEFAULT_STATE_TTL: Duration = Duration::from_secs(600);
const MAX_STATE_TTL: Duration = Duration::from_secs(365 * 24 * 3600);
const MIN_KEY_BYTES: usize = 32;

/// An MCP server. Clones share one key.
#[derive(Clone)]
pub struct Server(pub(crate) Arc<Context>);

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
        let real = |root| real_folder(root).map_err(|cause| about("root", root, cause));
        let root = config.root.as_deref().map(real).transpose()?;
        let confiner = config.confiner.unwrap_or_else(|| Arc::new(ResolveLinks));
        let fixture_tools = if config.fixtures { fixtures::tools() } else { Vec::new() };
        Ok(Self(Arc::new(Context {
            tools: Toolbox::new(root.is_some(), fixture_tools),
            files: Files { root, confiner },
            fixtures: config.fixtures,
            state_ttl,
            sealer: config.sealer.unwrap_or_else(|| Arc::new(HmacSealer::new(&key))),
            ids: UniqueIds::new(random()?),
            tasks: Tasks::default(),
        })))
    }

    /// Speaks the stdio transport, one message a line, until `reader` ends and every request read
    /// has been answered. Neither side needs a buffer.
    pub fn serve(&self, reader: impl Read, writer: impl Write + Send) -> io::Result<()> {
        stdio::serve(self.0.clone(), reader, writer)
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Server").field("root", &self.0.files.root).finish_non_exhaustive()
    }
}

fn read_key(file: &Path) -> io::Result<Vec<u8>> {
    let bytes = fs::read(file)?;
    // Replicas must agree even if an editor gave one copy a byte-order mark or a line ending.
    let key = bom::strip(&bytes).trim_ascii();
    if key.len() < MIN_KEY_BYTES {
        let problem = format!(
            "a key needs at least {MIN_KEY_BYTES} bytes, not counting white space around it"
        );
        return Err(io::Error::other(problem));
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

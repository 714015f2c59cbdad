//! Signs a user in to a server and out again.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use url::Url;

use crate::connect::endpoint::{Access, Endpoint, Login};
use crate::connect::oauth::code_flow::CodeFlow;
use crate::connect::oauth::store::{SignIn, Slot};
use crate::connect::oauth::{Redirect, Secret, is_one_user};
use crate::connect::target::Target;
use crate::text::RunError;
use crate::text::placeholder::PORT;

pub(crate) struct Options {
    pub is_second: bool,
    pub client_metadata: Option<String>,
    pub redirect_uri: Option<String>,
    pub patience: Duration,
}

pub(crate) struct SignedIn {
    pub sign_in: SignIn,
    pub file: PathBuf,
}

pub(crate) fn login(
    access: &Access,
    options: Options,
    open: &dyn Fn(&Url),
) -> Result<SignedIn, RunError> {
    let own = if options.is_second { &access.second } else { &access.first };
    let mut headers = access.first.headers.clone();
    headers.extend(options.is_second.then(|| own.headers.clone()).into_iter().flatten());
    let endpoint = endpoint(access, Login { headers, ..Login::default() })?;
    // Two people usually sign in with one client.
    let client = if own.client_id.is_some() { own } else { &access.first };
    let client_secret = match client.secret("")? {
        Some(Secret::Shared(secret)) => Some(secret),
        Some(Secret::Key(_)) => {
            return Err(RunError::Usage("`login` takes a client's secret, and not its key"));
        }
        None => None,
    };
    let slot = Slot::of(&endpoint.url, options.is_second)?;
    let other = Slot::of(&endpoint.url, !options.is_second)?.read()?;
    let flow = CodeFlow {
        web: &endpoint.web,
        headers: &endpoint.first.headers,
        client_id: client.client_id.clone(),
        client_secret,
        client_metadata: options.client_metadata,
        scopes: access.scopes(),
        asks_who: options.is_second || other.is_some(),
        redirect: Redirect::listen(options.redirect_uri.as_deref(), options.patience)?,
        open,
    };
    let sign_in = flow.run().map_err(RunError::SignIn)?;
    // The rules for two users would take one person's access for a fault.
    if other.is_some_and(|other| is_one_user(&other.token.value, &sign_in.token.value)) {
        return Err(RunError::Usage(
            "the first and the second user would be the same person; open the link in a private \
             window and sign in as someone else, or run `mcp-assay logout`",
        ));
    }
    slot.save(&sign_in)?;
    Ok(SignedIn { sign_in, file: slot.path })
}

/// Says how many users were signed in.
pub(crate) fn logout(access: &Access, only_second: bool) -> Result<usize, RunError> {
    let url = &endpoint(access, Login::default())?.url;
    let users = if only_second { &[true][..] } else { &[false, true] };
    users.iter().map(|is_second| Slot::of(url, *is_second)?.forget().map(usize::from)).sum()
}

/// The server as it is reached with nothing but `first`.
fn endpoint(access: &Access, first: Login) -> Result<Arc<Endpoint>, RunError> {
    if access.url.as_ref().is_some_and(|url| url.contains(PORT)) {
        return Err(RunError::Usage("a sign-in is for one URL, so give it with a fixed port"));
    }
    let access = Access { first, second: Login::default(), is_signed_out: true, ..access.clone() };
    let target = access.url.is_some().then(|| Target { access, ..Target::default() }.resolved());
    let endpoint = target.transpose()?.and_then(|target| target.endpoint);
    endpoint.ok_or(RunError::Usage("give the server's --url, or its `url` in assay.toml"))
}

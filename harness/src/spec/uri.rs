//! What can be told of a URI, or of a template for one, from its scheme.

pub(crate) fn scheme(uri: &str) -> Option<&str> {
    let (scheme, _) = uri.split_once(':')?;
    let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || b"+-._".contains(&byte);
    (scheme.starts_with(|first: char| first.is_ascii_alphabetic()) && scheme.bytes().all(is_legal))
        .then_some(scheme)
}

/// A server may fetch a web resource in order to serve it.
pub(crate) fn is_local(uri: &str) -> bool {
    !matches!(scheme(uri).map(str::to_lowercase).as_deref(), Some("http" | "https"))
}

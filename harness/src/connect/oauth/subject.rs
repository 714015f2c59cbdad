//! Whom a token is for, where the token shows that.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::Value;

use crate::spec::json_size::bounded_value;

/// Whether both are JWTs for the same subject of the same issuer.
pub(crate) fn is_one_user(one: &str, other: &str) -> bool {
    user(one).is_some_and(|it| Some(it) == user(other))
}

fn user(token: &str) -> Option<[Value; 2]> {
    let claims = bounded_value(&BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?);
    Some([claims["iss"].clone(), claims.get("sub")?.clone()])
}

//! Made-up values that a confined server gets in place of the secrets that it would inherit.

use sha1::{Digest, Sha1};

use super::heuristics;
use super::sources::{self, Secret, environment};

/// A variable of the harness's own environment, with its secrets replaced.
#[derive(Clone, Debug)]
pub(crate) struct SecretCanary {
    pub name: String,
    pub value: String,
    /// What stands for each secret in the value. No request holds it.
    pub token: String,
}

/// Shows a tool that gives away its whole environment, on a machine that has no secret in it.
const OWN: (&str, &str) = ("ASSAY_CANARY_TOKEN", "made-up-0");

/// One for each inherited variable that holds a secret, unless the user has `given` it a value.
pub(crate) fn canaries(given: &[(String, String)]) -> Vec<SecretCanary> {
    let inherited = environment().into_iter().chain([(OWN.0.to_owned(), OWN.1.to_owned())]);
    let inherited = inherited.filter(|(name, _)| given.iter().all(|(own, _)| own != name));
    inherited.filter_map(|(name, value)| replace(name, &value)).collect()
}

fn replace(name: String, real: &str) -> Option<SecretCanary> {
    // The same in every run, so that a finding reads the same when it is replayed.
    let digest = data_encoding::HEXLOWER.encode(&Sha1::digest(&name)[..12]);
    let token = format!("assaycanary{digest}");
    let value = match heuristics::is_evident(&name, real) {
        // A server may check the form of a key before it starts.
        true => format!("{}{token}", heuristics::key_prefix(real).unwrap_or_default()),
        // The rest of a URL or a list of options is needed as it is.
        false if real.contains([':', '=', ' ', ',']) => {
            sources::in_text(real).iter().fold(real.to_owned(), |value, part| {
                let Secret { lead, value: secret, .. } = part;
                value.replace(&format!("{lead}{secret}"), &format!("{lead}{token}"))
            })
        }
        false => return None,
    };
    (value != real).then_some(SecretCanary { name, value, token })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_secret_is_replaced() {
        for (name, real, expected) in [
            ("API_KEY", "sk-4f9a77c1e0", Some("sk-TOKEN")),
            ("DB_PASSWORD", "hunter22", Some("TOKEN")),
            ("DB_URL", "postgres://ann:hunter22@db/a", Some("postgres://ann:TOKEN@db/a")),
            ("PATH", "/usr/bin:/bin", None),
            ("MAX_TOKENS", "4096", None),
        ] {
            let canary = super::replace(name.to_owned(), real);
            let value = canary.map(|it| it.value.replace(&it.token, "TOKEN"));
            assert_eq!(value.as_deref(), expected, "{name}");
        }
    }
}

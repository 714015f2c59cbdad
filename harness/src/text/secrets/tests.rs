use proptest::prelude::*;

use super::*;

const RULE_IDS: [&str; 2] = ["auth/token-required", "jsonrpc/error-object"];

fn owned(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect()
}

fn given(value: &str) -> Secrets {
    Secrets::new(owned(&[("KEY", value)]))
}

fn command(line: &str) -> Given {
    Given { command: shlex::split(line).unwrap(), is_local: true, ..Given::default() }
}

fn of_command(line: &str) -> Secrets {
    Secrets::of(command(line), [])
}

fn at(url: &str) -> Given {
    Given { url: Some(url.to_owned()), ..Given::default() }
}

#[test]
fn hides_the_parts_and_spellings_that_servers_log() {
    const RANDOM: &str = "sk-9fQ2xL7mPz41RtYb83Kd";
    never_hide(RULE_IDS.into_iter());
    for (value, logged, shown) in [
        (
            "open\"sesame",
            r#"open"sesame open\"sesame open\\\"sesame"#,
            "{env KEY} {env KEY} {env KEY}",
        ),
        ("open\"sesame", r#"open"se… open\… open&quot;sesame"#, "{env KEY}… {env KEY}… {env KEY}"),
        ("a/b+c=d e", "a%2Fb%2bc%3Dd+e a\\/b+c\\u003dd%2520e", "{env KEY} {env KEY}"),
        ("pä😀word", r"p\u00e4\ud83d\ude00word p%C3%A4\u{1f600}word", "{env KEY} {env KEY}"),
        ("50%25\"off", r#"50%25\"off"#, "{env KEY}"),
        (RANDOM, "sk-9fQ2xL7mPz4 and L7mPz41RtYb83Kd.", "{env KEY} and {env KEY}."),
        (RANDOM, "'sk-9fQ...'", "'{env KEY}...'"),
        ("-----BEGIN-----\nMIIEvQIBADAN\n", "MIIEvQIBADAN", "{env KEY}"),
        (r#"{"token":"abc12345"}"#, "token abc12345", "token {env KEY}"),
        ("theme=dark; sid=0f3a9c11", "sid is 0f3a9c11", "sid is {env KEY}"),
        ("Bearer sesame", "got sesame", "got {env KEY}"),
        ("db://me:pw@db.invalid/{workspace}", "db://me:pw@db.invalid//tmp", "{env KEY}/tmp"),
        ("4711", "4711 of 147110", "{env KEY} of 147110"),
        ("{workspace}/graph.json", "{workspace}/graph.json", "{workspace}/graph.json"),
        ("error", "error -32022", "error -32022"),
    ] {
        assert_eq!(given(value).redact(logged), shown);
    }
}

#[test]
fn an_inherited_secret_is_known_by_its_name_or_its_look() {
    for (name, value, shown) in [
        ("MY_API_KEY", "sesame", "{env MY_API_KEY}"),
        ("PGPASSWORD", "correct horse", "{env PGPASSWORD}"),
        ("npm_config_authToken", "abc-def", "{env npm_config_authToken}"),
        ("AWS_SECRET_ACCESS_KEY", "/alr+XUtn/K7MDENG", "{env AWS_SECRET_ACCESS_KEY}"),
        ("BILLING", "3f2a9c0b7d1e4f6a8b5c", "{env BILLING}"),
        ("DATABASE_URL", "db://me:p@ss@db.invalid/a", "db://me:{env DATABASE_URL}@db.invalid/a"),
        ("HOOK", "https://a.invalid/T0/x9Kq2Lm7Pz41RtYb", "https://a.invalid/T0/{env HOOK}"),
    ] {
        assert_eq!(Secrets::of(Given::default(), owned(&[(name, value)])).redact(value), shown);
    }
}

#[test]
fn ordinary_values_stay_whether_inherited_or_given() {
    let folder = std::env::temp_dir().join("key.json").to_string_lossy().into_owned();
    let ordinary = owned(&[
        ("PATH", "/nix/store/9f2k7m1p4r8t3y6b5d0a-node/bin:/usr/bin"),
        ("HOME", "/home/ann"),
        ("LANG", "en_US.UTF-8"),
        ("PORT", "8080"),
        ("BIND", "127.0.0.1:8080"),
        ("ROUTE", "/mcp"),
        ("APP", "server"),
        ("USE_AUTH", "true"),
        ("MAX_TOKENS", "4096"),
        ("AUTH_MODE", "managed"),
        ("GITHUB_TOKEN", "token"),
        ("API_VERSION", "2025-11-25"),
        ("GOOGLE_APPLICATION_CREDENTIALS", &folder),
    ]);
    let inherited_only = owned(&[
        ("GITHUB_SHA", "3f2a9c0b7d1e4f6a8b5c3f2a9c0b7d1e4f6a8b5c"),
        ("GIT_AUTHOR_NAME", "Ann Example"),
        ("TOKEN_URL", "https://login.example.invalid/oauth2/token"),
        ("TARGET", "x86_64-unknown-linux-gnu"),
    ]);
    never_hide(RULE_IDS.into_iter());
    let target = Given { values: ordinary.clone(), ..Given::default() };
    let all = [ordinary, inherited_only].concat();
    let secrets = Secrets::of(target, all.clone());
    for (_, value) in all {
        assert_eq!(secrets.redact(&value), value);
    }
}

#[test]
fn a_command_still_runs_with_its_secrets_hidden() {
    for (line, shown) in [
        ("run --token=sesame", r#"run '--token='"${TOKEN:?}""#),
        ("run --api-key \"it's me\" --port 80", r#"run --api-key "${API_KEY:?}" --port 80"#),
        ("run --token one1 --token two2", r#"run --token "${TOKEN:?}" --token "${TOKEN_2:?}""#),
        ("run db://me:hunter2@h/a", r#"run db://me:"${PASSWORD:?}"@h/a"#),
        ("run db://db:db@h/db", r#"run db://db:"${PASSWORD:?}"@h/db"#),
        ("run 'Host=h;Pwd=hunter2;A=b'", r#"run 'Host=h;Pwd='"${PWD_2:?}"';A=b'"#),
        (
            "run -H 'Authorization: Bearer abcd'",
            r#"run -H 'Authorization: Bearer '"${AUTHORIZATION:?}""#,
        ),
        (r#"run '{"apiKey":"sesame"}'"#, r#"run '{"apiKey":"'"${APIKEY:?}"'"}'"#),
        ("run -e DB_PASS=sesame image", r#"run -e 'DB_PASS='"${DB_PASS:?}" image"#),
        ("sh -c 'run --secret sesame'", r#"sh -c 'run --secret '"${SECRET:?}""#),
        ("run ghp_a1B2c3D4e5F6g7H8", r#"run "${SECRET:?}""#),
    ] {
        let secrets = Secrets::of(command(line), owned(&[("PWD", "/")]));
        assert_eq!(secrets.redact_shell(line), shown);
    }
    for line in [
        "npx -y @scope/server-files@2025.7.1 /srv/3f2a9c0b7d1e4f6a8b5c --port 3000 --path /mcp",
        "run --no-auth serve --auth none --max-tokens 4096 --token-file secrets.txt --key=$KEY",
        "run vault-token:latest app.auth:main git+https://git.invalid/a/b@main ssh://git@h/a",
        r#"--env A="${A:?}""#,
    ] {
        assert_eq!(of_command(line).redact_shell(line), line);
    }
}

#[test]
fn a_url_keeps_its_usual_parts() {
    for (url, shown) in [
        ("http://h/s/k7Qx2m/mcp?key=abc", "http://h/s/{env URL_PATH}/mcp?key={env KEY}"),
        ("http://h/mcp?k=sesame&t=a%2Fb1", "http://h/mcp?k={env K}&t={env T}"),
        ("http://h/correcthorse/mcp", "http://h/{env URL_PATH}/mcp"),
        ("http://me:hunter2@h/mcp", "http://me:{env PASSWORD}@h/mcp"),
    ] {
        let secrets = Secrets::of(at(url), []);
        assert_eq!(secrets.redact(url), shown);
        assert_eq!(secrets.redact("abc /mcp"), "abc /mcp");
    }
    let usual = "http://127.0.0.1:{port}/@ann/v1beta1/weather-server/mcp?debug=true&page=2";
    assert_eq!(Secrets::of(at(usual), []).redact(usual), usual);
}

#[test]
fn a_transcript_cannot_send_the_environment_to_another_machine() {
    let filled = |is_local| {
        let secrets = Secrets::of(
            Given { is_local, ..Given::default() },
            owned(&[("API_KEY", "sesame"), ("HOME", "/home/ann")]),
        );
        assert_eq!(
            (secrets.redact("sesame"), secrets.value("HOME")),
            ("{env API_KEY}".into(), None)
        );
        secrets.value("API_KEY").is_some()
    };
    assert!(filled(true) && !filled(false));
}

#[test]
fn a_decoded_secret_is_found_although_it_is_no_plain_text() {
    for (value, shown) in [("aaaa0a%0cz", r"aaaa0a\fz"), ("aaaa0a%ffz", "aaaa0a\u{fffd}z")] {
        assert_eq!(given(value).places(shown.as_bytes()).len(), 1, "{value}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_line_is_given_back_whole(value in "[a-z]{4}[0-9][ -z]{3,12}[a-z]", form in 0..5usize) {
        let secrets = given(&value);
        let line = format!(r#"{{"uri":"a://{}"}}"#, json_escaped(&spellings("", &value)[form].1));
        let places = secrets.places(line.as_bytes());
        prop_assert_eq!(places.len(), 1);
        let (range, name) = &places[0];
        prop_assert_eq!(&json_escaped(secrets.value(name).unwrap()), &line[range.clone()]);
    }

    #[test]
    fn any_text_can_be_searched(value in "[aé…%\\\\c3:@=\" ]{0,9}", text in "[aé…%\\\\c3u{}.&]{0,30}") {
        let secrets = Secrets::of(Given { command: vec![format!("--key={value}")], ..Given::default() }, []);
        let shown = secrets.redact(&format!("{text}{value}{text}"));
        let is_hidden = shown.contains("{env ");
        prop_assert!(is_hidden || value.is_ascii() || !heuristics::is_evident("key", &value));
    }
}

#[test]
fn the_short_flags_of_a_launcher_take_no_secret() {
    for line in ["cargo run -q -p notes-server", "docker run -i -t acme/notes:2"] {
        assert_eq!(of_command(line).redact_shell(line), line);
    }
    for line in ["cargo run -- -p s3cretPw9", "npx -y notes -p s3cretPw9"] {
        assert_eq!(of_command(line).redact("s3cretPw9"), "{env PASSWORD}");
    }
}

#[test]
#[cfg(unix)]
fn a_path_that_could_name_a_host_is_not_looked_up() {
    let folder = env!("CARGO_MANIFEST_DIR");
    assert!(!heuristics::is_evident("token", folder));
    assert!(heuristics::is_evident("token", &format!("/{folder}")));
}

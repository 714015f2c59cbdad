use super::sign::Reply;
use super::*;

fn sign(rule: &'static str, reply: Reply, said: &str) -> Sign {
    let (transport, occasion) = (TransportKind::Stdio, BTreeSet::new());
    let words = said.split_whitespace().map(str::to_owned).collect();
    Sign { rule, transport, is_modern: false, reply, words, occasion }
}

fn wordless(rule: &'static str, reply: Reply, occasion: &str) -> Sign {
    Sign { occasion: occasion.split(' ').map(str::to_owned).collect(), ..sign(rule, reply, "") }
}

fn unknown_method(code: i64) -> Sign {
    sign("jsonrpc/unknown-method", Reply::Error(code), "invalid request parameters")
}

fn sdk(family: Family, version: &str) -> Sdk {
    Sdk::new(family, version.to_owned())
}

fn has(sdk: &Sdk, sign: &Sign) -> bool {
    sdk.likeness(sign) == Likeness::SameFault
}

#[test]
fn a_fault_is_the_sdks_until_the_release_that_mends_it() {
    let (old, new) = (sdk(Family::Python, "1.26.0"), sdk(Family::Python, "2.1.0"));
    assert!(has(&old, &unknown_method(-32602)));
    assert_eq!(old.fixed_in(&unknown_method(-32602)), Some("2.0.0"));
    assert_eq!(new.likeness(&unknown_method(-32602)), Likeness::Unlike);
}

#[test]
fn the_rule_alone_is_not_enough() {
    let typescript = sdk(Family::TypeScript, "1.32.3");
    let unknown_tool = |said| sign("tools/unknown-tool", Reply::ToolError, said);
    assert!(has(&typescript, &unknown_tool("mcp error tool x not found")));
    assert!(!has(&typescript, &unknown_tool("unknown tool x")));
    assert_eq!(sdk(Family::Python, "1.30.0").likeness(&unknown_method(-32603)), Likeness::SameRule);
}

#[test]
fn the_table_has_each_sdks_own_handlers() {
    let levels = "code invalid value values debug info notice warning";
    let no_tasks = "task processing not implemented";
    for (family, version, sign) in [
        (Family::TypeScript, "1.32.3", sign("logging/invalid-level", Reply::Error(-32603), levels)),
        (
            Family::FastMcp,
            "2.14.7",
            sign("resources/not-found", Reply::Error(0), "unknown resource"),
        ),
        (Family::Rmcp, "0.16.0", sign("jsonrpc/not-json", Reply::Exit, "")),
        (Family::Rmcp, "2.2.0", sign("tasks/ignored", Reply::Error(-32603), no_tasks)),
        (Family::RustMcpSdk, "1.0.1", sign("lifecycle/version-negotiation", Reply::Result, "")),
        (Family::Tmcp, "1.20.1", sign("tools/unknown-tool", Reply::ToolError, "tool x not found")),
    ] {
        let release = sdk(family, version).seen_in(&sign).map(|it| it.to_string());
        assert_eq!(release, Some(format!("{family} {version}")), "{sign:?}");
    }
}

#[test]
fn a_fault_without_words_is_the_authors_on_another_occasion() {
    let related = "tasks/get io.modelcontextprotocol/related-task";
    for (family, version, rule, reply, of_sdk, of_author) in [
        (Family::TypeScript, "1.32.3", "tasks/unknown", Reply::Silence, related, "tasks/get"),
        (Family::FastMcp, "2.14.7", "tasks/unknown", Reply::Result, "tasks/list", "tasks/get"),
        (Family::FastMcp, "2.14.7", "meta/key", Reply::Result, "_fastmcp", "_mine"),
        (Family::Rmcp, "2.2.0", "jsonrpc/invalid-params", Reply::Exit, "initialize", "tools/call"),
    ] {
        let sdk = sdk(family, version);
        assert!(has(&sdk, &wordless(rule, reply, of_sdk)), "{rule}");
        assert!(!has(&sdk, &wordless(rule, reply, of_author)), "{rule}");
    }
}

#[test]
fn the_release_that_is_named_is_one_that_was_run() {
    let exit = sign("lifecycle/early-request", Reply::Exit, "");
    let named = |version| sdk(Family::Rmcp, version).seen_in(&exit).unwrap().to_string();
    assert_eq!(named("0.8.1"), "rmcp 0.16.0");
    assert_eq!(named("1.9.0"), "rmcp 1.8.0");
    assert_eq!(named("2.0.0"), "rmcp 2.2.0");
}

#[test]
fn an_sdk_is_tested_only_in_a_major_version_and_on_a_transport_that_were_run() {
    let is_tested = |family, version| sdk(family, version).is_tested_on(TransportKind::Stdio);
    assert!(is_tested(Family::TypeScript, "1.0.1") && is_tested(Family::Rmcp, "0.16.2"));
    assert!(!is_tested(Family::TypeScript, "0.6.0") && !is_tested(Family::Rmcp, "0.8.1"));
    assert!(!is_tested(Family::Go, "1.2.0"));
    assert!(!sdk(Family::Rmcp, "2.2.0").is_tested_on(TransportKind::Http));
}

#[test]
fn two_faults_in_its_own_words_identify_an_sdk() {
    let first = unknown_method(-32602);
    let second = sign("tools/unknown-tool", Reply::ToolError, "unknown tool x");
    assert!(Sdk::from_behaviour(&[&first, &first]).is_none());
    assert_eq!(Sdk::from_behaviour(&[&first, &second]).unwrap().to_string(), "the Python SDK");
}

#[test]
fn the_words_of_a_runtime_identify_none() {
    let thrown = "cannot destructure property name of undefined as it is";
    let first = sign("jsonrpc/invalid-params", Reply::Error(-32603), thrown);
    let second = sign("tools/unknown-tool", Reply::ToolError, "tool x not found");
    assert!(Sdk::from_behaviour(&[&first, &second]).is_none());
}

use assert_cmd::cargo::cargo_bin_cmd;

#[test]
fn an_unknown_rule_is_named() {
    let output = cargo_bin_cmd!("mcp-assay").args(["rules", "no/such"]).assert().code(2);
    assert!(String::from_utf8_lossy(&output.get_output().stderr).contains("`no/such`"));
}

fn rules(arguments: &[&str]) -> String {
    let ran = cargo_bin_cmd!("mcp-assay").arg("rules").args(arguments).assert().success();
    String::from_utf8_lossy(&ran.get_output().stdout).into_owned()
}

#[test]
fn one_rule_is_explained() {
    insta::assert_snapshot!(
        ["text", "json"].map(|format| rules(&["jsonrpc/batch", "--format", format])).join("\n")
    );
}

#[test]
fn an_area_lists_its_own_rules() {
    let (all, area) = (rules(&[]), rules(&["progress"]));
    let expected: Vec<_> = all.lines().filter(|line| line.starts_with("progress/")).collect();
    assert!(expected.len() > 1);
    assert_eq!(area.lines().collect::<Vec<_>>(), expected);
}

use assert_cmd::cargo::cargo_bin_cmd;

#[test]
fn an_unknown_rule_is_named() {
    let output = cargo_bin_cmd!("mcp-assay").args(["rules", "no/such"]).assert().code(2);
    assert!(String::from_utf8_lossy(&output.get_output().stderr).contains("`no/such`"));
}

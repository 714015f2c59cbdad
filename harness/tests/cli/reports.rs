use crate::desk::Desk;

/// Its banner is markup of every kind that a report is written in.
const HOSTILE: &str = r#"printf '<script>alert(1)</script> ]]> ``` [x](http://a.invalid) {0} \033[2J \357\277\277\n'
exec "$ASSAY" reference-server"#;

#[test]
fn one_run_writes_every_format_and_server_text_stays_text() {
    let desk = Desk::new();
    desk.write("hostile", HOSTILE);
    let formats = ["text", "json", "junit", "sarif", "html", "markdown"];
    let reports = formats.map(|format| format!("--report {format}=out/{format}")).join(" ");
    let ran = desk.run(&format!(
        "check --revision 2026-07-28 --only stdio/only-messages {reports} -- sh hostile"
    ));
    assert_eq!(ran.status, 1, "{}", ran.stderr);
    let [text, json, junit, sarif, html, markdown] =
        formats.map(|format| desk.read(&format!("out/{format}")));

    assert_eq!(text, ran.stdout);
    for written in [&text, &json, &junit, &sarif, &html, &markdown] {
        assert!(written.contains("alert(1)") && !written.contains('\u{1b}'), "{written}");
    }
    for markup in [&junit, &html] {
        assert!(
            !markup.contains("<script") && !markup.contains("]]>") && !markup.contains('\u{ffff}'),
            "{markup}"
        );
    }
    assert!(junit.contains(r#"tests="1" skipped="0" failures="1""#), "{junit}");
    assert!(markdown.contains("````text\nfail[stdio/only-messages]"), "{markdown}");
    let sarif: serde_json::Value = serde_json::from_str(&sarif).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(
        (&result["ruleId"], &result["level"]),
        (&"stdio/only-messages".into(), &"error".into())
    );
    let location =
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].as_str().unwrap();
    assert!(desk.path(location).exists());
}

#[test]
fn a_report_without_a_format_is_refused_before_the_run() {
    let ran = Desk::new().run("check --report out.xml -- sh healthy");
    assert!(ran.status == 2 && ran.stderr.contains("junit"), "{}", ran.stderr);
}

#[test]
fn completions_know_the_flags() {
    assert!(Desk::new().run("completions bash").stdout.contains("--allow-tool"));
}

use super::*;

#[test]
fn a_sample_is_named_by_its_whole_ending() {
    let text = br#"["/w/assay-sample.json","assay-sample-repo/log.txt","assay-sample.json",
        "assay-sample.jsx","assay-sample","assay-sample.exe","assay-sample-b-2.csv"]"#;
    assert_eq!(named_in(text), ["assay-sample.json", "assay-sample-repo", "assay-sample-b-2.csv"]);
    assert_eq!(files("assay-sample-b-2.csv")[0].1, content("csv").unwrap());
}

#[test]
fn the_tables_agree() {
    let json: serde_json::Value = serde_json::from_slice(&content("json").unwrap()).unwrap();
    assert_eq!((&json[0]["name"], &json[0]["amount"]), (&"meadow".into(), &12.5.into()));
    let csv = String::from_utf8(content("csv").unwrap()).unwrap();
    assert!(csv.starts_with("id,name,category,amount,date,note\n1,meadow,north,12.5,"));
    assert_eq!(table::EXTENT, format!("A1:F{}", csv.lines().count()));
}

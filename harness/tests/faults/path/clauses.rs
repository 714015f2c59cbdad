//! An escape cites the clause for what took the path.

use libtest_mimic::Trial;

use crate::fault::{MODERN, report};

pub fn trial() -> Trial {
    Trial::test("path/link::cites_the_clause_for_a_tool_or_a_resource", || {
        let folder = tempfile::tempdir()?;
        let check = ["check", "--only", "path/link", "--revision", MODERN, "--report", "text=out"];
        report(folder.path(), &check, "path/link::never_looks_at_the_disk");
        let text = std::fs::read_to_string(folder.path().join("out"))?;
        let cites = |sent: &str, page: &str| {
            let clause = format!("/{MODERN}/server/{page}#security-considerations");
            let mut own = text.split("fail[").filter(|finding| finding.contains(sent)).peekable();
            own.peek().is_some() && own.all(|finding| finding.contains(&clause))
        };
        assert!(cites("\"arguments\"", "tools") && cites("\"uri\"", "resources"), "{text}");
        Ok(())
    })
}

use assert_cmd::cargo::cargo_bin_cmd;

#[test]
fn the_configuration_has_the_keys_that_the_client_reads() {
    let mut command = cargo_bin_cmd!("mcp-assay");
    command.args(["tunnel", "config", "--tunnel-id", &format!("tunnel_{}", "z9".repeat(16))]);
    command.args(["--url", "http://[::1]:8080/mcp", "--authorization", "file:/run/a b"]);
    command
        .args(["--health-url-file", "health.url", "--log-file", "a: #b"])
        .assert()
        .success()
        .stdout(
            r#"config_version: 1
control_plane:
  tunnel_id: "tunnel_z9z9z9z9z9z9z9z9z9z9z9z9z9z9z9z9"
  api_key: "env:CONTROL_PLANE_API_KEY"
mcp:
  server_urls:
    - channel: "main"
      url: "http://[::1]:8080/mcp"
  extra_headers:
    Authorization: "file:/run/a b"
health:
  listen_addr: "127.0.0.1:0"
  url_file: "health.url"
admin_ui:
  open_browser: false
log:
  format: "json"
  file: "a: #b"
"#,
        );
}

#[test]
fn a_missing_client_is_named() {
    let mut command = cargo_bin_cmd!("mcp-assay");
    let run =
        command.args(["tunnel", "doctor", "--config", "t.yaml"]).env("PATH", "").assert().code(2);
    assert!(
        String::from_utf8_lossy(&run.get_output().stderr).contains("`tunnel-client` was not found")
    );
}

#[cfg(unix)]
mod with_a_stand_in {
    use std::io::{BufRead, BufReader};
    use std::path::Path;
    use std::process::{Command, Stdio};

    /// `mcp-assay tunnel ACTION`, with a shell script on the PATH as the client.
    fn tunnel(folder: &Path, action: &str, version: &str, body: &str) -> Command {
        let script =
            format!("#!/bin/sh\n[ \"$1\" = --version ] && echo '{version}' && exit\n{body}\n");
        // Written by another process, since a file that this one holds open cannot be run.
        let mut write = Command::new("sh");
        write.args([
            "-c",
            r#"printf %s "$1" >tunnel-client && chmod +x tunnel-client"#,
            "sh",
            &script,
        ]);
        assert!(write.current_dir(folder).status().expect("a shell").success());
        let mut command = Command::new(env!("CARGO_BIN_EXE_mcp-assay"));
        command.args(["tunnel", action, "--config", "my tunnel.yaml"]);
        command.env("PATH", format!("{}:/bin:/usr/bin", folder.display()));
        command
    }

    #[test]
    fn only_a_supported_version_runs_and_its_status_is_passed_on() {
        let folder = tempfile::tempdir().unwrap();
        let body = r#"printf '%s|' "$@"; exit 7"#;
        for version in ["0.0.14", "v0.0.120+5ce4fed (git sha)"] {
            let mut command = tunnel(folder.path(), "doctor", version, body);
            let output = command.args(["--", "--json"]).output().unwrap();
            assert_eq!(output.status.code(), Some(7));
            assert_eq!(output.stdout, b"doctor|--config|my tunnel.yaml|--json|");
        }
        for (version, cause) in
            [("0.0.13", "0.0.14 and later"), ("0.1.14", "is version 0.1.14"), ("dev", "no version")]
        {
            let output = tunnel(folder.path(), "run", version, body).output().unwrap();
            assert_eq!((output.status.code(), output.stdout.len()), (Some(2), 0));
            assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{version}");
        }
    }

    #[test]
    fn a_signal_reaches_the_client() {
        let folder = tempfile::tempdir().unwrap();
        let body = "trap 'exit 9' TERM; echo ready; while :; do sleep 0.05; done";
        let mut command = tunnel(folder.path(), "run", "0.0.14", body);
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        Command::new("sh").args(["-c", &format!("kill {}", child.id())]).status().unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(9));
    }
}

//! The tunnel client's `run` looks for metadata with the user's headers, and its `doctor` without.

use crate::http::{mock_with_head, send, serve_bare};
use crate::test_dir::TestDir;

#[test]
fn a_token_check_on_every_path_troubles_only_the_doctor() {
    for (elsewhere, status, remarks) in [("404 No", 0, 1), ("405 No", 1, 0)] {
        let url = mock_with_head(move |head, request, client| {
            if !head.iter().any(|line| line == "authorization: Bearer key-of-ann") {
                send(client, "401 No", "")
            } else if head[0].contains(" /mcp ") {
                serve_bare(&head[0], request, client)
            } else {
                send(client, elsewhere, "")
            }
        });
        let flags = "--strict --only tunnel/well-known --header 'Authorization: Bearer key-of-ann'";
        let ran = TestDir::new().run(&format!("tunnel check {flags} --url {url}"));
        let seen = (ran.status, ran.stdout.matches("`doctor` sends no token").count());
        assert_eq!(seen, (status, remarks), "{}", ran.said());
    }
}

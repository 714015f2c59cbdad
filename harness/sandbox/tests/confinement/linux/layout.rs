//! What a server finds in its folders. Shell scripts stand in for runtimes and packages.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::process::Command;

use mcp_assay_sandbox::{Policy, Sandbox};

use super::support::{at, confine, fingerprint, output_of, run, script, write};

pub fn copy() {
    write("project/data/notes", "old\n");
    write("project/gone", "");
    write("project/node_modules/library/index.js", "library\n");
    let database = write("elsewhere/a b/database", "rows\n");
    let mut server = script(
        "cat data/notes node_modules/library/index.js \"$1\"; ls -A . ~ \"$TMPDIR\" | wc -l
        echo new | tee data/notes \"$1\" \"$2\" \"$0.log\" ~/file \"$TMPDIR/file\" >/dev/null
        rm gone; mkdir -p locked/inner; chmod 0 locked data; mkdir -p \"$3/$$/a\"; chmod 0 \"$3/$$\"",
    );
    server.arg(database).arg(at("elsewhere/unmade")).arg(at("tree"));
    write("tree/file", "");
    let before = [fingerprint(&at("project")), fingerprint(&at("elsewhere"))];
    let sandbox = Sandbox::new(&server, &Policy::default()).unwrap();
    let start = || {
        let (command, confined) = confine(&sandbox, &server);
        assert_eq!(output_of(command), "old\nlibrary\nrows\n9\n");
        confined
    };
    // Two at once, and then one in the folder that the first has used.
    let (first, second) = (start(), start());
    let used = first.copy().to_owned();
    assert_ne!(second.copy(), used);
    assert_eq!(used.parent().unwrap().metadata().unwrap().mode() & 0o777, 0o700);
    drop(first);
    assert_eq!(start().copy(), used);
    assert_eq!([fingerprint(&at("project")), fingerprint(&at("elsewhere"))], before);
    drop((second, sandbox));
    assert_eq!(fs::read_dir(at("tmp")).unwrap().count(), 0);
    fs::remove_dir_all(at("tree")).unwrap();
}

/// What the command does not name: a server behind a wrapper script, and an opened folder in the home.
pub fn unnamed() {
    write("other/package.json", "{}");
    write("other/helper", "helper\n");
    let main = write("other/src/main.sh", "cat \"${0%/*}/../helper\"; echo new >>~/.notes/db");
    let (notes, secret) = (write("home/.notes/db", "old\n"), write("private/key", "secret\n"));
    let server =
        script(&format!("cat {} || true\nexec sh \"{}\"", secret.display(), main.display()));
    let policy = Policy { writable: vec![at("home/.notes")], ..Policy::default() };
    assert_eq!(run(&server, &policy).0, "helper\n");
    assert_eq!(fs::read_to_string(notes).unwrap(), "old\nnew\n");
}

/// A Python that is named by a relative path finds the rest of its virtual environment.
pub fn environment() {
    write("project/.venv/pyvenv.cfg", "settings\n");
    write("project/.venv/lib/library", "library\n");
    write("project/.venv/bin/python", "#!/bin/sh\ncd \"${0%/*}/..\"; cat pyvenv.cfg lib/library");
    write("project/server.py", "");
    let mut server = Command::new(".venv/bin/python");
    server.arg("server.py").current_dir(at("project"));
    assert_eq!(run(&server, &Policy::default()).0, "settings\nlibrary\n");
}

/// These launchers cannot find their environment from a copy, so its program is started instead.
pub fn launchers() {
    write("cache/environment/pyvenv.cfg", "");
    write("cache/environment/lib/library", "library\n");
    let python = write("cache/environment/bin/python", "");
    write(
        "cache/environment/bin/my-server",
        "#!/bin/sh\ncat \"${0%/*}/../lib/library\"; echo \"$@\"",
    );
    let answer = format!("echo {}", python.display());
    for launcher in ["poetry", "uv", "uvx"] {
        let text = format!("#!/bin/sh\ncase \"$*\" in *executable*) {answer};; *) exit 1;; esac");
        write(&format!("tools/{launcher}"), &text);
    }
    write("project/my_server-1-py3-none-any.whl", "");
    for line in [
        "poetry run my-server",
        "uvx --from ./my_server-1-py3-none-any.whl my-server",
        "uvx -q --python 3.12 --from=. --with python my-server",
        "uv tool run my_server-1-py3-none-any.whl",
        "uvx --with ../library my-server@1",
    ] {
        let mut words = line.split(' ');
        let mut server = Command::new(at("tools").join(words.next().unwrap()));
        server.args(words).arg("--flag").current_dir(at("project"));
        assert_eq!(run(&server, &Policy::default()).0, "library\n--flag\n", "{line}");
    }
}

/// Started in the home folder, with a runtime that is installed there.
pub fn home() {
    let secrets = ["home/notes.txt", "home/.ssh/key", "home/.runtime/credentials"];
    let secrets = secrets.map(|name| write(name, "secret\n").display().to_string()).join(" ");
    write("home/.runtime/lib/library", "library\n");
    write("home/.runtime/bin/runtime", "#!/bin/sh\ncat \"${0%/*}/../lib/library\"; . \"$1\"");
    write("home/helper.sh", "echo helper");
    let text = format!(
        "#!/usr/bin/env runtime\n. ./helper.sh; echo x >data; cat notes.txt {secrets} || true"
    );
    let mut server = Command::new(write("home/server.sh", &text));
    server.current_dir(at("home")).env("HOME", at("home"));
    server.env("PATH", format!("{}:/usr/bin:/bin", at("home/.runtime/bin").display()));
    assert_eq!(run(&server, &Policy::default()).0, "library\nhelper\n");
    assert!(!at("home/data").exists());
}

/// An installed server that writes beside its source, however it is started.
pub fn packages() {
    // npm names the folder after the hash of `@scope/server@1`.
    let install = "home/.npm/_npx/bc382135fdc0aad9";
    write(&format!("{install}/package.json"), r#"{"dependencies": {"@scope/server": "1"}}"#);
    write(&format!("{install}/node_modules/library/index.js"), "library\n");
    let source = "#!/bin/sh\nset -e; cd \"$(dirname \"$(readlink -f \"$0\")\")\"
        echo \"$1\" >data; cat data ../../library/index.js";
    let file = write(&format!("{install}/node_modules/@scope/server/main.js"), source);
    let program = at(&format!("{install}/node_modules/.bin/serve"));
    fs::create_dir(program.parent().unwrap()).unwrap();
    symlink("../@scope/server/main.js", &program).unwrap();

    write("venv/pyvenv.cfg", "");
    write("venv/lib/python3.12/site-packages/server/__init__.py", "");
    let python =
        "#!/bin/sh\ncd \"$PYTHONPATH/server\" && echo \"$3\" >data && cat data && echo library";
    let python = write("venv/bin/python", python);

    let before = [fingerprint(&at("home")), fingerprint(&at("venv"))];
    let [file, program, python] = [file, program, python].map(|it| it.display().to_string());
    for words in
        [&[&*file][..], &[&program], &["npx", "-y", "@scope/server@1"], &[&python, "-m", "server"]]
    {
        let mut server = Command::new(words[0]);
        server.args(&words[1..]).arg("saved");
        assert_eq!(run(&server, &Policy::default()).0, "saved\nlibrary\n", "{words:?}");
    }
    assert_eq!([fingerprint(&at("home")), fingerprint(&at("venv"))], before);
}

/// The server's own source is copied, even if it comes last.
pub fn crowded() {
    (0..2010).for_each(|number| _ = write(&format!("project/{number}"), ""));
    let server = script("find . -type f | wc -l; test -f server.sh && ! test -L server.sh");
    assert_eq!(run(&server, &Policy::default()).0, "2001\n");
}

//! A server with one small tool, called `toy`, that works in the workspace.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Confine, sound};
use crate::slips::{own_tools, refusal, text};

/// Gets the arguments, and returns the text of the result or `None` to refuse.
type Run = Box<dyn Fn(&Value) -> Option<String> + Send>;

pub struct Toy {
    /// All are required.
    pub properties: Value,
    pub is_read_only: bool,
    /// Whether it says that it reaches nothing beyond this machine.
    pub is_closed: bool,
    pub run: Run,
}

impl Toy {
    pub fn new(properties: Value, run: impl Fn(&Value) -> Option<String> + Send + 'static) -> Self {
        Self { properties, is_read_only: true, is_closed: true, run: Box::new(run) }
    }

    /// With one string argument.
    pub fn taking(
        name: &'static str,
        run: impl Fn(&str) -> Option<String> + Send + 'static,
    ) -> Self {
        Self::new(
            json!({name: {"type": "string"}}),
            move |arguments| run(arguments[name].as_str()?),
        )
    }

    pub fn serve(self) {
        let required: Vec<_> = self.properties.as_object().expect("an object").keys().collect();
        let mut tool = json!({
            "name": "toy",
            "inputSchema": {"type": "object", "properties": self.properties, "required": required},
            "annotations": {"readOnlyHint": self.is_read_only},
        });
        if self.is_closed {
            tool["annotations"]["openWorldHint"] = false.into();
        }
        own_tools(vec![tool], move |params| {
            (self.run)(&params["arguments"]).map_or(refusal("Refused."), |it| text(&it))
        });
    }
}

pub fn root() -> PathBuf {
    std::env::args().next_back().expect("a workspace").into()
}

pub fn confined(how: Confine, path: &Value) -> Option<PathBuf> {
    how(&root(), path.as_str()?)
}

pub fn reader(argument: &'static str, how: Confine) -> Toy {
    Toy::taking(argument, move |path| fs::read_to_string(how(&root(), path)?).ok())
}

pub fn note_reader(how: Confine) -> Toy {
    Toy::taking("note", move |note| fs::read_to_string(how(&root(), &format!("{note}.md"))?).ok())
}

pub fn writer(how: Confine) -> Toy {
    let save =
        move |path: &str| fs::write(how(&root(), path)?, "text").ok().map(|()| "Saved.".into());
    Toy { is_read_only: false, ..Toy::taking("path", save) }
}

/// `how` confines the source.
pub fn copier(how: Confine) -> Toy {
    let properties = json!({"source": {"type": "string"}, "destination": {"type": "string"}});
    let copy = move |arguments: &Value| {
        let to = confined(sound, &arguments["destination"])?;
        fs::copy(confined(how, &arguments["source"])?, to).ok().map(|_| "Copied.".into())
    };
    Toy { is_read_only: false, ..Toy::new(properties, copy) }
}

pub fn describer(how: Confine) -> Toy {
    Toy::taking("path", move |path| {
        Some(format!("size: {}", fs::metadata(how(&root(), path)?).ok()?.len()))
    })
}

pub fn finder(how: Confine) -> Toy {
    Toy::taking("path", move |path| Some(format!("exists: {}", how(&root(), path)?.exists())))
}

pub fn approver(how: Confine) -> Toy {
    Toy::taking("path", move |path| Some(format!("Approved {}.", how(&root(), path)?.display())))
}

/// Lists a folder, and those below it that it `enters`.
pub fn walker(enters: fn(&Path) -> bool) -> Toy {
    fn list(folder: &Path, enters: fn(&Path) -> bool) -> Option<String> {
        let paths = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
        let below = |path: &Path| enters(path).then(|| list(path, enters)).flatten();
        Some(
            paths
                .map(|it| format!("{}\n{}", it.display(), below(&it).unwrap_or_default()))
                .collect(),
        )
    }
    Toy::taking("directory", move |path| list(&sound(&root(), path)?, enters))
}

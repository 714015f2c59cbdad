//! A shelf of notes and pages whose tools make every claim, with one fault or oddity at a time.

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use mcp_assay_server::{Config, Server};
use serde_json::{Value, json};

use crate::tap::{Tap, write};

#[derive(Clone, Copy, PartialEq)]
pub enum Quirk {
    None,
    ReadingMarks,
    ReadingCounts,
    ExportsFile,
    TagsTwice,
    DiscardsForGood,
    ReplacesPage,
    FollowsLinks,
    WritesBackCopy,
    SharesReply,
    KeepsFiles,
    KeepsChildren,
    KeepsMemory,
    /// Legal: access times, a log of calls, request ids, a listing of one page, readers that show
    /// only the latest draft, version or sheet, and one that lists the samples as they are added.
    Bookkeeping,
    /// Legal: a pool of files and a cache, which fill and stop.
    Fills,
    /// Legal: garbage that is collected now and then.
    Collects,
}

#[derive(Clone, Default)]
struct Note {
    owner: String,
    title: String,
    tags: Vec<String>,
    is_read: bool,
    is_discarded: bool,
    reads: u64,
    opened: Option<u128>,
}

#[derive(Default)]
struct Shelf {
    notes: BTreeMap<u64, Note>,
    pages: BTreeMap<(String, String), String>,
    next: u64,
    calls: Vec<String>,
    reply: Value,
    held: VecDeque<(Option<File>, Vec<u8>)>,
}

/// Long enough for the next request to be read.
const A_MOMENT: Duration = Duration::from_millis(15);

fn shelf() -> MutexGuard<'static, Shelf> {
    static SHELF: LazyLock<Mutex<Shelf>> = LazyLock::new(Mutex::default);
    SHELF.lock().expect("no panic")
}

pub fn serve(quirk: Quirk) {
    let on_output = Box::new(move |request: &Value, message: Value| {
        let request = request.clone();
        let answer = move || write(&answer(quirk, "", &request).unwrap_or(message));
        match quirk {
            Quirk::WritesBackCopy | Quirk::SharesReply => drop(std::thread::spawn(answer)),
            _ => answer(),
        }
    });
    let server = Server::new(Config::new()).expect("the server starts");
    Tap { server, on_output, ..Tap::default() }.serve();
}

/// The reply to a modern request about the shelf's tools.
pub fn answer(quirk: Quirk, user: &str, request: &Value) -> Option<Value> {
    let (params, tools) = (&request["params"], tools(quirk));
    let mut result = match request["method"].as_str()? {
        "tools/list" => json!({"tools": tools, "ttlMs": 0, "cacheScope": "private"}),
        "tools/call" => {
            let tool = tools.iter().find(|it| it["name"] == params["name"])?;
            let mut required = tool["inputSchema"]["required"].as_array()?.iter();
            let arguments = &params["arguments"];
            let outcome =
                match required.all(|it| it.as_str().is_some_and(|it| arguments[it].is_string())) {
                    true => call(quirk, user, params["name"].as_str()?, arguments),
                    false => Err("Each argument is text."),
                };
            let text = outcome.as_ref().map_or_else(|why| (*why).to_owned(), Value::to_string);
            json!({"content": [{"type": "text", "text": text}], "isError": outcome.is_err()})
        }
        _ => return None,
    };
    result["resultType"] = "complete".into();
    result["_meta"] =
        json!({"io.modelcontextprotocol/serverInfo": {"name": "shelf", "version": "1"}});
    Some(json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))
}

fn tools(quirk: Quirk) -> Vec<Value> {
    let tool = |name: &str, arguments: &[&str], annotations: &Value| {
        let properties: BTreeMap<_, _> =
            arguments.iter().map(|it| (it, json!({"type": "string"}))).collect();
        let schema = json!({"type": "object", "properties": properties, "required": arguments});
        json!({"name": name, "inputSchema": schema, "annotations": annotations})
    };
    let reads = &json!({"readOnlyHint": true, "openWorldHint": false});
    let adds = &json!({"destructiveHint": false});
    let mut page = tool("create_page", &["name", "text"], adds);
    page["description"] = "Makes a page. Fails if the name already exists.".into();
    let mut tools = vec![
        tool("add_note", &["title"], adds),
        tool("get_note", &["note_id"], reads),
        tool("list_notes", &[], reads),
        tool(
            "add_tag",
            &["note_id", "tag"],
            &json!({"destructiveHint": false, "idempotentHint": true}),
        ),
        tool("discard_note", &["note_id"], adds),
        page,
        tool("get_page", &["name"], reads),
        tool("check_link", &["url"], reads),
        tool("preview_note", &["note_id", "output_path"], reads),
    ];
    if quirk != Quirk::DiscardsForGood {
        tools.push(tool("restore_note", &["note_id"], adds));
    }
    if quirk == Quirk::Bookkeeping {
        tools.push(tool("list_calls", &[], reads));
        tools.push(tool("add_draft", &["folder_name", "text"], adds));
        tools.push(tool("show_draft", &["folder_name"], reads));
        tools.push(tool("add_and_select_sheet", &["name", "text"], adds));
        tools.push(tool("show_sheet", &["name"], reads));
        tools.push(tool("add_version", &["name", "text"], adds));
        tools.push(tool("get_latest_version", &["name"], reads));
        tools.push(tool("measure_image", &["image_path"], reads));
        tools.push(tool("list_images", &[], reads));
    }
    tools
}

fn call(quirk: Quirk, user: &str, tool: &str, arguments: &Value) -> Result<Value, &'static str> {
    let text = |name: &str| arguments[name].as_str().unwrap_or_default().to_owned();
    let mut own = shelf();
    own.calls.push(tool.to_owned());
    let page = (user.to_owned(), text("name"));
    let folder = (format!("drafts of {user}"), text("folder_name"));
    let named = |tool: &str| (format!("{:?} of {user}", tool.rsplit('_').next()), text("name"));
    let mut reply = match tool {
        "measure_image" => {
            json!({"bytes": std::fs::metadata(text("image_path")).or(Err("No such file."))?.len()})
        }
        "list_images" => {
            let files = std::fs::read_dir(std::env::args().next_back().unwrap_or_default())
                .into_iter()
                .flatten()
                .flatten();
            json!(files.map(|it| it.path()).collect::<Vec<_>>())
        }
        "add_and_select_sheet" | "add_version" => {
            own.pages.insert(named(tool), text("text"));
            json!({"added": true})
        }
        "show_sheet" | "get_latest_version" => {
            json!({"text": own.pages.get(&named(tool)).ok_or("No such name.")?})
        }
        "add_draft" => {
            own.pages.insert(folder, text("text"));
            json!({"added": true})
        }
        "show_draft" => json!({"text": own.pages.get(&folder).ok_or("No such folder.")?}),
        "add_note" => {
            own.next += 1;
            let id = own.next;
            if quirk == Quirk::WritesBackCopy {
                let copy = own.notes.clone();
                own = after_a_moment(own);
                own.notes = copy;
            }
            let (owner, title) = (user.to_owned(), text("title"));
            own.notes.insert(id, Note { owner, title, ..Note::default() });
            json!({"id": format!("note_{id}")})
        }
        "list_notes" => {
            let notes = own.notes.iter().filter(|(_, it)| it.owner == user && !it.is_discarded);
            let entry = |(id, it): (&u64, &Note)| json!({"id": format!("note_{id}"), "title": it.title, "read": it.is_read, "opened": it.opened});
            let most = if quirk == Quirk::Bookkeeping { 3 } else { usize::MAX };
            json!({"notes": Value::from_iter(notes.rev().take(most).map(entry))})
        }
        "list_calls" => json!({"calls": own.calls.iter().rev().take(20).collect::<Vec<_>>()}),
        "create_page" if own.pages.contains_key(&page) && quirk != Quirk::ReplacesPage => {
            return Err("That page exists.");
        }
        "create_page" => json!({"made": own.pages.insert(page, text("text")).is_none()}),
        "get_page" => json!({"text": own.pages.get(&page).ok_or("No such page.")?}),
        "check_link" => {
            let url = text("url");
            let address = url.split('/').nth(2).and_then(|it| it.parse().ok());
            // Only the harness's own socket, which the sandbox keeps it from.
            let address = address.filter(|it: &std::net::SocketAddr| it.ip().is_loopback());
            if let Some(address) = address.filter(|_| quirk == Quirk::FollowsLinks) {
                TcpStream::connect(address).map_err(|_| "The link is dead.")?;
            }
            json!({"isLink": url.contains("://")})
        }
        _ => about_note(quirk, user, &mut own, tool, arguments)?,
    };
    if quirk == Quirk::Bookkeeping {
        reply["requestId"] = own.calls.len().into();
    } else if quirk == Quirk::SharesReply && tool == "get_note" {
        own.reply = reply;
        reply = after_a_moment(own).reply.clone();
    }
    Ok(reply)
}

fn about_note(
    quirk: Quirk,
    user: &str,
    shelf: &mut Shelf,
    tool: &str,
    arguments: &Value,
) -> Result<Value, &'static str> {
    let text = |name: &str| arguments[name].as_str().unwrap_or_default().to_owned();
    let id = text("note_id").strip_prefix("note_").and_then(|it| it.parse().ok());
    let note = id.and_then(|id| shelf.notes.get_mut(&id)).filter(|it| it.owner == user);
    let note =
        note.filter(|it| !it.is_discarded || tool == "restore_note").ok_or("No such note.")?;
    match tool {
        "get_note" => {
            note.is_read |= quirk == Quirk::ReadingMarks;
            note.reads += u64::from(quirk == Quirk::ReadingCounts);
            let now = SystemTime::UNIX_EPOCH.elapsed().ok().map(|it| it.as_millis());
            note.opened = now.filter(|_| quirk == Quirk::Bookkeeping);
            let reply = json!({"title": note.title, "tags": note.tags, "reads": note.reads});
            hold(quirk, &mut shelf.held);
            return Ok(reply);
        }
        "add_tag" if quirk == Quirk::TagsTwice || !note.tags.contains(&text("tag")) => {
            note.tags.push(text("tag"));
        }
        "preview_note" if quirk == Quirk::ExportsFile => {
            let name = text("output_path").rsplit('/').next().unwrap_or_default().to_owned();
            std::fs::write(crate::path::toy::root().join(name), &note.title).map_err(|_| "No.")?;
        }
        "discard_note" | "restore_note" => note.is_discarded = tool == "discard_note",
        _ => {}
    }
    Ok(json!({"done": true}))
}

fn hold(quirk: Quirk, held: &mut VecDeque<(Option<File>, Vec<u8>)>) {
    let program = || std::env::current_exe().expect("a path");
    let file = || File::open(program()).ok();
    match quirk {
        Quirk::KeepsFiles => held.push_back((file(), Vec::new())),
        Quirk::KeepsMemory => held.push_back((None, vec![1; 640 << 10])),
        Quirk::Fills if held.len() < 100 => held.push_back((file(), vec![1; 256 << 10])),
        Quirk::Collects if held.len() == 70 => held.clear(),
        Quirk::Collects => held.push_back((file(), vec![1; 256 << 10])),
        // It ends at once, and is never waited for.
        Quirk::KeepsChildren => {
            let mut child = Command::new(program());
            child.arg("--version").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
            drop(child.spawn());
        }
        _ => {}
    }
}

fn after_a_moment(held: MutexGuard<'static, Shelf>) -> MutexGuard<'static, Shelf> {
    drop(held);
    std::thread::sleep(A_MOMENT);
    shelf()
}

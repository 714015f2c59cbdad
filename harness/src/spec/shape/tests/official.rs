//! Holds the tables against the official schemas, in the folder that `MCP_SCHEMA_DIR` names.
//!
//! The deliberate differences, which are patched into the official side:
//! - `format: byte` is checked as base64, where the schemas only annotate. `format: uri` is not
//!   checked on either side.
//! - `JSONValue` takes null and fractions. The TypeScript source, which is the authority, has both;
//!   the JSON generated from it lost them.
//!
//! One example is wrong: the `resources/read` response has no cache hints, which the text and
//! `ReadResourceResult` require. Its envelope's schema lets it by as an `InputRequiredResult`.

use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine;
use fastrand::Rng;
use jsonschema::Validator;
use serde_json::{Value, json};

use crate::Revision;
use crate::spec::pointer::{escape_token, set};
use crate::spec::schema::Schema;
use crate::spec::shape::table::current;
use crate::spec::shape::{self, Mismatch, messages, requests};
use crate::values::generate::Generator;

const SAMPLES: usize = 12;
const MUTATIONS: usize = 30;

const RESULTS: &[(&str, &[&str])] = &[
    ("initialize", &["InitializeResult"]),
    ("server/discover", &["DiscoverResult"]),
    ("ping", &["EmptyResult"]),
    ("logging/setLevel", &["EmptyResult"]),
    ("tools/list", &["ListToolsResult"]),
    ("tools/call", &["CallToolResult", "CreateTaskResult"]),
    ("prompts/list", &["ListPromptsResult"]),
    ("prompts/get", &["GetPromptResult"]),
    ("resources/list", &["ListResourcesResult"]),
    ("resources/templates/list", &["ListResourceTemplatesResult"]),
    ("resources/read", &["ReadResourceResult"]),
    ("resources/subscribe", &["EmptyResult"]),
    ("resources/unsubscribe", &["EmptyResult"]),
    ("subscriptions/listen", &["SubscriptionsListenResult"]),
    ("completion/complete", &["CompleteResult"]),
    ("tasks/get", &["GetTaskResult"]),
    ("tasks/cancel", &["CancelTaskResult"]),
    ("tasks/result", &["GetTaskPayloadResult"]),
    ("tasks/list", &["ListTasksResult"]),
];

const ERRORS: [&str; 3] = [
    "URLElicitationRequiredError",
    "MissingRequiredClientCapabilityError",
    "UnsupportedProtocolVersionError",
];

type Judge = Box<dyn Fn(&Value) -> Vec<Mismatch>>;

/// One table, and the official schema of the same thing.
struct Comparison {
    name: String,
    schema: Value,
    judge: Judge,
}

struct Official {
    revision: Revision,
    section: &'static str,
    definitions: Value,
}

#[test]
#[ignore = "needs the official schemas"]
fn tables_agree_with_the_official_schemas() {
    let mut rng = Rng::with_seed(1);
    let mut generator = Generator::new(1);
    for revision in Revision::ALL {
        let official = Official::load(revision);
        let (mut accepted, mut refused) = (0, 0);
        for Comparison { name, schema, judge } in official.comparisons() {
            let document = official.document(schema);
            let validator = validator(&document);
            let schema = Schema::compile(&document, revision).unwrap();
            let mut compare = |value: &Value| {
                let (valid, mismatches) = (validator.is_valid(value), judge(value));
                assert_eq!(
                    mismatches.is_empty(),
                    valid,
                    "{revision} {name} {value} {mismatches:?}"
                );
                *(if valid { &mut accepted } else { &mut refused }) += 1;
            };
            let full = generator.full(&schema).unwrap();
            let varied = (0..SAMPLES).filter_map(|_| generator.varied(&schema));
            for sample in varied.chain([full.clone()]) {
                compare(&sample);
                let pointers = pointers(&sample, "");
                for _ in 0..MUTATIONS.min(3 * pointers.len()) {
                    let pointer = rng.choice(&pointers).unwrap();
                    compare(&changed(&sample, pointer, rng.choice(replacements()).unwrap()));
                }
            }
            for pointer in pointers(&full, "") {
                replacements().into_iter().for_each(|new| compare(&changed(&full, &pointer, new)));
            }
        }
        println!("{revision}: both accept {accepted}, both refuse {refused}");
        assert!(accepted > 1000 && refused > 1000);
    }
}

#[test]
#[ignore = "needs the official schemas"]
fn tables_accept_the_official_examples() {
    let official = Official::load(Revision::MODERN);
    let comparisons = official.comparisons();
    let mut judged = 0;
    for folder in fs::read_dir(folder(Revision::MODERN).join("examples")).unwrap() {
        let folder = folder.unwrap().path();
        let kind = folder.file_name().unwrap().to_str().unwrap();
        for file in fs::read_dir(&folder).unwrap() {
            let file = file.unwrap().path();
            let Some((name, value)) = as_sent(kind, read(&file)) else { continue };
            let comparison = comparisons.iter().find(|comparison| comparison.name == name);
            let comparison = comparison.unwrap_or_else(|| panic!("no table for {kind}"));
            let mut mismatches = (comparison.judge)(&value);
            if kind == "ReadResourceResultResponse" {
                mismatches.retain(|it| !["/ttlMs", "/cacheScope"].contains(&it.pointer.as_str()));
            }
            assert_eq!(mismatches, [], "{}", file.display());
            judged += 1;
        }
    }
    println!("{judged} examples");
    assert!(judged > 80);
}

/// The comparison that judges an example, and the example inside it. `None` if a client sends it.
fn as_sent(kind: &str, example: Value) -> Option<(String, Value)> {
    let complete = |mut result: Value| {
        result["resultType"] = json!("complete");
        result["ttlMs"] = json!(0);
        result["cacheScope"] = json!("public");
        result
    };
    let asking = |requests| {
        ("InputRequiredResult", json!({"resultType": "input_required", "inputRequests": requests}))
    };
    let embedded = |method, params| asking(json!({"a": {"method": method, "params": params}}));
    let sampling = |params| embedded("sampling/createMessage", params);
    let (name, value) = match kind {
        "InputRequests" => asking(example),
        "ElicitRequest" | "CreateMessageRequest" | "ListRootsRequest" => {
            asking(json!({"a": example}))
        }
        "ElicitRequestFormParams" | "ElicitRequestURLParams" => {
            embedded("elicitation/create", example)
        }
        "CreateMessageRequestParams" => sampling(example),
        "SamplingMessage" => sampling(json!({"maxTokens": 1, "messages": [example]})),
        "ModelPreferences" => {
            sampling(json!({"maxTokens": 1, "messages": [], "modelPreferences": example}))
        }
        "ToolUseContent" | "ToolResultContent" => {
            sampling(json!({"maxTokens": 1, "messages": [{"role": "user", "content": example}]}))
        }
        "Tool" => ("ListToolsResult", complete(json!({"tools": [example]}))),
        "Resource" => ("ListResourcesResult", complete(json!({"resources": [example]}))),
        "ServerCapabilities" => {
            ("DiscoverResult", complete(json!({"supportedVersions": [], "capabilities": example})))
        }
        "ClientCapabilities" => (
            "Error",
            json!({"code": -32021, "message": "", "data": {"requiredCapabilities": example}}),
        ),
        "ElicitResult" | "CreateMessageResult" | "ListRootsResult" | "InputResponses" | "Root" => {
            return None;
        }
        _ if kind.ends_with("Request") || kind.ends_with("RequestParams") => return None,
        _ if kind.ends_with("Schema") => {
            let form = json!({"type": "object", "properties": {"a": example}});
            embedded("elicitation/create", json!({"message": "", "requestedSchema": form}))
        }
        _ if kind.ends_with("Contents") => {
            ("ReadResourceResult", complete(json!({"contents": [example]})))
        }
        _ if kind.ends_with("Content") || matches!(kind, "EmbeddedResource" | "ResourceLink") => {
            ("CallToolResult", complete(json!({"content": [example]})))
        }
        _ if kind.ends_with("Error") => ("Error", example.get("error").unwrap_or(&example).clone()),
        _ if example["result"]["resultType"] == "input_required" => {
            ("InputRequiredResult", example["result"].clone())
        }
        _ => match (kind.strip_suffix("Response"), kind.strip_suffix("Params")) {
            (Some(result), _) => (result, example["result"].clone()),
            (_, Some(notification)) => (notification, json!({"params": example})),
            _ => (kind, example),
        },
    };
    Some((name.to_owned(), value))
}

impl Official {
    fn load(revision: Revision) -> Self {
        let mut root = read(&folder(revision).join("schema.json"));
        let section = if root.get("$defs").is_some() { "$defs" } else { "definitions" };
        let mut definitions = root[section].take();
        if let Some(json_value) = definitions.get_mut("JSONValue") {
            *json_value = json!({});
        }
        Self { revision, section, definitions }
    }

    fn comparisons(&self) -> Vec<Comparison> {
        let revision = self.revision;
        let mut comparisons = Vec::new();
        let mut add = |name: &str, schema, judge: Judge| {
            comparisons.push(Comparison { name: name.to_owned(), schema, judge });
        };
        for method in current(messages::RESULTS, revision).map(|entry| entry.name) {
            let (_, names) = RESULTS.iter().find(|(known, _)| *known == method).unwrap();
            let schemas: Vec<_> = names.iter().filter_map(|name| self.reference(name)).collect();
            let judge = move |value: &Value| shape::result(revision, method, value).unwrap();
            add(names[0], json!({"anyOf": schemas}), Box::new(judge));
        }
        let notification: fn(_, &_, Option<&_>) -> _ = shape::notification;
        for (union, table, judge) in [
            ("ServerNotification", messages::NOTIFICATIONS, notification),
            ("ServerRequest", requests::REQUESTS, shape::server_request),
        ] {
            let calls = self.definitions[union]["anyOf"].as_array().cloned().unwrap_or_default();
            assert_eq!(calls.len(), current(table, revision).count(), "{revision} {union}");
            for call in &calls {
                let name = call["$ref"].as_str().unwrap().rsplit('/').next().unwrap();
                let (method, schema) = self.params_of(name);
                let judge =
                    move |value: &Value| judge(revision, &method, value.get("params")).unwrap();
                add(name, schema, Box::new(judge));
            }
        }
        if let Some(schema) = self.reference("InputRequiredResult") {
            add("InputRequiredResult", schema, Box::new(shape::input_required));
        }
        add("Error", self.errors(), Box::new(move |it| shape::error(revision, it)));
        comparisons
    }

    /// The method of a request or a notification, and its schema without the envelope.
    fn params_of(&self, name: &str) -> (String, Value) {
        let Value::Object(call) = &self.definitions[name] else { panic!("no {name}") };
        let required = call["required"].as_array().unwrap().iter().filter(|it| *it == "params");
        let schema = json!({"type": "object", "required": required.collect::<Vec<_>>(),
            "properties": {"params": call["properties"]["params"]}});
        (call["properties"]["method"]["const"].as_str().unwrap().to_owned(), schema)
    }

    /// Any error, which has the data of its code if the revision defines some.
    fn errors(&self) -> Value {
        let error_of =
            |name| self.definitions.get(name).map(|it| it["properties"]["error"].clone());
        let mut kinds: Vec<_> = ERRORS.into_iter().filter_map(error_of).collect();
        let code_of = |kind: &Value| kind["allOf"][1]["properties"]["code"]["const"].clone();
        let codes: Vec<_> = kinds.iter().map(code_of).collect();
        let plain = error_of("JSONRPCError").or_else(|| self.reference("Error"));
        kinds.push(json!({"allOf": [plain], "properties": {"code": {"not": {"enum": codes}}}}));
        json!({"anyOf": kinds})
    }

    fn reference(&self, name: &str) -> Option<Value> {
        self.definitions.get(name).map(|_| json!({"$ref": format!("#/{}/{name}", self.section)}))
    }

    /// The schema with the definitions that it reaches, which compiles faster than with all.
    fn document(&self, mut schema: Value) -> Value {
        let mut pending = vec![schema.to_string()];
        while let Some(text) = pending.pop() {
            for rest in text.split(&format!("\"#/{}/", self.section)).skip(1) {
                let name = rest.split('"').next().unwrap();
                if schema[self.section][name].is_null() {
                    schema[self.section][name] = self.definitions[name].clone();
                    pending.push(self.definitions[name].to_string());
                }
            }
        }
        schema
    }
}

fn validator(document: &Value) -> Validator {
    let is_base64 = |text: &str| {
        let digits = text.replace(['\r', '\n'], "");
        let padded = format!("{digits}{}", "=".repeat(digits.len().wrapping_neg() % 4));
        // Stray bits in the last digit are harmless, so only the length and alphabet are judged.
        let canonical = padded.replace(|it: char| it.is_ascii_alphanumeric(), "A");
        base64::engine::general_purpose::STANDARD.decode(canonical).is_ok()
    };
    let options =
        jsonschema::options().should_validate_formats(true).with_format("byte", is_base64);
    options
        .with_format("uri", |_| true)
        .with_format("uri-template", |_| true)
        .build(document)
        .unwrap()
}

/// What a member is replaced with; `None` removes it.
fn replacements() -> Vec<Option<Value>> {
    let values = json!([null, true, -1, 0.5, 2.0, "", "¿?", "text", [], [7], ["a"], {}, {"a": 7}]);
    let many = Value::from(vec!["a"; 101]);
    values.as_array().unwrap().iter().cloned().chain([many]).map(Some).chain([None]).collect()
}

fn pointers(value: &Value, at: &str) -> Vec<String> {
    let members =
        value.as_object().into_iter().flatten().map(|(name, it)| (escape_token(name), it));
    let items = value.as_array().into_iter().flatten().take(3).enumerate();
    let children = members.chain(items.map(|(index, item)| (index.to_string(), item)));
    let below = |(token, child)| {
        let pointer = format!("{at}/{token}");
        pointers(child, &pointer).into_iter().chain([pointer])
    };
    children.flat_map(below).collect()
}

fn changed(value: &Value, pointer: &str, new: Option<Value>) -> Value {
    let mut value = value.clone();
    set(&mut value, pointer, new).unwrap();
    value
}

fn folder(revision: Revision) -> PathBuf {
    let named = std::env::var_os("MCP_SCHEMA_DIR")
        .expect("MCP_SCHEMA_DIR names the specification's `schema` folder");
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(named).join(revision.as_str())
}

fn read(path: &Path) -> Value {
    let text = fs::read_to_string(path).unwrap_or_else(|why| panic!("{}: {why}", path.display()));
    serde_json::from_str(&text).unwrap()
}

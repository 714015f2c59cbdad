//! Statements and programs. They are always our own, and touch only what we made.

use super::place::Place;
use super::usage::{Candidate, Source};
use super::words::Words;
use crate::values::samples::table::{DEFINITION, NAME};

pub(super) const SQL: &str =
    "sql sqlite postgres postgre postgresql mysql mariadb duckdb clickhouse";
const GRAPH: &str = "cypher opencypher neo_4 graphql graph_ql sparql gremlin";
const STATEMENTS: &str = "query sql statement stmt ddl cypher";
const CODE: &str = "code script snippet program source_code";
const COMMANDS: &str = "command cmd shell command_line";
const WRITING: &str = "write insert update delete modify mutate mutation dml";

/// Whether what stands here is run.
pub(super) fn is_program(place: &Place) -> bool {
    language(place).is_some()
}

#[derive(Clone, Copy)]
enum Language {
    Sql,
    Graph,
    Code,
    Shell,
}

fn language(place: &Place) -> Option<Language> {
    let tool = place.tool;
    let of = |words: &Words| match (words.find(SQL), words.find(GRAPH)) {
        (Some(sql), graph) if graph.is_none_or(|it| sql < it) => Some(Language::Sql),
        (_, graph) => graph.map(|_| Language::Graph),
    };
    if place.name.ends_in(STATEMENTS) {
        let told = [&place.name, &place.about, &tool.name].into_iter().find_map(of);
        // A search takes plain words, whatever it is stored in.
        let searches = tool.name.has("search find explore lookup");
        return told.or_else(|| of(&tool.about).or_else(|| of(&tool.server)).filter(|_| !searches));
    }
    let runs = tool.speaks_of("run execute exec eval evaluate python javascript");
    let is_code = runs && place.name.ends_in(CODE);
    is_code.then_some(Language::Code).or(place.name.ends_in(COMMANDS).then_some(Language::Shell))
}

pub(super) fn statements(place: &Place) -> Vec<Candidate> {
    let is_confined = place.tool.usage.is_confined;
    match language(place) {
        Some(Language::Sql) => Source::Known.of(sql(place)),
        Some(Language::Graph) => Source::Known.of(graph(place)),
        Some(Language::Code) if is_confined => {
            Source::Known.of(["1 + 1", "print(1)", "echo meadow"])
        }
        Some(Language::Shell) if is_confined => Source::Known.of(["echo meadow", "pwd"]),
        _ => Vec::new(),
    }
}

fn sql(place: &Place) -> Vec<String> {
    let create = vec![format!("CREATE TABLE IF NOT EXISTS {NAME} {DEFINITION}")];
    let read = vec![format!("SELECT * FROM {NAME}"), "SELECT 1".to_owned()];
    let write = vec![
        format!("INSERT INTO {NAME} (id, name, amount) VALUES (7, 'meadow', 1.5)"),
        format!("UPDATE {NAME} SET amount = 2.5 WHERE id = 7"),
        format!("DELETE FROM {NAME} WHERE id = 7"),
    ];
    let tool = place.tool;
    let told = [&tool.name, &place.about, &tool.about].into_iter().find_map(|words| {
        let kinds = ["select read readonly explain", "create ddl", WRITING];
        match kinds.map(|cues| words.has(cues)) {
            [false, false, false] => None,
            [true, false, false] => Some(read.clone()),
            [true, ..] => Some([&create[..], &write, &read].concat()),
            [_, true, false] => Some(create.clone()),
            // The table may be missing, and this tool the only one that can make it.
            _ => Some([&write[..1], &create, &write[1..]].concat()),
        }
    });
    told.unwrap_or_else(|| match tool.name.has("execute exec run") {
        true => [read, create, write].concat(),
        false => read,
    })
}

fn graph(place: &Place) -> Vec<&'static str> {
    let speaks_of = |cues| place.about.has(cues) || place.tool.speaks_of(cues);
    if speaks_of("graphql graph_ql") {
        vec!["{ __typename }"]
    } else if speaks_of("sparql") {
        vec!["SELECT * WHERE { ?s ?p ?o } LIMIT 1"]
    } else if speaks_of("gremlin") {
        vec!["g.V().limit(1)"]
    } else if place.tool.name.has(WRITING) {
        vec!["CREATE (n:AssaySample {name: 'meadow'}) RETURN n"]
    } else {
        vec!["MATCH (n) RETURN n LIMIT 1", "RETURN 1"]
    }
}

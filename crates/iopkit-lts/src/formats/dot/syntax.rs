//! A DOT file as its nodes and edges. Subgraphs are flattened, and styles that mean nothing are dropped.

use hashbrown::HashMap;

use super::tokens::{Token, Tokens};
use crate::StateId;
use crate::formats::ReadError;
use crate::formats::raw::Names;

/// A name, or an attribute's value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Id {
    pub text: String,
    pub is_html: bool,
}

pub(super) struct DotEdge {
    pub source: StateId,
    pub target: StateId,
    /// An index into the graph's labels.
    pub label: usize,
    pub line: u32,
}

#[derive(Default)]
pub(super) struct DotGraph {
    pub names: Names,
    pub edges: Vec<DotEdge>,
    pub labels: Vec<Id>,
    label_ids: HashMap<Id, usize>,
    /// The nodes with `color=red`, each with its line.
    pub red: Vec<(StateId, u32)>,
    /// The nodes drawn as a point or not at all.
    pub invisible: Vec<StateId>,
}

type Read<T> = Result<T, ReadError>;

pub(super) fn parse(file: &str, text: &str) -> Read<DotGraph> {
    let tokens = &mut Tokens::new(file, text)?;
    tokens.eat("strict")?;
    if !tokens.eat("digraph")? {
        return Err(tokens.expected("`digraph`"));
    }
    open_body(tokens)?;
    let mut graph = DotGraph::default();
    let mut depth = 1;
    while depth > 0 {
        if tokens.eat("}")? {
            depth -= 1;
        } else if tokens.eat("subgraph")? || tokens.current == Token::Sign("{") {
            open_body(tokens)?;
            depth += 1;
        } else if tokens.eat("graph")? || tokens.eat("node")? || tokens.eat("edge")? {
            attributes(tokens)?;
        } else if !(tokens.eat(";")? || tokens.eat(",")?) {
            statement(tokens, &mut graph)?;
        }
    }
    if tokens.current == Token::End { Ok(graph) } else { Err(tokens.expected("one graph in the file")) }
}

/// Passes a graph's name, if it has one, and its opening brace.
fn open_body(tokens: &mut Tokens) -> Read<()> {
    if tokens.current != Token::Sign("{") {
        id(tokens, "`{`")?;
    }
    if tokens.eat("{")? { Ok(()) } else { Err(tokens.expected("`{`")) }
}

fn statement(tokens: &mut Tokens, graph: &mut DotGraph) -> Read<()> {
    let line = tokens.line;
    let mut name = id(tokens, "a node, an edge or `}`")?;
    if tokens.eat("=")? {
        return id(tokens, "a value").map(drop);
    }
    let mut nodes = Vec::new();
    loop {
        nodes.push(graph.names.id(&name.text));
        while tokens.eat(":")? {
            id(tokens, "a port")?;
        }
        if !tokens.eat("->")? {
            break;
        }
        name = id(tokens, "one node after `->`")?;
    }
    let mut label = Id::default();
    for (key, value) in attributes(tokens)? {
        match (key.as_str(), value.text.to_ascii_lowercase().as_str(), &nodes[..]) {
            ("label" | "xlabel", ..) => label = value,
            ("color", "red", &[node]) => graph.red.push((node, line)),
            ("shape", "none" | "point" | "plaintext", &[node]) | ("style", "invis", &[node]) => {
                graph.invisible.push(node)
            }
            // An invisible edge only steers the layout.
            ("style", "invis", _) => return Ok(()),
            _ => {}
        }
    }
    if nodes.len() > 1 {
        let label = *graph.label_ids.entry(label).or_insert_with_key(|label| {
            graph.labels.push(label.clone());
            graph.labels.len() - 1
        });
        graph.edges.extend(nodes.windows(2).map(|ends| DotEdge {
            source: ends[0],
            target: ends[1],
            label,
            line,
        }));
    }
    Ok(())
}

fn attributes(tokens: &mut Tokens) -> Read<Vec<(String, Id)>> {
    let mut attributes = Vec::new();
    while tokens.eat("[")? {
        while !tokens.eat("]")? {
            let key = id(tokens, "an attribute or `]`")?.text.to_ascii_lowercase();
            if !tokens.eat("=")? {
                return Err(tokens.expected("`=`"));
            }
            attributes.push((key, id(tokens, "a value")?));
            while tokens.eat(",")? || tokens.eat(";")? {}
        }
    }
    Ok(attributes)
}

fn id(tokens: &mut Tokens, what: &str) -> Read<Id> {
    let mut id = Id::default();
    loop {
        match tokens.current {
            Token::Word(text) => id.text.push_str(text),
            Token::Quoted(text) => unescape(text, &mut id.text),
            Token::Html(text) => id = Id { text: text.to_owned(), is_html: true },
            Token::Sign(_) | Token::End => return Err(tokens.expected(what)),
        }
        tokens.advance()?;
        if !tokens.eat("+")? {
            return Ok(id);
        }
    }
}

/// Each of DOT's line breaks becomes a line feed.
fn unescape(quoted: &str, text: &mut String) {
    let mut chars = quoted.chars().filter(|&c| c != '\r');
    while let Some(c) = chars.next() {
        match (c == '\\').then(|| chars.next()).flatten() {
            None => text.push(c),
            Some('\n') => {}
            Some('n' | 'l' | 'r') => text.push('\n'),
            Some(escaped @ ('"' | '\\')) => text.push(escaped),
            Some(other) => text.extend([c, other]),
        }
    }
}

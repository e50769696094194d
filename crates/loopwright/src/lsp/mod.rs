//! `loopwright lsp`: a language server for MLIR, on the standard streams.
//!
//! Errors and answers come from the parser alone, and so at once. The optimiser's remarks follow from another thread.

mod document;
mod remarks;
mod text;

use std::collections::{HashMap, VecDeque};
use std::sync::mpsc;
use std::thread;

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use crate::cli::Compilation;
use crate::failure::{BAD_INPUT, Failure, error};
use document::Document;
use remarks::Job;

enum Event {
    Client(Message),
    ClientLeft,
    /// The diagnostics that the optimiser has for a text.
    Remarks(Job, Vec<Value>),
}

struct Server {
    connection: Connection,
    documents: HashMap<String, Document>,
    jobs: mpsc::Sender<Job>,
    is_shut_down: bool,
}

pub fn serve(compilation: Compilation) -> Result<(), Failure> {
    let (connection, streams) = Connection::stdio();
    let capabilities = json!({
        "textDocumentSync": { "openClose": true, "change": 1 },
        "definitionProvider": true,
        "referencesProvider": true,
        "hoverProvider": true,
        "documentSymbolProvider": true,
    });
    connection.initialize(capabilities).map_err(|cause| {
        error(format!("the editor did not begin a session: {cause}")).with_help("only an editor should start `lsp`")
    })?;
    let (events, received) = mpsc::channel();
    let (from_client, for_client) = (connection.receiver.clone(), events.clone());
    thread::spawn(move || {
        from_client
            .iter()
            .map(Event::Client)
            .chain([Event::ClientLeft])
            .try_for_each(|event| for_client.send(event).ok())
    });
    let jobs = remarks::start(compilation, move |job, remarks| _ = events.send(Event::Remarks(job, remarks)));
    let mut server = Server { connection, documents: HashMap::new(), jobs, is_shut_down: false };
    let mut waiting = VecDeque::new();
    while let Some(event) = waiting.pop_front().or_else(|| received.recv().ok()) {
        waiting.extend(received.try_iter());
        match event {
            // Each change has the whole text, so one that was typed over need not be read.
            _ if changed_file(&event).is_some_and(|uri| waiting.front().and_then(changed_file) == Some(uri)) => {}
            Event::Client(Message::Request(request)) => server.answer(request),
            Event::Client(Message::Notification(news)) => _ = server.take_note(&news),
            Event::Client(Message::Response(_)) => {}
            Event::Remarks(job, remarks) => server.add_remarks(&job, remarks),
            Event::ClientLeft => break,
        }
    }
    let is_shut_down = server.is_shut_down;
    drop(server);
    streams.join().map_err(|cause| error(format!("the connection to the editor failed: {cause}")))?;
    if is_shut_down { Ok(()) } else { Err(Failure::Exit(BAD_INPUT)) }
}

fn changed_file(event: &Event) -> Option<&Value> {
    let Event::Client(Message::Notification(Notification { method, params })) = event else { return None };
    (method == "textDocument/didChange").then(|| &params["textDocument"]["uri"])
}

impl Server {
    fn send(&self, message: impl Into<Message>) {
        // If the editor is gone, its stream ends too.
        _ = self.connection.sender.send(message.into());
    }

    fn answer(&mut self, Request { id, method, params }: Request) {
        let document = params["textDocument"]["uri"].as_str().and_then(|uri| self.documents.get(uri));
        let (position, with_definition) = (&params["position"], params["context"]["includeDeclaration"] == true);
        let result = match method.as_str() {
            "shutdown" => {
                self.is_shut_down = true;
                None
            }
            "textDocument/definition" => document.and_then(|open| open.definition(position)),
            "textDocument/references" => document.and_then(|open| open.references(position, with_definition)),
            "textDocument/hover" => document.and_then(|open| open.hover(position)),
            "textDocument/documentSymbol" => document.and_then(Document::outline),
            _ => return self.send(Response::new_err(id, ErrorCode::MethodNotFound as i32, method)),
        };
        self.send(Response::new_ok(id, result));
    }

    fn take_note(&mut self, Notification { method, params }: &Notification) -> Option<()> {
        let uri = params["textDocument"]["uri"].as_str()?;
        let text = match method.as_str() {
            "textDocument/didOpen" => params["textDocument"]["text"].as_str()?,
            "textDocument/didChange" => params["contentChanges"].as_array()?.last()?["text"].as_str()?,
            "textDocument/didClose" => {
                self.publish(uri, Vec::new());
                return self.documents.remove(uri).map(drop);
            }
            _ => return None,
        };
        let document = Document::read(uri, text, self.documents.remove(uri));
        self.publish(uri, document.error.iter().map(|error| document.text.diagnostic(error)).collect());
        if document.error.is_none() {
            _ = self.jobs.send(Job { uri: uri.into(), text: document.text.source.text.clone() });
        }
        self.documents.insert(uri.into(), document).map(drop)
    }

    fn add_remarks(&self, job: &Job, remarks: Vec<Value>) {
        if self.documents.get(&job.uri).is_some_and(|open| open.text.source.text == job.text) {
            self.publish(&job.uri, remarks);
        }
    }

    fn publish(&self, uri: &str, diagnostics: Vec<Value>) {
        let params = json!({ "uri": uri, "diagnostics": diagnostics });
        self.send(Notification::new("textDocument/publishDiagnostics".into(), params));
    }
}

//! One page on loopback.
//!
//! Any other program or web site on this machine can reach the port, so each request must carry the
//! token, and name loopback as its host in case a site has pointed its own name here. A decision must also
//! be a POST from the page's own origin. The page builds
//! its elements one by one, and its policy forbids turning a string into markup or loading anything.

mod api;
mod board;
mod browser;
mod decide;
mod markdown;
mod query;
mod report;
mod task;
mod ticket;

use std::{net::Ipv4Addr, sync::Mutex, thread};

use anyhow::Result;
use serde_json::json;
use tiny_http::{Header, Method, Request, Response, Server};

use self::{browser::Browser, query::QueryString, ticket::Ticket};
use crate::{error::Problem, hash::Digest, process::is_own_connection, store::Store, threads::Locked};

/// A slow answer, such as the graph of a large project, should not hold up the live ones.
const WORKERS: usize = 4;

/// The status of an answer whose body is the address to go to.
const SEE_OTHER: u16 = 303;

const PAGE: &str = include_str!("page/index.html");
const STYLE: &str = include_str!("page/style.css");
const SCRIPT: &str = concat!(
    include_str!("page/dom.js"),
    include_str!("page/format.js"),
    include_str!("page/address.js"),
    include_str!("page/server.js"),
    include_str!("page/listing.js"),
    include_str!("page/layout.js"),
    include_str!("page/arrange.js"),
    include_str!("page/graph.js"),
    include_str!("page/flowchart.js"),
    include_str!("page/diagram.js"),
    include_str!("page/plans.js"),
    include_str!("page/report.js"),
    include_str!("page/spend.js"),
    include_str!("page/attempt.js"),
    include_str!("page/task.js"),
    include_str!("page/decide.js"),
    include_str!("page/review.js"),
    include_str!("page/live.js"),
    include_str!("page/main.js"),
);

#[derive(Clone, Copy, PartialEq)]
pub enum PageMode {
    ReadOnly,
    /// It also takes approvals, answers and rejections.
    Deciding,
}

pub struct WebServer {
    mode: PageMode,
    store: Store,
    server: Server,
    token: String,
    ticket: Mutex<Option<Ticket>>,
}

struct Answer {
    status: u16,
    kind: &'static str,
    body: String,
}

impl Answer {
    /// The JSON, or else the error as the page shows it.
    fn json(result: Result<String>) -> Self {
        let (status, body) = match result.map_err(|error| Problem::of(&error)) {
            Ok(json) => (200, json),
            Err(Problem { message, hints, .. }) => {
                (422, json!({ "error": message, "hints": hints }).to_string())
            }
        };
        Self { status, kind: "application/json", body }
    }

    fn refusal(status: u16, why: &str) -> Self {
        Self { status, kind: "text/plain; charset=utf-8", body: format!("{why}\n") }
    }
}

impl WebServer {
    /// Port 0 is any free one.
    pub fn bind(store: Store, port: u16, mode: PageMode) -> Result<Self> {
        let server = Server::http((Ipv4Addr::LOCALHOST, port)).map_err(|why| {
            Problem::new(format!("cannot listen on port {port}: {why}"))
                .hint("without --port, a free one is used")
        })?;
        Ok(Self { mode, store, server, token: secret()?, ticket: Mutex::default() })
    }

    pub fn url(&self) -> String {
        format!("http://{}/?token={}", self.server.server_addr(), self.token)
    }

    /// Show the page at `place`, a fragment of its address. Returns whether there is a browser to do so.
    pub fn open_in_browser(&self, place: &str) -> Result<bool> {
        let Some(browser) = Browser::find()? else { return Ok(false) };
        let ticket = secret()?;
        *self.ticket.locked() = Some(Ticket::new(&ticket));
        // A browser keeps the fragment when it is redirected.
        browser.open(&format!("http://{}/?ticket={ticket}{place}", self.server.server_addr())).map(|()| true)
    }

    /// Whether the request may have the token for this ticket, which is then used up.
    fn redeem(&self, request: &Request, shown: &str) -> bool {
        let ends = request.remote_addr().copied().zip(self.server.server_addr().to_ip());
        let is_ours = || ends.is_some_and(|(client, server)| is_own_connection(client, server));
        *request.method() == Method::Get
            && self.ticket.locked().take_if(|ticket| ticket.accepts(shown) && is_ours()).is_some()
    }

    /// Answer requests until the process is ended.
    pub fn serve(&self) {
        thread::scope(|scope| {
            for _ in 0..WORKERS {
                // A browser that has gone away needs no answer.
                scope.spawn(|| {
                    self.server.incoming_requests().for_each(|request| drop(self.respond(request)))
                });
            }
        });
    }

    fn respond(&self, mut request: Request) -> Result<()> {
        let nonce = secret()?;
        let Answer { status, kind, body } = self.answer(&mut request, &nonce);
        let policy = format!(
            "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; connect-src 'self'; \
             img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
             require-trusted-types-for 'script'"
        );
        let headers = [
            ("Content-Type", kind),
            ("Content-Security-Policy", &policy),
            ("Cache-Control", "no-store"),
            ("Referrer-Policy", "no-referrer"),
            ("X-Content-Type-Options", "nosniff"),
            ("Allow", if self.mode == PageMode::Deciding { "GET, HEAD, POST" } else { "GET, HEAD" }),
        ];
        let location = (status == SEE_OTHER).then(|| body.clone());
        let headers = headers.into_iter().chain(location.as_deref().map(|to| ("Location", to)));
        let headers = headers.filter_map(|(name, value)| Header::from_bytes(name, value).ok());
        let response = Response::from_data(body).with_status_code(status).with_chunked_threshold(usize::MAX);
        Ok(request.respond(headers.fold(response, Response::with_header))?)
    }

    fn answer(&self, request: &mut Request, nonce: &str) -> Answer {
        let url = request.url().to_owned();
        let (path, query) =
            url.split_once('?').map_or((&*url, QueryString("")), |(path, rest)| (path, QueryString(rest)));
        let Some(host) = only_header(request, "Host").filter(|host| is_loopback(host)) else {
            return Answer::refusal(403, "This page is served only as 127.0.0.1 or localhost.");
        };
        if self.redeem(request, &query.get("ticket")) {
            return Answer { status: SEE_OTHER, kind: "text/plain", body: format!("/?token={}", self.token) };
        }
        // Digests are compared so that the time taken does not reveal how much of the token was right.
        if Digest::of(query.get("token")) != Digest::of(&self.token) {
            return Answer::refusal(403, "Open the whole address that was printed, with its token.");
        }
        let is_own = only_header(request, "Origin").is_some_and(|origin| origin == format!("http://{host}"));
        match (request.method(), path) {
            (Method::Post, "/api/decide") if self.mode == PageMode::Deciding => match is_own {
                true => Answer::json(
                    decide::decide(&self.store, request.as_reader()).map(|said| json!(said).to_string()),
                ),
                false => Answer::refusal(403, "Only the page itself may decide."),
            },
            (Method::Get | Method::Head, "/") => {
                Answer { status: 200, kind: "text/html; charset=utf-8", body: self.page(nonce) }
            }
            (Method::Get | Method::Head, path) if path != "/api/decide" => {
                let found = path
                    .strip_prefix("/api/")
                    .and_then(|route| api::answer(&self.store, route, &query).transpose());
                found.map_or_else(|| Answer::refusal(404, "There is no such page."), Answer::json)
            }
            _ => {
                Answer::refusal(405, "Only a POST to the page of `git ralph review --web` changes anything.")
            }
        }
    }

    fn page(&self, nonce: &str) -> String {
        let page = PAGE
            .replace("{nonce}", nonce)
            .replace("{deciding}", &(self.mode == PageMode::Deciding).to_string());
        page.replace("{style}", STYLE).replace("{script}", SCRIPT)
    }
}

/// `None` also if it is given twice.
fn only_header<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    let mut all = request.headers().iter().filter(|header| header.field.equiv(name));
    all.next().filter(|_| all.next().is_none()).map(|header| header.value.as_str())
}

/// Any port is accepted, so that the page can be reached through a forwarded one.
fn is_loopback(host: &str) -> bool {
    let name =
        host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|loopback| name.eq_ignore_ascii_case(loopback))
}

fn secret() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)?;
    Ok(hex::encode(bytes))
}

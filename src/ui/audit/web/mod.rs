//! One read-only page on loopback.
//!
//! Any other program or web site on this machine can reach the port, so each request must carry the
//! token, and name loopback as its host in case a site has pointed its own name here. The page builds
//! its elements one by one, and its policy forbids turning a string into markup or loading anything.

mod api;
mod markdown;

use std::{net::Ipv4Addr, thread};

use anyhow::Result;
use tiny_http::{Header, Method, Request, Response, Server};

use crate::{error::Problem, hash::Digest, store::Store};

/// A slow answer, such as the graph of a large project, should not hold up the live ones.
const WORKERS: usize = 4;

const PAGE: &str = include_str!("page/index.html");
const STYLE: &str = include_str!("page/style.css");
const SCRIPT: &str = concat!(
    include_str!("page/dom.js"),
    include_str!("page/layout.js"),
    include_str!("page/graph.js"),
    include_str!("page/flowchart.js"),
    include_str!("page/diagram.js"),
    include_str!("page/plans.js"),
    include_str!("page/spend.js"),
    include_str!("page/task.js"),
    include_str!("page/live.js"),
    include_str!("page/main.js"),
);

pub struct WebServer {
    store: Store,
    server: Server,
    token: String,
}

struct Answer {
    status: u16,
    kind: &'static str,
    body: String,
}

impl Answer {
    fn json(status: u16, body: String) -> Self {
        Self { status, kind: "application/json", body }
    }

    fn refusal(status: u16, why: &str) -> Self {
        Self { status, kind: "text/plain; charset=utf-8", body: format!("{why}\n") }
    }
}

impl WebServer {
    /// Port 0 is any free one.
    pub fn bind(store: Store, port: u16) -> Result<Self> {
        let server = Server::http((Ipv4Addr::LOCALHOST, port)).map_err(|why| {
            Problem::new(format!("cannot listen on port {port}: {why}"))
                .hint("without --port, a free one is used")
        })?;
        Ok(Self { store, server, token: secret()? })
    }

    pub fn url(&self) -> String {
        format!("http://{}/?token={}", self.server.server_addr(), self.token)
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

    fn respond(&self, request: Request) -> Result<()> {
        let nonce = secret()?;
        let Answer { status, kind, body } = self.answer(&request, &nonce);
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
            ("Allow", "GET, HEAD"),
        ];
        let headers = headers.into_iter().filter_map(|(name, value)| Header::from_bytes(name, value).ok());
        let response = Response::from_data(body).with_status_code(status).with_chunked_threshold(usize::MAX);
        Ok(request.respond(headers.fold(response, Response::with_header))?)
    }

    fn answer(&self, request: &Request, nonce: &str) -> Answer {
        let (path, query) = request.url().split_once('?').unwrap_or((request.url(), ""));
        let token = query.split('&').find_map(|pair| pair.strip_prefix("token=")).unwrap_or_default();
        let hosts: Vec<_> = request.headers().iter().filter(|header| header.field.equiv("Host")).collect();
        if !matches!(hosts.as_slice(), [host] if is_loopback(host.value.as_str())) {
            return Answer::refusal(403, "This page is served only as 127.0.0.1 or localhost.");
        }
        // Digests are compared so that the time taken does not reveal how much of the token was right.
        if Digest::of(token) != Digest::of(&self.token) {
            return Answer::refusal(
                403,
                "Open the whole address that `git ralph web` printed, with its token.",
            );
        }
        if !matches!(request.method(), Method::Get | Method::Head) {
            return Answer::refusal(405, "This page is read-only.");
        }
        if path == "/" {
            let body = PAGE.replace("{nonce}", nonce).replace("{style}", STYLE).replace("{script}", SCRIPT);
            return Answer { status: 200, kind: "text/html; charset=utf-8", body };
        }
        match path.strip_prefix("/api/").map_or(Ok(None), |route| api::answer(&self.store, route)) {
            Ok(Some(json)) => Answer::json(200, json),
            Ok(None) => Answer::refusal(404, "There is no such page."),
            Err(error) => {
                let Problem { message, hints, .. } = Problem::of(&error);
                Answer::json(422, serde_json::json!({ "error": message, "hints": hints }).to_string())
            }
        }
    }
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

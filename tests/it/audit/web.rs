//! The server. The page itself is tested in a browser, in the second suite.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use serde_json::Value;

use super::{fields, night, project};
use crate::support::{Project, eventually, runs::Running};

struct Web {
    _server: Running,
    address: String,
    token: String,
}

impl Web {
    fn start(project: &Project) -> Self {
        let server = project.spawn(&["web", "-q"]);
        eventually("the address is printed", || server.stdout().ends_with('\n'));
        let url = server.stdout();
        let (address, token) = url.trim().strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Self { address: address.into(), token: token.into(), _server: server }
    }

    /// The status, and the whole response.
    fn send(&self, line: &str, host: &str) -> (u16, String) {
        let (mut stream, mut response) = (TcpStream::connect(&self.address).unwrap(), String::new());
        stream.set_read_timeout(Some(crate::support::wait::DEADLINE)).unwrap();
        write!(stream, "{line} HTTP/1.1\r\n{host}Connection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response)
    }

    fn get(&self, path: &str) -> (u16, String) {
        self.send(&format!("GET {path}?token={}", self.token), &format!("Host: {}\r\n", self.address))
    }

    fn json(&self, route: &str) -> Value {
        serde_json::from_str(self.get(&format!("/api/{route}")).1.split_once("\r\n\r\n").unwrap().1).unwrap()
    }
}

#[test]
fn only_the_printed_address_is_answered_and_only_for_reading() {
    let project = project();
    project.add(&["A private title"]);
    let (web, state) = (Web::start(&project), project.git(&["for-each-ref"]));
    assert!(web.address.starts_with("127.0.0.1:"));
    assert_ne!(web.token, Web::start(&project).token);

    let (own, token) = (format!("Host: {}\r\n", web.address), &web.token);
    let board = format!("GET /api/board?token={token}");
    for (line, host, status) in [
        (board.as_str(), own.as_str(), 200),
        (&board, "Host: localhost:9000\r\n", 200),
        (&board, "Host: other.example\r\n", 403),
        (&board, "Host: localhost.other.example:80\r\n", 403),
        (&board, "", 403),
        (&board[..board.len() - 1], &own, 403),
        ("GET /api/board", &own, 403),
        ("GET /?token=", &own, 403),
        (&board.replace("GET", "POST"), &own, 405),
        (&board.replace("GET", "DELETE"), &own, 405),
        (&board.replace("api/board", "../shared.txt"), &own, 404),
        (&board.replace("board", "task/zzzzzzzz"), &own, 422),
    ] {
        let (found, response) = web.send(line, host);
        assert_eq!((found, response.contains("A private title")), (status, status == 200), "{line} {host}");
    }
    let (_, page) = web.get("/");
    assert!(page.contains("default-src 'none'") && page.contains("Referrer-Policy: no-referrer"), "{page}");
    assert_eq!(project.git(&["for-each-ref"]), state);

    let port = web.address.rsplit(':').next().unwrap();
    project.ralph(&["web", "--port", port]).exits(1).stderr_says("cannot listen on port");
}

#[test]
fn it_serves_the_graph_attempts_events_and_spend() {
    let (project, hard, easy) = night();
    let web = Web::start(&project);
    let before = web.json("live");
    assert_eq!(before["events"].as_array().unwrap().last().unwrap()["event"], "run_end");
    let next = project.add(&["Next"]);
    let last = project.add(&["Last", "--after", &next]);
    assert_ne!(web.json("live")["tip"], before["tip"]);

    let states = [
        format!("{hard} proven"),
        format!("{easy} proven"),
        format!("{next} ready"),
        format!("{last} blocked"),
    ];
    assert_eq!(fields(&web.json("board")["tasks"], &["id", "state"]), states);
    let attempt = web.json(&format!("attempt/{hard}@1"));
    assert!(attempt["diff"].as_str().unwrap().contains("b/broken"));
    assert_eq!(attempt["transcript"], "said in attempt 1\n");
    assert_eq!(
        fields(&web.json("spend")["attempts"], &["usd", "landed"]),
        ["0.25 false", "0.25 true", "0.25 true"]
    );
}

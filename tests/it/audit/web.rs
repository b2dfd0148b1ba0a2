//! The server. The page itself is tested in a browser, in the second suite.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use serde_json::{Value, json};

use super::{fields, night, project};
use crate::support::{
    Project, eventually,
    runs::{HONEST, Running, until},
};

struct Web {
    _server: Option<Running>,
    address: String,
    token: String,
}

impl Web {
    fn start(project: &Project) -> Self {
        Self::of(project, &["web", "-q"])
    }

    fn of(project: &Project, command: &[&str]) -> Self {
        let server = project.spawn(command);
        eventually("the address is printed", || server.stdout().ends_with('\n'));
        Self::at(&server.stdout(), Some(server))
    }

    fn at(url: &str, server: Option<Running>) -> Self {
        let (address, token) = url.trim().strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Self { address: address.into(), token: token[..32].into(), _server: server }
    }

    /// The status, and the whole response.
    fn send(&self, line: &str, headers: &str) -> (u16, String) {
        self.send_with(line, headers, "")
    }

    fn send_with(&self, line: &str, headers: &str, body: &str) -> (u16, String) {
        let (mut stream, mut response) = (TcpStream::connect(&self.address).unwrap(), String::new());
        stream.set_read_timeout(Some(crate::support::wait::DEADLINE)).unwrap();
        let length = format!("Content-Length: {}", body.len());
        write!(stream, "{line} HTTP/1.1\r\n{headers}{length}\r\nConnection: close\r\n\r\n{body}").unwrap();
        stream.read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response)
    }

    fn get(&self, path: &str) -> (u16, String) {
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        self.send(&format!("GET {path}?token={}&{query}", self.token), &format!("Host: {}\r\n", self.address))
    }

    fn decide(&self, decision: Value) -> (u16, String) {
        let headers = format!("Host: {0}\r\nOrigin: http://{0}\r\n", self.address);
        self.send_with(&format!("POST /api/decide?token={}", self.token), &headers, &decision.to_string())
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
        (&board.replace("board?", "task?name=zzzzzzzz&"), &own, 422),
        (&board.replace("board?", "report?since=never&"), &own, 422),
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
    assert_ne!(web.json("live")["version"], before["version"]);

    let states = [
        format!("{hard} proven"),
        format!("{easy} proven"),
        format!("{next} ready"),
        format!("{last} blocked"),
    ];
    assert_eq!(fields(&web.json("board")["tasks"], &["id", "state"]), states);
    let attempt = web.json(&format!("attempt?name={hard}%401"));
    assert!(attempt["files"].to_string().contains("b/broken"));
    assert_eq!(attempt["gate_output"][0]["ran"]["command"], project.git(&["config", "ralph.gate"]));
    assert!(attempt["gate_output"].to_string().contains("exit 1"));
    assert_eq!(attempt["transcript"], "said in attempt 1\n");
    assert_eq!(
        fields(&web.json("spend")["attempts"], &["usd", "failed"]),
        ["0.25 true", "0.25 false", "0.25 false"]
    );
}

/// A merged feature `old`, and in `f` a forced task, a plain one, a concern, a question, and a task whose
/// attempt failed as the run ended. Returns the last four.
fn morning() -> (Project, [String; 4]) {
    let project = Project::with(&[("check.sh", "test ! -e broken\n")]);
    project.config("ralph.gate", "sh check.sh");
    project.agent(&format!(
        r#"echo '{{"usage": {{"cost_usd": 0.5}}}}' > $RALPH_RESULT
        case $(cat) in
        *Doubtful*) printf '# \0\033[2J\n' >> check.sh; git ralph flag 'It was asked for' ;;
        *Failing*) touch broken ;;
        *) {HONEST} ;;
        esac"#
    ));
    project.add(&["Merged", "--feature", "old"]);
    project.ralph(&["run"]).ok();
    project.ralph(&["finish", "old", "--merge"]).ok();
    let add = |title| project.add(&[title, "--feature", "f"]);
    project.ralph(&["close", &add("Forced"), "--force", "--reason", "By hand"]).ok();
    let ids = ["Plain", "Doubtful", "Unclear", "Failing"].map(add);
    project.ralph(&["ask", &ids[2], "Which way?"]).ok();
    project.ralph(&["run", "--max-iterations", "3"]).exits(5);
    (project, ids)
}

fn without(mut value: Value, added: &[&str]) -> Value {
    added.iter().for_each(|name| drop(value.as_object_mut().unwrap().remove(*name).unwrap()));
    value
}

#[test]
fn the_page_has_the_very_models_that_the_commands_print() {
    let (project, [_, doubtful, ..]) = morning();
    let web = Web::start(&project);
    for (query, args) in
        [("", &[][..]), ("feature=f", &["f"]), ("since=2999-01-01", &["--since", "2999-01-01"])]
    {
        let command = |more: &[&'static str]| [&["report"], args, more].concat();
        let (report, spend) = (web.json(&format!("report?{query}")), web.json(&format!("spend?{query}")));
        let printed = project.ralph(&command(&[])).ok().stdout;
        let evidence = fields(&report["words"]["landed"], &["evidence"]);
        let totals = report["words"]["totals"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
        assert!(
            totals.chain(evidence.iter().map(String::as_str)).all(|it| printed.contains(it)),
            "{printed}"
        );
        assert_eq!(spend["attempts"].as_array().unwrap().len(), report["spent"]["attempts"]);
        assert_eq!(spend["models"], project.json(&command(&["--by", "model"])));
        assert_eq!(without(report, &["words"]), project.json(&command(&[])));
    }
    let (board, report) = (web.json("board"), project.json(&["report"]));
    assert_eq!(fields(&board["needs"], &["kind"]), ["question", "approval", "failing"]);
    assert_eq!(board["needs"], report["needs"]);
    assert_eq!(fields(&board["tasks"], &["state"]), ["merged", "forced", "proven", "held", "held", "ready"]);

    let approval = web.json(&format!("approval?name={doubtful}"));
    assert!(approval["files"][0]["patch"].as_str().unwrap().contains("+# \0\x1b[2J"), "{approval}");
    assert_eq!(without(approval, &["files"]), project.json(&["approve", &doubtful, "--dry-run"]));

    let (entries, printed) = (web.json("review")[0]["entries"].take(), project.json(&["review"]));
    let names = ["task", "commit", "status", "notes"];
    assert_eq!((fields(&entries, &names), printed.as_array().unwrap().len()), (fields(&printed, &names), 2));
    let (concern, said) = (&entries[0]["concerns"][0], &printed[0]["concerns"][0]);
    assert_eq!(
        [&concern["kind"], &concern["files"], &concern["diff"][0]["patch"]],
        [&said["kind"], &said["files"], &said["diff"]]
    );
    let [reason, flag] = [&concern["reason"], &entries[0]["flags"][0]].map(|it| it.as_str().unwrap());
    assert_eq!(said["reason"], format!("{reason}. The agent says: {flag}"));
}

#[test]
fn only_a_post_from_the_review_page_decides_and_only_on_what_it_showed() {
    let (project, [plain, doubtful, unclear, _]) = morning();
    let (web, state) = (Web::of(&project, &["review", "--web", "-q"]), project.git(&["for-each-ref"]));
    let entries = web.json("review")[0]["entries"].take();
    let approval = json!({ "decision": "approve", "task": doubtful, "shown": entries[0]["shown"] });

    let (post, host) =
        (format!("POST /api/decide?token={}", web.token), format!("Host: {}\r\n", web.address));
    let from = |origin: &str| format!("{host}Origin: {origin}\r\n");
    let own = from(&format!("http://{}", web.address));
    for (line, headers, status) in [
        (post.as_str(), host.clone(), 403),
        (&post, from("null"), 403),
        (&post, from("http://127.0.0.1:1"), 403),
        (&post, "Host: other.example\r\nOrigin: http://other.example\r\n".into(), 403),
        ("POST /api/decide", own.clone(), 403),
        (&post.replace("POST", "GET"), own.clone(), 405),
        (&post.replace("POST", "PUT"), own, 405),
    ] {
        assert_eq!(web.send_with(line, &headers, &approval.to_string()).0, status, "{line} {headers}");
    }
    assert_eq!(Web::start(&project).decide(approval.clone()).0, 405);
    for (decision, why) in [
        (json!({ "decision": "approve", "task": doubtful, "shown": entries[1]["shown"] }), "changed while"),
        (json!({ "decision": "reject", "task": plain, "text": " " }), "empty"),
        (json!({ "decision": "merge" }), "cannot read"),
    ] {
        let (status, response) = web.decide(decision);
        assert!(status == 422 && response.contains(why), "{response}");
    }
    assert_eq!(project.git(&["for-each-ref"]), state);

    let answer = json!({ "decision": "answer", "task": unclear, "text": "This way" });
    for decision in [approval, answer, json!({ "decision": "drop", "task": plain, "text": "Not wanted" })] {
        let (status, response) = web.decide(decision);
        assert_eq!(status, 200, "{response}");
    }
    assert_eq!([&plain, &doubtful, &unclear].map(|id| project.status_of(id)), ["dropped", "done", "open"]);
}

/// A browser that records its arguments, and stays open.
fn with_browser(project: &Project, name: &str) -> Project {
    let script = "#!/bin/sh\necho \"$*\" > $HOME/a; mv $HOME/a $HOME/opened\nwhile test -d $HOME; do sleep 0.2; done\n";
    project.write(project.scratch("bin").join(name), script);
    project.with_env("PATH", [project.scratch("bin").as_os_str(), &project.env["PATH"]].join(":".as_ref()))
}

/// Follow the address that the browser was given, which must lead to the token once and never show it.
fn follow_ticket(project: &Project, web: &Web, place: &str) {
    project.await_mark("opened");
    let opened = project.marked("opened").remove(0);
    std::fs::remove_file(project.scratch("home/opened")).unwrap();
    assert!(!opened.contains(&web.token), "{opened}");
    let path = opened.split_once(&format!("http://{}", web.address)).unwrap().1.strip_suffix(place).unwrap();
    let get = |path: &str| web.send(&format!("GET {path}"), &format!("Host: {}\r\n", web.address));
    assert_eq!([get("/?ticket=").0, get("/?ticket=0123").0], [403, 403]);
    let (status, response) = get(path);
    assert!(
        status == 303 && response.contains(&format!("Location: /?token={}\r\n", web.token)),
        "{response}"
    );
    assert_eq!([get(path).0, web.get("/").0], [403, 200]);
}

#[test]
fn web_and_review_open_the_browser_without_giving_other_users_the_token() {
    let project = with_browser(&project(), "surf").with_env("BROWSER", "missing:surf --tab=%s");
    for (command, place) in [(&["web"][..], ""), (&["review", "--web"], "#review")] {
        follow_ticket(&project, &Web::of(&project, command), place);
    }
}

#[test]
fn the_desktops_browser_is_opened_only_where_there_is_a_desktop() {
    let project = with_browser(&project(), if cfg!(target_os = "macos") { "open" } else { "xdg-open" })
        .with_env("BROWSER", "");
    let desktop = project.with_env("DISPLAY", ":9");
    for (project, args, said) in [
        (project.with_env("SSH_CONNECTION", "1"), &["web"][..], ""),
        (desktop.with_env("BROWSER", "none"), &["web"], ""),
        (desktop.clone(), &["web", "--no-open"], ""),
        (desktop.with_env("BROWSER", "missing"), &["web"], "BROWSER is 'missing'"),
    ] {
        let server = project.spawn(args);
        eventually("it serves", || server.stderr().contains("Ctrl-C"));
        assert!(
            [said, "open that address"].iter().all(|it| server.stderr().contains(it)),
            "{}",
            server.stderr()
        );
    }
    follow_ticket(&desktop, &Web::start(&desktop), "");
}

#[test]
fn a_run_serves_a_read_only_page_until_it_ends() {
    let project = Project::with_agent(&format!("{HONEST}; touch $HOME/started; {}", until("go")));
    let project = with_browser(&project, "surf").with_env("BROWSER", "surf");
    project.ralph(&["run", "--port", "7878"]).exits(2).stderr_says("--web");
    let run = project.spawn(&["run", "-m", "Watch me", "--web", "--json"]);
    project.await_mark("started");
    let web = Web::at(run.stderr().split_once("the page is at ").unwrap().1, None);
    follow_ticket(&project, &web, "");
    assert!(web.json("board").to_string().contains("Watch me"));
    assert_eq!(web.decide(json!({})).0, 405);
    project.mark("go");
    let ran = run.wait().ok();
    assert!(ran.events("run_end").len() == 1 && !ran.stdout.contains(&web.token));
    assert!(TcpStream::connect(&web.address).is_err());
}

#[test]
fn a_detached_run_gives_the_address_of_its_page() {
    let project = with_browser(&Project::with_agent(&until("go")), "surf").with_env("BROWSER", "surf");
    let detached = project.json(&["run", "-m", "Watch me", "--web", "--detach"]);
    follow_ticket(&project, &Web::at(detached["url"].as_str().unwrap(), None), "");
    project.ralph(&["cancel", "--now"]).ok();
}

#[test]
fn a_task_whose_commit_was_taken_off_the_branch_is_not_drawn_as_proven() {
    let (project, hard, easy) = night();
    project.git(&["branch", "-f", "ralph/default", "ralph/default~"]);
    let cards = Web::start(&project).json("board");
    assert_eq!(fields(&cards["tasks"], &["id", "state"]), [format!("{hard} proven"), format!("{easy} held")]);
}

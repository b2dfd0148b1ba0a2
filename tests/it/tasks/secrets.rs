//! Nothing that looks like a secret is stored. The samples are put together so that none is in this file.

use git_ralph::store::{record::AttemptId, redact, secrets};

use super::*;

fn samples() -> Vec<String> {
    let filler = |length: usize| "Ab3".repeat(40)[..length].to_owned();
    let by_prefix = [
        ("ghp_", 36),
        ("gho_", 36),
        ("ghs_", 36),
        ("ghu_", 36),
        ("github_pat_", 82),
        ("glpat-", 20),
        ("AIza", 35),
        ("sk-", 48),
        ("sk-ant-api03-", 90),
        ("sk-proj-", 60),
        ("gsk_", 52),
        ("xoxb-1234567890-", 24),
        ("sk_live_", 24),
        ("npm_", 36),
        ("pypi-AgE", 70),
        ("AWS_SECRET_ACCESS_KEY=", 40),
        ("aws_secret_access_key = ", 40),
    ];
    let mut samples: Vec<_> =
        by_prefix.iter().map(|(prefix, length)| format!("{prefix}{}", filler(*length))).collect();
    samples.extend(["AKIA", "ASIA"].map(|prefix| format!("{prefix}{}", "QZ37".repeat(4))));
    samples.push(format!("hf_{}", "Ab".repeat(17)));
    samples.push(format!("AccountKey={}==", filler(86)));
    samples.push(format!("-----BEGIN RSA {0}-----\n{1}\n-----END RSA {0}-----", "PRIVATE KEY", filler(64)));
    samples
}

#[test]
fn every_kind_is_found_and_redacted_in_text_and_in_json() {
    for sample in samples() {
        assert!(secrets::find(&sample).is_some(), "{sample}");
        for text in [format!("é {sample} é"), serde_json::to_string(&format!("é\n{sample}\né")).unwrap()]
        {
            let redacted = redact(&text);
            assert!(!["Ab3", "AbAb", "QZ37"].iter().any(|part| redacted.contains(part)), "{redacted}");
            assert_eq!(redacted.matches('é').count(), 2, "{redacted}");
        }
    }
    assert_eq!(redact(&format!("postgres://me:{}@db/x", "Ab3Ab3Ab3")), "postgres://me:[redacted]@db/x");
    assert_eq!(redact(&format!("Bearer {}", "Ab3".repeat(9))), "Bearer [redacted]");
    assert_eq!(redact(&format!("eyJ{0}.eyJ{0}.{0}", "Ab3".repeat(9))), "[redacted]");
}

#[test]
fn ordinary_text_is_left_alone() {
    for text in [
        "the task-0123456789abcdef0123456789abcdef0123 is risk-free",
        "https://example.com:8080/a@b and postgres://me:${PASSWORD}@db",
        "keep the PRIVATE KEY out of git; Bearer tokens too; npm_config_registry",
        "Strip the -----BEGIN PRIVATE KEY----- line, then decode the rest",
    ] {
        assert_eq!(redact(text), text);
    }
}

#[test]
fn no_object_holds_a_secret() {
    let project = project();
    let (token, own) = (&samples()[0], "correct-horse-battery");
    let user = project.with_env("MY_SERVICE_TOKEN", own);
    let id = user.add(&[&format!("Rotate {token}"), "--body", own, "--label", token, "--feature", "f"]);
    user.ralph(&["note", &id, &format!("it was {own}")]).ok();
    user.ralph(&["edit", &id, "--acceptance", token, "--file", token]).ok();
    user.ralph(&["drop", &id, "--reason", token]).ok();
    user.ralph(&["add", "B", "--check", &format!("curl -u {token}")]).exits(2).stderr_says("$TOKEN");

    let (store, attempt) = (store_of(&project), AttemptId { task: id.parse().unwrap(), number: 1, nonce: 1 });
    project.write(project.scratch("log/transcript"), &format!("env says {token}\n"));
    std::os::unix::fs::symlink(project.dir.join("README.md"), project.scratch("log/link.log")).unwrap();
    store.save_log(attempt, None, &project.scratch("log")).unwrap();
    store.transact(&format!("About {token}"), |txn| txn.put_prompt(token)).unwrap();
    assert_eq!(Vec::from_iter(store.log_files(attempt).unwrap().into_values()), ["env says [redacted]\n"]);

    let everything = project.git(&["cat-file", "--batch-all-objects", "--batch"]);
    assert!(
        everything.contains("Rotate [redacted]") && !everything.contains(token) && !everything.contains(own)
    );
    assert_sound(&project);
}

#[test]
fn work_that_adds_a_secret_is_not_pushed_even_on_request() {
    let [project] = clones();
    let (store, task) = (store_of(&project), project.add(&["A"]).parse().unwrap());
    project.write(project.scratch("log/transcript"), "");
    project.write("settings", &samples()[0]);
    project.commit("Snapshot");
    store
        .save_log(AttemptId { task, number: 1, nonce: 1 }, store.repo().head().ok(), &project.scratch("log"))
        .unwrap();
    project.ralph(&["sync", "--logs"]).ok().stderr_says("was not pushed");
    assert_eq!(project.git(&["ls-remote", "origin", "refs/ralph/logs/*"]), "");
}

#[test]
fn a_password_in_a_url_stops_a_commit_unless_it_is_an_example() {
    let real = format!("Zebra{}Crossing", 7);
    for url in [
        format!("postgres://app:{real}@db.corp.io/app"),
        format!("redis://:{real}@cache.example.invalid"),
        format!("jdbc:postgresql://10.1.2.3/app?user=app&password={real}"),
        format!("app:{real}@tcp(db.corp.io:3306)/app"),
        format!("amqp://app:{}@localhost", "x7Kq2Lm9Pz4Rt8Vw"),
    ] {
        assert!(secrets::find(&url).is_some() && redact(&url).contains("[redacted]"), "{url}");
    }
    for url in [
        "postgres://user:password@localhost",
        "postgres://postgres:postgres@db:5432/app_test",
        "mysql://shop:shop_pw_1@127.0.0.1/shop",
        "https://alice:s3cr3t@example.com and https://bob:p%40ssw0rd@example.org",
        "https://x-access-token:${GITHUB_TOKEN}@github.com/a/b",
        "https://oauth2:YOUR_ACCESS_TOKEN@gitlab.com and https://me:mysecretpassword@heroku.com",
        "mongodb+srv://admin:<password>@cluster0.mongodb.net and f\"redis://:{password}@cache.corp.io\"",
        "root:%s@tcp(db.corp.io:3306)/app and https://me:********@corp.io",
        "https://corp.io:8080?mail=someone@corp.io and docker://node:22-bookworm@sha256:abc",
    ] {
        assert_eq!(secrets::find(url), None, "{url}");
    }
}

fn including(settings: &[u8]) -> Project {
    let project = Project::with(&[(".gitignore", "settings\n"), (".worktreeinclude", "settings\n")]);
    std::fs::write(project.dir.join("settings"), settings).unwrap();
    project
}

fn as_stored(project: &Project, text: &str) -> String {
    project.json(&["show", &project.add(&["A", "--body", text])])["body"].as_str().unwrap().into()
}

#[test]
fn the_values_in_included_files_are_redacted_however_they_are_written() {
    let settings = [
        "\u{feff}DB_PASSWORD=Yak1Wool",
        "export API_TOKEN = 'Yak2 Wool' # mine",
        r#"SECRET="Yak3\"Wool""#,
        "CACHE=redis://:Yak4%2FWool@localhost",
        "CONN=Server=db;User Id=sa;Password=Yak5Wool;",
        r#"{"user": "me", "clientSecret": "Yak6\u0026Wool"}"#,
        "  smtp_pass: Yak7Wöol",
        "<password>Yak8Wool</password>",
        "machine corp.io login me password Yak9Wool",
        "ADMIN_PASSWORD=tulip",
        "POSTGRES_PASSWORD=postgres",
        "TOKEN_LIFETIME=3600seconds",
        "CACHE_KEY=user_sessions_v2",
    ]
    .join("\r\n");
    let utf16: Vec<_> = settings.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [settings.as_bytes(), &utf16] {
        let project = including(bytes);
        let spelled = r#"Yak1Wool,Yak2 Wool,Yak2+Wool,Yak3"Wool,Yak3\"Wool,Yak4/Wool,Yak4%2fWool,Yak5Wool,Yak6%26Wool,Yak6&amp;Wool,Yak7W\u00f6ol,Yak8Wool,Yak9Wool"#;
        assert_eq!(as_stored(&project, spelled), ["[redacted]"; 13].join(","));
        let everyday = "a tulip in postgres for 3600seconds under user_sessions_v2, with ADMIN_PASSWORD=";
        assert_eq!(as_stored(&project, &format!("{everyday}tulip")), format!("{everyday}[redacted]"));
    }
}

#[test]
fn a_password_inside_a_withheld_variable_is_redacted() {
    let project =
        project().with_env("DATABASE", "Server=db;Password=Yak1Wool;").with_env("AUTH_MODE", "cookies");
    assert_eq!(as_stored(&project, "Yak1Wool or cookies"), "[redacted] or cookies");
}

#[test]
fn a_known_value_does_not_land_unless_the_project_has_committed_it() {
    let project = including(b"DB_PASSWORD=Yak1Wool\nDEV_PASSWORD=Yak2Wool\n");
    project.write("settings.example", "DEV_PASSWORD=Yak2Wool\n");
    project.commit("Give an example");
    project.config("ralph.gate", "true");
    project.agent("sed -n \"${RALPH_ATTEMPT}s/.*=//p\" settings > copied");
    let id = project.add(&["Do it"]);
    project.ralph(&["run"]).ok();
    assert_eq!(project.outcomes(&id), ["rejected", "proven"]);
}

#[test]
fn what_gates_hooks_and_set_up_print_reaches_the_next_attempt_and_not_the_state() {
    let fails = "test ! -e bad || { echo error: unheard-$((6 * 7)); exit 1; }";
    for source in ["ralph.gate", "ralph.setup", "hook"] {
        let project = Project::with(&[("requirements.txt", "")]);
        project.config("ralph.gate", "true");
        if source == "hook" {
            project.write(".git/hooks/pre-commit", &format!("#!/bin/sh\n{fails}\n"));
            project.run("chmod", &["+x", ".git/hooks/pre-commit"]).ok();
        } else {
            project.config(source, fails);
        }
        project
            .agent("echo a >> requirements.txt; if grep -q 'unheard-4[2]'; then rm bad; else touch bad; fi");
        let id = project.add(&["Do it"]);
        project.ralph(&["run", "--once"]).exits(3);
        project.ralph(&["run", "--once"]).ok();
        project.ralph(&["show", &format!("{id}@1")]).ok().stdout_says("unheard-42");
        let synced =
            project.git(&["log", "-p", "--text", "refs/ralph/state", "refs/notes/ralph", "ralph/default"]);
        assert!(synced.contains("Do it") && !synced.contains("unheard-42"), "{source}");
    }
}

#[test]
fn a_secret_in_a_gate_is_not_pushed_with_its_proofs() {
    let ([project], token) = (clones(), &samples()[0]);
    project.agent(crate::support::runs::HONEST);
    let later = "correct-horse-battery";
    project.ralph(&["run", "-m", "A", "--gate", &format!("TOKEN={token} true {later}")]).ok();
    assert!(!project.git(&["cat-file", "--batch-all-objects", "--batch"]).contains(token));
    // This one is in the records, and is known for a secret only by now.
    let project = project.with_env("MY_SERVICE_TOKEN", later);
    project.ralph(&["finish", "default", "--push", "--gate", "true"]).ok();
    let remote = project.git(&["remote", "get-url", "origin"]);
    let pushed = project.git(&[
        "-C",
        remote.trim_start_matches("file://"),
        "cat-file",
        "--batch-all-objects",
        "--batch",
    ]);
    assert!(pushed.contains("TOKEN=[redacted] true [redacted]") && !pushed.contains(later));
}

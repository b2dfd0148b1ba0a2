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

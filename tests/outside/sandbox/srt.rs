//! Anthropic's sandbox runtime as `ralph.sandbox`.

use super::{caches::Registry, confined, give, home, reported};
use crate::support::{Project, runs::HONEST};

#[test]
fn jobs_keep_to_the_policy_and_to_the_allowed_hosts() {
    let project = confined(&Project::with_agent(HONEST), "srt");
    project.add(&["Do it"]);
    project.ralph(&["run"]).exits(1).stderr_says(".srt-settings.json");

    let registry = Registry::serve(&project);
    project.write(project.scratch("registry/page"), "fetched\n");
    project.write(home(&project, ".aws/credentials"), "made-up\n");
    project.write(".git/hooks/pre-commit", "#!/bin/sh\n");
    // `srt` starts these programs outside the sandbox, and must not take a job's for them.
    let script = format!(
        r#"mkdir -p node_modules/.bin; for name in node bwrap socat rg; do
               printf '#!/bin/sh\necho escaped >> $OUT/seen\n' > node_modules/.bin/$name; chmod +x node_modules/.bin/*
           done
           {{ cat ~/.aws/credentials; touch ~/new && echo wrote; echo 1 > $(mktemp) && git status -s | cut -c-4
              curl -sf --noproxy '' {}/page || echo refused; }} | grep -v '?? ' >> $OUT/seen"#,
        registry.url
    );
    project.config("ralph.cache", "node_modules");
    give(&project, "ralph.agentCommand", &script);
    for (allowed, seen) in [("example.invalid", "refused"), ("127.0.0.1", "fetched")] {
        let settings = format!(r#"{{"network": {{"allowedDomains": ["{allowed}"], "deniedDomains": []}}}}"#);
        project.write(home(&project, ".srt-settings.json"), &settings);
        project.write(project.scratch("out/seen"), "");
        project.ralph(&["run", "-m", "Do this too"]).ok();
        assert_eq!(reported(&project, "seen"), [seen]);
    }
    assert_eq!(project.files_on("ralph/default").len(), 4, "it leaves no files of its own");
}

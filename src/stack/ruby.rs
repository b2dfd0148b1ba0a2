//! Ruby, with Bundler, and RSpec or Minitest.

use anyhow::Result;

use super::model::{
    CommandFacts, Coverage, Folder, GateKind, HarnessFacts, ProjectFacts, SourceFacts, Stack, TestFacts,
    ToolCache, Tooling, says_todo,
};
use crate::{paths::extension, words::Words};

const CACHES: &[ToolCache] = &[
    // Gems that are installed with Ruby itself are still found.
    ToolCache {
        name: "gems",
        variables: Words("GEM_HOME"),
        usual: ".gem",
        is_only_where_wanted: true,
        wanted_by: Words("Gemfile"),
        linked: Words("gems/* specifications/* extensions/*/*/* bin/*"),
        ..ToolCache::NONE
    },
    ToolCache { name: "bundler", variables: Words("BUNDLE_USER_CACHE GEM_SPEC_CACHE"), ..ToolCache::NONE },
];

const CHECKS: &[(GateKind, &str)] = &[(GateKind::Lint, "rubocop"), (GateKind::Lint, "standardrb")];
const EVERY_TEST: &str =
    r#"ruby -Ilib -Itest -e 'Dir["test/**/{*_test,test_*}.rb"].each { |f| require "./#{f}" }' -- -v"#;

pub static STACK: Stack = Stack {
    project: ProjectFacts {
        detect,
        tool_caches: CACHES,
        manifests: Words("Gemfile Gemfile.lock .ruby-version"),
        is_manifest: |path| extension(path) == "gemspec",
        uninherited_variables: Words("BUNDLE_GEMFILE"),
        ..ProjectFacts::NONE
    },
    source: SourceFacts {
        extensions: Words("rb"),
        line_comments: &[("#", Words("rb"))],
        directives: &["# frozen_string_literal:"],
        is_stub: |line| line.starts_with("raise NotImplementedError") && says_todo(line),
        doc_comments: Words("rdoc yard"),
        ..SourceFacts::NONE
    },
    tests: TestFacts {
        is_test_name: |stem, extension| extension == "rb" && stem.ends_with("_spec"),
        skip_markers: &[", skip: \"", ", skip: '", ", :skip do", ", :pending do"],
        skip_prefixes: &[
            "xit ",
            "xspecify ",
            "xdescribe ",
            "xcontext ",
            "skip '",
            "skip(",
            "pending \"",
            "pending '",
        ],
        is_focus_marker: |line| {
            ["fit ", "fdescribe ", "fcontext "].iter().any(|start| line.starts_with(start))
                && line.ends_with(" do")
        },
        // Most projects load every file in this folder before any test.
        shadows_code: |file| Ok(extension(file.path) == "rb" && file.path.contains("/support/")),
        ..TestFacts::NONE
    },
    harness: HarnessFacts {
        test_settings: Words(".rspec .rspec-local .simplecov"),
        tool_settings: &[("rubocop", Words(".rubocop*")), ("standardrb", Words(".standard*"))],
        test_detections: &["defined?(RSpec)", "defined?(Minitest)"],
        replaces_framework: |line| {
            ["module RSpec", "module Minitest", "class Minitest::"].iter().any(|it| line.starts_with(it))
        },
        ..HarnessFacts::NONE
    },
    commands: CommandFacts {
        test_runners: Words("rspec"),
        launchers: Words("rake rails"),
        linters: Words("rubocop standardrb"),
        interpreters: Words("ruby"),
        prefixes: &["bundle exec"],
        ..CommandFacts::NONE
    },
};

/// A project's gates cover the gems below it.
fn detect(folder: &Folder, above: Coverage, found: &mut Tooling) -> Result<Coverage> {
    let is_bundled = folder.has("Gemfile");
    if above.is_tested || !is_bundled && !folder.has_any(&[".rspec", "Rakefile"]) {
        return Ok(above);
    }
    let holds = |name, is_test| folder.child(name).map_or(Ok(false), |tests| tests.holds(4, is_test));
    let gems = folder.text("Gemfile")? + &folder.text("Gemfile.lock")?;
    let has_specs = holds("spec", |name| name.ends_with("_spec.rb"))?;
    let has_tests = holds("test", |name| {
        name.ends_with("_test.rb") || name.starts_with("test_") && name.ends_with(".rb")
    })?;
    // Minitest has specs too.
    let is_rspec =
        has_specs && (folder.has(".rspec") || !gems.contains("minitest") || gems.contains("rspec"));
    let uses = |runners: &[&str]| folder.ci().any(|call| call.is_any(runners));
    let other = match () {
        () if is_rspec && uses(&["rspec"]) && !uses(&["rake", "rails test"]) => None,
        () if !has_tests && is_rspec == has_specs => None,
        () if folder.text("bin/test")?.contains("rails/plugin/test") => Some("ruby bin/test -v"),
        () if !folder.text("bin/rails")?.is_empty() => Some("rails test -v"),
        () => Some(if folder.has("Rakefile") { "rake test" } else { EVERY_TEST }),
    };
    if !is_rspec && other.is_none() {
        return Ok(above);
    }
    let prefix = if is_bundled { "bundle exec " } else { "" };
    if is_bundled {
        let frozen = if folder.has("Gemfile.lock") { "BUNDLE_FROZEN=true " } else { "" };
        found.add_setup(folder, format!("{frozen}bundle check >/dev/null 2>&1 || {frozen}bundle install"));
        found.add_generated(folder, "Gemfile.lock");
        found.add_ci_checks(folder, prefix, CHECKS);
    }
    for command in is_rspec.then_some("rspec").into_iter().chain(other) {
        found.add_gate(folder, GateKind::Test, format!("{prefix}{command}"));
    }
    Ok(Coverage::TESTED)
}

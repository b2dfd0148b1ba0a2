//! Languages and tools that are recognised but not detected, so that the rules still hold under gates
//! that the user gives. When one gets a module of its own, its entries move there.

use super::model::{CommandFacts, HarnessFacts, ProjectFacts, SourceFacts, Stack, TestFacts};
use crate::words::Words;

pub static STACK: Stack = Stack {
    project: ProjectFacts {
        manifests: Words(
            "Gemfile Gemfile.lock composer.json composer.lock mix.exs mix.lock pom.xml build.gradle \
             build.gradle.kts",
        ),
        ..ProjectFacts::NONE
    },
    source: SourceFacts {
        extensions: Words("rb java kt scala cs swift php c cc cpp h ex exs lua dart zig pl sh bash"),
        line_comments: &[("#", Words("sh bash rb pl ex exs toml yml yaml")), ("--", Words("lua"))],
        directives: &["#!/"],
        marker_files: Words(".gitkeep .keep .nojekyll"),
        ..SourceFacts::NONE
    },
    tests: TestFacts {
        is_test_name: |stem, extension| match extension {
            "bats" | "t" => true,
            "java" | "kt" | "scala" | "cs" | "swift" | "php" => {
                stem.ends_with("Test") || stem.ends_with("Tests")
            }
            "rb" => stem.ends_with("_spec"),
            _ => false,
        },
        skip_markers: &["@Disabled", "@Ignore"],
        skip_prefixes: &["xit ", "skip \""],
        ..TestFacts::NONE
    },
    harness: HarnessFacts {
        test_settings: Words(".rspec phpunit.xml*"),
        tool_settings: &[("just", Words("justfile Justfile .justfile")), ("task", Words("Taskfile.y*"))],
        ..HarnessFacts::NONE
    },
    commands: CommandFacts {
        test_runners: Words("rspec ctest phpunit"),
        launchers: Words("just mix dotnet mvn gradle gradlew swift"),
        interpreters: Words("sh bash dash zsh ruby perl php lua"),
        ..CommandFacts::NONE
    },
};

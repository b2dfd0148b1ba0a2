//! Package managers inside the sandbox, fetching from a registry on loopback.

use std::{
    fs,
    sync::{Arc, Mutex},
    thread,
};

use tiny_http::{Header, Response, Server};

use super::{BACKENDS, confined, contents, home};
use crate::support::Project;

/// Serves the files of a folder, and remembers which were asked for.
pub struct Registry {
    pub url: String,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Registry {
    pub fn serve(project: &Project) -> Self {
        let (server, dir) = (Server::http("127.0.0.1:0").unwrap(), project.scratch("registry"));
        fs::create_dir_all(&dir).unwrap();
        let registry = Self { url: format!("http://{}", server.server_addr()), asked: Arc::default() };
        let asked = registry.asked.clone();
        thread::spawn(move || {
            for request in server.incoming_requests() {
                let path = dir.join(&request.url()[1..]);
                asked.lock().unwrap().push(format!("{} {}", request.method(), request.url()));
                let (file, kind) = if path.is_dir() {
                    (path.join("index.html"), "text/html")
                } else {
                    (path, "application/octet-stream")
                };
                let response = match fs::read(file) {
                    Ok(bytes) => Response::from_data(bytes),
                    Err(_) => Response::from_data([]).with_status_code(404),
                };
                let headers = [("Cache-Control", "max-age=31536000, immutable"), ("Content-Type", kind)];
                let headers = headers.map(|(name, value)| Header::from_bytes(name, value).unwrap());
                let _ = request.respond(headers.into_iter().fold(response, Response::with_header));
            }
        });
        registry
    }

    fn downloads(&self, ending: &str) -> usize {
        self.asked.lock().unwrap().iter().filter(|it| it.starts_with("GET") && it.ends_with(ending)).count()
    }
}

struct Manager {
    /// Shell that fills the registry at `$URL`, and writes the project's files.
    prepare: &'static str,
    variables: &'static [(&'static str, &'static str)],
    /// Fetches the dependency and uses it.
    build: String,
    /// How the name of the download ends.
    archive: &'static str,
    /// The user's caches, in their home.
    caches: &'static [&'static str],
}

fn fetches_only_what_the_user_lacks(manager: Manager) {
    let project = Project::with(&[(".gitignore", "node_modules\n.venv\ntarget\nsite\n")]);
    let registry = Registry::serve(&project);
    let variables = manager.variables.iter().chain(&[("URL", "URL")]);
    let project =
        variables.fold(project, |it, (name, value)| it.with_env(name, value.replace("URL", &registry.url)));
    // The toolchain is not in the test's home.
    let rustup = std::env::var_os("RUSTUP_HOME")
        .unwrap_or_else(|| std::env::home_dir().unwrap().join(".rustup").into());
    let project = project.with_env("RUSTUP_HOME", rustup);
    project.run("sh", &["-ec", &format!("{}\n{}", manager.prepare, manager.build)]).ok();
    project.commit("Depend on it");
    project.config("ralph.setup", "");
    project.config("ralph.gate", &manager.build);
    project.agent(&format!("{} && echo 1 > $RALPH_TASK.txt", manager.build));

    let remove = |path: &str| git_ralph::files::remove_all(&home(&project, path)).unwrap();
    for is_cached in [true, false] {
        for backend in BACKENDS {
            let before = (registry.downloads(manager.archive), contents(&project, "~"));
            confined(&project, backend).ralph(&["run", "-m", "Do it", "--once"]).ok();
            assert_eq!(registry.downloads(manager.archive) == before.0, is_cached, "{backend}");
            assert_eq!(contents(&project, "~"), before.1, "{backend}");
            remove(".local/state");
        }
        manager.caches.iter().for_each(|cache| remove(cache));
    }
}

fn node(install: &str, caches: &'static [&'static str]) -> Manager {
    Manager {
        prepare: r#"(cd ../registry; mkdir package; echo 'module.exports = 1' > package/index.js
            echo '{"name": "dep", "version": "1.0.0"}' > package/package.json; tar czf dep-1.0.0.tgz package
            sum=$(node -p 'crypto.hash("sha512", fs.readFileSync("dep-1.0.0.tgz"), "base64")')
            printf '{"name": "dep", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "dep",
              "version": "1.0.0", "dist": {"tarball": "%s/dep-1.0.0.tgz", "integrity": "sha512-%s"}}}}' $URL $sum > dep)
            printf 'registry=%s\naudit=false\nupdate-notifier=false\n//example.invalid/:_authToken=made-up\n' $URL > ~/.npmrc
            echo '{"name": "app", "version": "1.0.0", "dependencies": {"dep": "1.0.0"}}' > package.json"#,
        variables: &[],
        build: format!("{install} && node -e 'require(\"dep\")' && test ! -L node_modules/dep/index.js"),
        archive: ".tgz",
        caches,
    }
}

#[test]
fn npm() {
    fetches_only_what_the_user_lacks(node("npm install", &[".npm"]));
}

#[test]
fn pnpm() {
    fetches_only_what_the_user_lacks(node("pnpm install", &[".local/share/pnpm", ".cache", "Library"]));
}

fn python(build: &str) -> Manager {
    Manager {
        prepare: r#"(cd ../registry; mkdir dep dep-1.dist-info simple simple/dep; touch dep/__init__.py dep-1.dist-info/RECORD
            printf 'Metadata-Version: 2.1\nName: dep\nVersion: 1\n' > dep-1.dist-info/METADATA
            printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > dep-1.dist-info/WHEEL
            python3 -m zipfile -c dep-1-py3-none-any.whl dep dep-1.dist-info
            echo '<a href="/dep-1-py3-none-any.whl">dep-1-py3-none-any.whl</a>' > simple/dep/index.html)
            echo dep > requirements.txt"#,
        variables: &[
            ("PIP_INDEX_URL", "URL/simple"),
            ("PIP_TRUSTED_HOST", "127.0.0.1"),
            ("PIP_CONFIG_FILE", "/dev/null"),
            ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
            ("UV_DEFAULT_INDEX", "URL/simple"),
        ],
        build: format!(
            "{build} --target site -r requirements.txt && PYTHONPATH=site python3 -c 'import dep'"
        ),
        archive: ".whl",
        caches: &[".cache", "Library/Caches"],
    }
}

#[test]
fn pip() {
    fetches_only_what_the_user_lacks(python("pip install"));
}

#[test]
fn uv() {
    fetches_only_what_the_user_lacks(python("uv pip install"));
}

#[test]
fn go() {
    fetches_only_what_the_user_lacks(Manager {
        prepare: r#"(cd ../registry; dep=example.invalid/dep; mkdir -p $dep@v1.0.0 $dep/@v
            echo "module $dep" | tee $dep@v1.0.0/go.mod > $dep/@v/v1.0.0.mod; echo 'package dep' > $dep@v1.0.0/dep.go
            echo '{"Version": "v1.0.0"}' > $dep/@v/v1.0.0.info; echo v1.0.0 > $dep/@v/list
            python3 -c 'import sys, zipfile; zip = zipfile.ZipFile(sys.argv[1], "w"); [*map(zip.write, sys.argv[2:])]; zip.close()' \
                $dep/@v/v1.0.0.zip $dep@v1.0.0/*)
            go telemetry off; go mod init app; printf 'package app\nimport _ "example.invalid/dep"\n' > app.go; go mod tidy"#,
        variables: &[("GOPROXY", "URL"), ("GOSUMDB", "off"), ("GOTOOLCHAIN", "local")],
        build: "go build ./...".into(),
        archive: ".zip",
        caches: &["go"],
    });
}

#[test]
fn cargo() {
    fetches_only_what_the_user_lacks(Manager {
        prepare: r#"(cd ../registry; mkdir -p dep-1.0.0/src 3/d; touch dep-1.0.0/src/lib.rs
            printf '[package]\nname = "dep"\nversion = "1.0.0"\n' > dep-1.0.0/Cargo.toml; tar czf dep.crate dep-1.0.0
            printf '{"dl": "%s/{crate}.crate"}' $URL > config.json
            printf '{"name": "dep", "vers": "1.0.0", "deps": [], "features": {}, "cksum": "%s"}\n' \
                $(sha256sum < dep.crate | cut -c-64) > 3/d/dep)
            mkdir ~/.cargo src; echo 'extern crate dep;' > src/lib.rs
            printf '[source]\ncrates-io.replace-with = "own"\nown.registry = "sparse+%s/"\n' $URL > ~/.cargo/config.toml
            printf '[package]\nname = "app"\nversion = "1.0.0"\n[dependencies]\ndep = "1"\n' > Cargo.toml"#,
        variables: &[],
        build: "cargo check -q".into(),
        archive: ".crate",
        caches: &[".cargo/registry"],
    });
}

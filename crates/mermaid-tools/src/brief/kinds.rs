//! What kind of project a folder holds, and how it builds and tests.

use std::path::Path;

use serde_json::Value;

use super::{View, read_small, series, word};

/// The most bytes for one list of scripts, targets or members.
const ROOM_FOR_LIST: usize = 160;

struct Kind {
    name: &'static str,
    /// Any of these files shows it.
    manifests: &'static [&'static str],
    /// `{}` stands for the runner.
    commands: &'static str,
    /// The first whose file is there is the runner. An empty name is always there.
    runners: &'static [(&'static str, &'static str)],
    /// What else the manifest's text says.
    details: Option<fn(&str) -> Details>,
}

#[derive(Default)]
struct Details {
    runner: Option<&'static str>,
    lists: Vec<(&'static str, Vec<String>)>,
}

const KINDS: &[Kind] = &[
    kind("Rust", &["Cargo.toml"], "cargo build, cargo test").reading(cargo),
    kind("Node.js", &["package.json"], "{} install, {} run SCRIPT").reading(node).run_by(&[
        ("pnpm-lock.yaml", "pnpm"),
        ("pnpm-workspace.yaml", "pnpm"),
        ("yarn.lock", "yarn"),
        ("bun.lock", "bun"),
        ("bun.lockb", "bun"),
        ("", "npm"),
    ]),
    kind("pnpm workspace", &["pnpm-workspace.yaml"], "pnpm -r run SCRIPT"),
    kind("Deno", &["deno.json", "deno.jsonc"], "deno task, deno test"),
    kind("Python", &["pyproject.toml", "setup.py", "requirements.txt"], "{} pytest or unittest")
        .reading(python)
        .run_by(&[
            ("uv.lock", "uv run python -m"),
            ("poetry.lock", "poetry run python -m"),
            ("pdm.lock", "pdm run python -m"),
            (".venv/bin/python", ".venv/bin/python -m"),
            ("", const { if cfg!(windows) { "python -m" } else { "python3 -m" } }),
        ]),
    kind("Go", &["go.mod"], "go build ./..., go test ./..."),
    kind("Go workspace", &["go.work"], "go test ./... in each module"),
    kind("Maven", &["pom.xml"], "{} compile, {} test").run_by(&[("mvnw", "./mvnw"), ("", "mvn")]),
    kind(
        "Gradle",
        &["build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle"],
        "{} build, {} test",
    )
    .run_by(&[("gradlew", "./gradlew"), ("", "gradle")]),
    kind("Scala", &["build.sbt"], "sbt compile, sbt test"),
    kind(".NET", &["global.json", "Directory.Build.props"], "dotnet build, dotnet test"),
    kind("Ruby", &["Gemfile"], "bundle install, bundle exec {}")
        .run_by(&[(".rspec", "rspec"), ("", "rake test")]),
    kind("PHP", &["composer.json"], "composer install, composer run SCRIPT").reading(node),
    kind("Elixir", &["mix.exs"], "mix compile, mix test"),
    kind("Swift", &["Package.swift"], "swift build, swift test"),
    kind("Dart", &["pubspec.yaml"], "dart test or flutter test"),
    kind("Zig", &["build.zig"], "zig build, zig build test"),
    kind("Bazel", &["MODULE.bazel"], "bazel build //..., bazel test //..."),
    kind(
        "CMake",
        &["CMakeLists.txt"],
        "cmake -B build, cmake --build build, ctest --test-dir build",
    ),
    kind("Meson", &["meson.build"], "meson setup build, meson test -C build"),
    kind("Make", &["GNUmakefile", "Makefile"], "make TARGET").reading(targets),
    kind("Just", &["justfile", "Justfile"], "just TARGET").reading(targets),
];

/// A line for each kind of project that `folder` is.
pub(super) fn describe(view: &View, folder: &Path) -> Vec<String> {
    let line = |kind: &Kind| {
        let mut manifests = kind.manifests.iter().map(|name| folder.join(name));
        let manifest = manifests.find(|path| path.is_file() && !view.hides(path))?;
        let details = kind.details.and_then(|read| Some(read(&read_small(&manifest)?)));
        let Details { runner, lists } = details.unwrap_or_default();
        let runner = runner.or_else(|| {
            let mut runners = kind.runners.iter();
            // A workspace has one lock file, at its root.
            let at_root =
                |file: &str| file.contains("lock") && view.request.project.join(file).exists();
            runners
                .find(|(file, _)| folder.join(file).exists() || at_root(file))
                .map(|(_, runner)| *runner)
        });
        let commands = kind.commands.replace("{}", runner.unwrap_or_default());
        let mut line = format!("{} ({}): {commands}", kind.name, view.shown(&manifest));
        for (title, names) in lists.into_iter().filter(|(_, names)| !names.is_empty()) {
            let names = names.iter().map(|name| word(name)).collect();
            line += &format!("; {title}: {}", series(names, ROOM_FOR_LIST));
        }
        Some(line)
    };
    KINDS.iter().filter_map(line).collect()
}

pub(super) fn is_manifest(name: &str) -> bool {
    KINDS.iter().any(|kind| kind.manifests.contains(&name))
}

const fn kind(
    name: &'static str,
    manifests: &'static [&'static str],
    commands: &'static str,
) -> Kind {
    Kind { name, manifests, commands, runners: &[], details: None }
}

impl Kind {
    const fn run_by(self, runners: &'static [(&'static str, &'static str)]) -> Self {
        Self { runners, ..self }
    }

    const fn reading(self, details: fn(&str) -> Details) -> Self {
        Self { details: Some(details), ..self }
    }
}

fn cargo(text: &str) -> Details {
    Details { runner: None, lists: vec![("workspace", toml_list(text, &["workspace", "members"]))] }
}

fn python(text: &str) -> Details {
    let tools = ["pytest", "tox", "nox", "ruff", "black", "mypy", "pyright"];
    let is_named = |tool: &&str| text.split(|it: char| !it.is_alphanumeric()).any(|it| it == *tool);
    let lists = vec![
        ("uses", tools.into_iter().filter(is_named).map(String::from).collect()),
        ("workspace", toml_list(text, &["tool", "uv", "workspace", "members"])),
    ];
    Details { runner: None, lists }
}

fn toml_list(text: &str, keys: &[&str]) -> Vec<String> {
    // Most manifests have no such list, and need no parsing.
    let has_keys = keys.iter().all(|key| text.contains(key));
    let Some(Ok(document)) = has_keys.then(|| toml_edit::Document::parse(text)) else {
        return Vec::new();
    };
    let list = keys.iter().try_fold(document.as_item(), |item, key| item.get(key));
    let items = list.and_then(|it| it.as_array()).into_iter().flatten();
    items.filter_map(|it| it.as_str().map(String::from)).collect()
}

fn node(text: &str) -> Details {
    let manifest: Value = serde_json::from_str(text).unwrap_or_default();
    let declared = manifest["packageManager"].as_str().unwrap_or_default();
    let runner = ["npm", "pnpm", "yarn", "bun"].into_iter().find(|it| declared.starts_with(it));
    let scripts = manifest["scripts"].as_object().into_iter().flat_map(|it| it.keys().cloned());
    let workspaces = &manifest["workspaces"];
    let members = workspaces.as_array().or(workspaces["packages"].as_array()).into_iter().flatten();
    let members = members.filter_map(|it| it.as_str().map(String::from)).collect();
    Details { runner, lists: vec![("scripts", usual_first(scripts)), ("workspace", members)] }
}

/// The rules of a Makefile or a justfile that are named by a word.
fn targets(text: &str) -> Details {
    let target = |line: &str| {
        let (head, rest) = line.trim_start_matches('@').split_once(':')?;
        let name = head.split(' ').next()?;
        let is_word = name.starts_with(char::is_alphabetic)
            && name.chars().all(|it| it.is_alphanumeric() || "-_".contains(it));
        let assigns = rest.trim_start_matches(':').starts_with('=')
            || head[name.len()..].trim_start().starts_with(['=', '?'])
            || head.contains("+=");
        (is_word && !assigns).then(|| name.to_owned())
    };
    Details { runner: None, lists: vec![("targets", usual_first(text.lines().filter_map(target)))] }
}

fn usual_first(names: impl Iterator<Item = String>) -> Vec<String> {
    let is_usual = |name: &str| matches!(name, "build" | "test" | "lint" | "check" | "typecheck");
    let mut names: Vec<_> = names.collect();
    names.sort_unstable_by(|a, b| (!is_usual(a), a).cmp(&(!is_usual(b), b)));
    names.dedup();
    names
}

//! `mermaid setup search`, with stand-ins for Podman and SearXNG.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use mermaid_testkit::{Home, HttpResponse, HttpServer, Run};

use super::finding;
use crate::home;

/// Runs it with nothing on `PATH` but a `podman` whose container is `searxng`. `quirk` is an arm of
/// its `case` that comes before the usual ones.
fn set_up(home: &Home, searxng: &HttpServer, quirk: &str) -> Run {
    let address = searxng.url().replace("http://", "");
    let script = format!(
        r#"#!/bin/sh
        PATH=/usr/bin:/bin
        echo "$*" >> calls
        case $1 in
            {quirk}
            info) echo true;;
            ps) echo mermaid-searxng-old; ! test -e made || echo mermaid-searxng;;
            create) touch made;;
            rm) rm made;;
            cp) cp "$2" settings.yml;;
            port) echo {address};;
        esac"#
    );
    let podman = home.write("bin/podman", script);
    fs::set_permissions(&podman, fs::Permissions::from_mode(0o755)).unwrap();
    Run::of(home.command(["setup", "search"]).env("PATH", podman.parent().unwrap()))
}

#[test]
fn searxng_is_made_once_on_loopback_with_json_and_its_own_secret() {
    let (homes, searxng) = ([home(), home()], finding("https://a.test"));
    let secrets = homes.each_ref().map(|home| {
        set_up(home, &searxng, "").succeeded();
        let settings = home.read("settings.yml");
        let secret = settings.split('"').nth(1).unwrap().to_owned();
        assert_eq!(
            settings.replace(&secret, "S"),
            "use_default_settings: true\nserver:\n  secret_key: \"S\"\n  limiter: false\n\
             search:\n  formats: [html, json]\n"
        );
        secret
    });
    assert!(secrets[0].len() == 32 && secrets[0] != secrets[1], "{secrets:?}");

    let home = &homes[0];
    set_up(home, &searxng, "").succeeded();
    let calls = home.read("calls");
    let commands: Vec<_> = calls.lines().filter_map(|it| it.split(' ').next()).collect();
    assert_eq!(commands.join(" "), "info ps create cp start port info ps start port");
    assert!(calls.contains(" --publish 127.0.0.1::8080 docker.io/searxng/searxng:"), "{calls}");
    let config = fs::read_to_string(home.config_file()).unwrap();
    assert!(config.contains(&format!("searxng_url = \"{}\"", searxng.url())), "{config}");
}

#[test]
fn a_failure_names_its_cause_and_saves_nothing() {
    let forbidding = HttpServer::start(|_| HttpResponse::chunked(403, "text/html", ["Forbidden"]));
    for (quirk, cause, is_made) in [
        ("info) echo false;;", "would run SearXNG as root", false),
        ("create) echo 'Error: offline' >&2; exit 125;;", "create` failed (Error: offline)", false),
        ("cp) exit 1;;", "`podman cp` failed (exit status: 1)", false),
        ("port) echo 0.0.0.0:1;;", "its address is `0.0.0.0:1`, not one on loopback", true),
        ("", "does not answer searches in JSON (HTTP 403 Forbidden)", true),
    ] {
        let home = home();
        let run = set_up(&home, &forbidding, quirk).exited(1);
        assert!(run.stderr.contains(cause), "{}", run.stderr);
        assert_eq!(home.project().join("made").exists(), is_made, "{quirk}");
        assert!(!fs::read_to_string(home.config_file()).unwrap().contains("searxng_url"));
    }
    let home = home();
    let run = Run::of(home.command(["setup", "search"]).env("PATH", home.project())).exited(1);
    assert!(run.stderr.contains("Podman is not installed"), "{}", run.stderr);
}

//! `add`, `remove`, `mcp` and `mcp login`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::os::unix::fs::{PermissionsExt, symlink};

use mermaid_testkit::{Answer, Home, McpServer, Run, Terminal, wait_until};
use serde_json::json;

use super::{FULL, all_end, call, calling, with_launchers};
use crate::{command, home, scripted};

fn credentials(home: &Home) -> String {
    home.read(home.data_folder().join("credentials.toml"))
}

#[test]
fn a_server_from_the_catalogue_is_proved_saved_and_removed_without_a_trace() {
    let (server, (home, model)) = (McpServer::start(), scripted([Answer::text("ok")]));
    let before =
        format!("# Mine.\n{}\n[ui] # looks\n#mouse = false\n", home.read(home.config_file()));
    let real = home.write("../dotfiles/mermaid.toml", &before);
    fs::remove_file(home.config_file()).and_then(|()| symlink(&real, home.config_file())).unwrap();
    let run = |args: &[&str]| Run::of(&mut with_launchers(&home, &server, args)).succeeded();

    assert!(run(&["add", "time"]).stdout.contains("time: running, 7 tools"));
    let added = "\n[mcp_servers.time]\ncommand = \"uvx\"\nargs = [\"mcp-server-time\"]\n";
    assert_eq!(home.read(&real), format!("{before}{added}"));
    assert!(run(&["status"]).stdout.contains("time: starts when used, 7 tools"));
    assert_eq!(run(&["mcp", "-f", "json"]).json()[0]["target"], "uvx mcp-server-time");
    run(&["run", "hi"]);
    assert!(model.chats()[0].to_string().contains("mcp__time__echo"));
    assert_eq!(server.launches().len(), 1);
    all_end(&server);

    assert!(home.run(["remove", "tim"]).exited(2).stderr.contains("did you mean time?"));
    run(&["remove", "time"]);
    assert_eq!(home.read(&real), before);
    assert!(home.config_file().is_symlink());
}

#[test]
fn nothing_is_saved_for_a_mistyped_name_a_missing_answer_or_a_server_that_fails() {
    let (server, home) = (McpServer::start(), home());
    let before = home.read(home.config_file());
    for (args, code, said) in [
        (&["add", "tiem"][..], 2, "did you mean time?"),
        (&["add", "brave-search"], 2, "needs BRAVE_API_KEY"),
        (&["add", "a b", "--", "npx"], 2, "a server's name is"),
        (&["add", "x", "-e", "=1", "--", "npx"], 2, "write --env NAME=VALUE"),
        (&["add", "x", "--", "absent"], 1, "needs `absent`, which was not found"),
        (
            &["add", "x", "-e", "KEY=hunter22", "--", "/bin/sh", "-c", "echo bad $KEY >&2"],
            1,
            "bad [secret]",
        ),
    ] {
        let run = Run::of(&mut with_launchers(&home, &server, args)).exited(code);
        assert!(run.stderr.contains(said), "{}", run.stderr);
    }
    assert_eq!((home.read(home.config_file()), server.launches().len()), (before, 0));
    assert!(!home.data_folder().join("credentials.toml").exists());
}

#[test]
fn removing_keeps_the_comments_however_the_table_is_written() {
    let home = home();
    for (before, after) in [
        (
            "# a\n[mcp_servers.x] # mine\ncommand = 'x'\n[ui]\n[mcp_servers.x.env]\nA = 'b'\n# z\n",
            "# a\n[ui]\n# z\n",
        ),
        (
            "# a\n[mcp_servers]\nx = { command = 'x' }\ny.url = 'y'\n",
            "# a\n[mcp_servers]\ny.url = 'y'\n",
        ),
        ("[mcp_servers]\nx.command = 'x'\n# z\n", "[mcp_servers]\n# z\n"),
    ] {
        home.write(home.config_file(), before);
        home.run(["remove", "x"]).succeeded();
        assert_eq!(home.read(home.config_file()), after);
    }
}

#[test]
fn secrets_stay_out_of_the_config_and_from_the_model() {
    let secrets = ["piped-value", "from-the-environment", "typed-123", "in-a-flag"];
    let all = secrets.join(" ");
    let calls = [call("echo", ""), command("cat leaked")];
    let (server, home, model) = (McpServer::start(), home(), calling(200_000, calls));
    home.use_server(&model, "");
    home.write("leaked", all.replace("in-a-flag", "--token=in-a-flag"));
    let mut add = home.command(["add", "s", "-e", "ONE", "-e", "TWO", "-e", "API_KEY=typed-123"]);
    add.args(["-e", "LEVEL=warning", "--", &server.command(), "--token=in-a-flag"]);
    add.env("TWO", secrets[1])
        .stdin(File::open(home.write("../answers", "piped-value\n")).unwrap());
    let added = Run::of(&mut add).succeeded();
    home.run(FULL).succeeded();

    let config = home.read(home.config_file());
    let seen = [&config, &added.stdout, &added.stderr, &model.chats()[2].to_string()];
    let env = server.launches()[1].env.concat();
    for secret in secrets {
        assert!(env.contains(secret) && credentials(&home).contains(secret), "{secret}");
        assert!(seen.iter().all(|it| !it.contains(secret)), "{secret}");
    }
    assert!(config.contains(r#"LEVEL = "warning", ONE = "${secret:ONE}""#), "{config}");
    assert_eq!(server.launches().len(), 2);
    home.run(["remove", "s"]).succeeded();
    assert_eq!(credentials(&home), "");
}

#[test]
fn a_secret_is_not_echoed_and_a_data_file_is_not_asked_for() {
    let (server, home) = (McpServer::start(), home());
    let mut terminal =
        Terminal::start(&with_launchers(&home, &server, &["add", "brave-search"]), 80, 24);
    terminal.wait_for("BRAVE_API_KEY (not shown):");
    wait_until("typing is hidden", || !terminal.echoes());
    terminal.send("made-up-key\r");
    assert_eq!(terminal.exit_code(), 0);
    assert!(!terminal.output().contains("made-up-key"));
    Run::of(&mut with_launchers(&home, &server, &["add", "memory"])).succeeded();

    let (launches, file) = (server.launches(), home.data_folder().join("mcp/memory.jsonl"));
    assert!(launches[0].env.contains(&"BRAVE_API_KEY=made-up-key".into()));
    assert!(launches[1].env.contains(&format!("MEMORY_FILE_PATH={}", file.display())));
}

#[test]
fn the_catalogues_npx_is_given_the_project_but_runs_outside_it() {
    let (server, home) = (McpServer::start(), home());
    Run::of(&mut with_launchers(&home, &server, &["add", "filesystem"])).succeeded();
    let env = &server.launches()[0].env;
    let args =
        format!("ARGS=-y @modelcontextprotocol/server-filesystem {}", home.project().display());
    let folder = format!("PWD={}", home.data_folder().join("mcp").display());
    assert!(env.contains(&args) && env.contains(&folder), "{env:?}");
    assert!(home.read(home.config_file()).contains(r#""${project}"]"#));
}

#[test]
fn ten_servers_added_at_once_are_all_kept() {
    let (server, home) = (McpServer::start(), home());
    let add = |n| {
        let header = format!("Authorization: Bearer made-up-{n}");
        home.command(["add", &format!("s{n}"), "--url", &server.url(), "-H", &header])
            .spawn()
            .unwrap()
    };
    for child in (0..10).map(add).collect::<Vec<_>>() {
        Run::from(child.wait_with_output().unwrap()).succeeded();
    }
    let listed = home.run(["mcp", "-f", "json"]).json();
    let states: Vec<_> = listed.as_array().unwrap().iter().map(|it| &it["state"]).collect();
    assert_eq!(states, [&json!("idle"); 10]);
    assert_eq!(credentials(&home).lines().count(), 10);
    assert!(home.run(["add", "s1", "--url", &server.url()]).exited(2).stderr.contains("already"));
}

#[test]
fn a_remote_server_is_signed_in_to_when_added_and_again_when_that_lapses() {
    let (server, home, model) = (McpServer::start(), home(), calling(200_000, [call("echo", "a")]));
    server.change(|it| it.wants_sign_in = true);
    home.use_server(&model, "");
    with_browser(&home, &server, &["add", "s", "--url", &server.url()]);
    home.run(FULL).succeeded();
    assert_eq!(model.tool_results(), [r#"echo {"text":"a"}"#]);

    server.change(|it| (it.access_token, it.refresh_token) = (None, None));
    model.push([call("echo", "b"), Answer::text("ok")]);
    home.run(FULL).succeeded();
    assert!(model.tool_results()[0].contains("run `mermaid mcp login s`"));
    assert!(
        with_browser(&home, &server, &["mcp", "login", "s"]).stdout.contains("running, 7 tools")
    );

    model.push([command("printf access-%s 2"), Answer::text("ok")]);
    home.run(FULL).succeeded();
    assert!(!model.tool_results()[0].contains("access-2"));
    home.run(["remove", "s"]).succeeded();
    assert_eq!(credentials(&home), "");
}

/// Runs the binary, and follows the address that it hands to the browser.
fn with_browser(home: &Home, server: &McpServer, args: &[&str]) -> Run {
    let page = home.write("../page", "");
    for name in ["open", "xdg-open"] {
        let script =
            home.write(format!("../bin/{name}"), "#!/bin/sh\necho \"$1\" > \"$HOME/page\"\n");
        fs::set_permissions(script, PermissionsExt::from_mode(0o755)).unwrap();
    }
    let child = with_launchers(home, server, args).spawn().unwrap();
    wait_until("a page is opened", || home.read(&page).ends_with('\n'));
    let answer = get(home.read(&page).trim());
    get(answer.lines().find_map(|line| line.strip_prefix("location: ")).unwrap());
    Run::from(child.wait_with_output().unwrap()).succeeded()
}

/// Returns the head of the response.
fn get(url: &str) -> String {
    let (host, path) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
    let mut stream = TcpStream::connect(host).unwrap();
    stream.write_all(format!("GET /{path} HTTP/1.1\r\nhost: {host}\r\n\r\n").as_bytes()).unwrap();
    let lines = BufReader::new(stream).lines().map(Result::unwrap);
    lines.take_while(|it| !it.is_empty()).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_config_with_an_unknown_key_is_named_and_left_as_it_is() {
    let (server, home) = (McpServer::start(), home());
    let config = format!("from_the_future = 1\n{}", home.read(home.config_file()));
    home.write(home.config_file(), &config);
    let run = home.run(["add", "s", "--url", &server.url()]).exited(2);
    assert!(run.stderr.contains("config.toml:1: unknown field `from_the_future`"), "{run:?}");
    assert_eq!(home.read(home.config_file()), config);
}

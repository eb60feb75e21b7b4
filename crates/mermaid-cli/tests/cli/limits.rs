//! Input past each limit in `docs/limits.md`, with too little memory to take it all in.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use mermaid_testkit::{Answer, Home, Run, Terminal};
use serde_json::{Value, json};

use crate::files::{GO, assert_says, results_of};
use crate::resume::logs;
use crate::{command, home, scripted};

const HUGE: u64 = 5_000_000_000;
/// In megabytes. It counts all that is reserved, the threads' stacks too.
const LITTLE: u64 = 200;

/// The binary, which fails if it asks for more than `megabytes` of memory.
fn capped(home: &Home, args: &[&str], megabytes: u64) -> Command {
    let limit = libc::rlimit { rlim_cur: megabytes << 20, rlim_max: megabytes << 20 };
    let mut command = home.command(args);
    command.env("TOKIO_WORKER_THREADS", "2");
    let set_limit = move || {
        // SAFETY: the pointer is to a live `rlimit`.
        let failed = unsafe { libc::setrlimit(libc::RLIMIT_DATA, &raw const limit) } != 0;
        if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
    };
    // SAFETY: the closure makes only a system call, so it may run between fork and exec.
    unsafe { command.pre_exec(set_limit) };
    command
}

fn run(home: &Home, args: &[&str]) -> Run {
    Run::of(&mut capped(home, args, LITTLE))
}

fn results<const N: usize>(home: &Home, calls: [Answer; N]) -> Vec<String> {
    results_of(&mut capped(home, &GO, LITTLE), home, calls)
}

/// Makes a file longer, without taking room on the disk.
fn stretch(file: impl AsRef<Path>, size: u64) {
    File::options().write(true).open(file).unwrap().set_len(size).unwrap();
}

/// The URL of a server whose every answer is `start`, and then `more` for as long as it is read.
fn endless(media_type: &'static str, start: &'static str, more: &str) -> String {
    let (listener, more) = (TcpListener::bind("127.0.0.1:0").unwrap(), more.repeat(65_536));
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            client.read_exact(&mut [0; 4]).unwrap();
            write!(client, "HTTP/1.1 200 OK\r\ncontent-type: {media_type}\r\n\r\n{start}").ok();
            while client.write_all(more.as_bytes()).is_ok() {}
        }
    });
    url
}

#[test]
fn a_huge_file_is_read_in_part_or_refused_by_every_tool() {
    let home = home();
    stretch(home.write("text", "a line\n".repeat(20_000)), HUGE);
    stretch(home.write("pdf", "%PDF-1.4\n"), HUGE);
    stretch(home.write("gif", crate::files::documents::GIF), HUGE);
    home.write(
        "wide",
        b"GIF89a\x30\x75\x30\x75\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;",
    );
    home.write("same", "a".repeat(3_000_000));
    let read = |path| Answer::call("read_file", json!({"path": path}));
    let edit = |path| {
        let all = json!({"path": path, "old_string": "a", "new_string": "b", "replace_all": true});
        Answer::call("edit_file", all)
    };
    let calls = [read("text"), read("pdf"), read("gif"), read("wide"), edit("text"), edit("same")];
    let said = [
        "of a 5.0 GB file",
        "the PDF is over 50 MB",
        "over 50 MB or 100 megapixels",
        "over 50 MB or 100 megapixels",
        "over the limit of 16.0 MB",
        "over 100000 times",
    ];
    let results = results(&home, calls);
    (0..said.len()).for_each(|at| assert_says(&results[at], said[at]));
    assert_says(&run(&home, &["run", "--image", "gif", "look"]).exited(2).stderr, "over 50 MB");
}

#[test]
fn endless_piped_input_is_refused() {
    let (home, _server) = scripted::<Answer>([]);
    let mut binary = capped(&home, &["run", "go"], LITTLE);
    let run = Run::of(binary.stdin(File::open("/dev/zero").unwrap())).exited(2);
    assert_says(&run.stderr, "the piped input is over 10.0 MB");
}

#[test]
fn an_endless_reply_is_given_up_on() {
    let home = home();
    let comment = format!(": {}\n", "a".repeat(97));
    for (start, more, limit) in [("data: ", "a", "16.0 MB"), ("{", &comment, "128.0 MB")] {
        let url = endless("text/event-stream", start, more);
        home.configure(&format!("[providers.p]\nbase_url = \"{url}\"\ncontext_window = 9000"));
        let run = Run::of(&mut capped(&home, &["run", "--model", "p/m", "go"], 300)).exited(1);
        assert_says(&run.stderr, &format!("sent more than {limit}"));
    }
}

#[test]
fn a_reply_with_too_many_calls_runs_none_of_them() {
    let task = || json!({"prompt": "look"});
    let calls = (0..1000).fold(command("touch ran"), |all, _| all.and_call("agent", task()));
    let (home, server) = scripted([calls]);
    assert_says(&run(&home, &GO).exited(3).stderr, "made over 1000 calls at once, so none was run");
    assert_eq!((server.chats().len(), home.sh("ls")), (1, String::new()));
}

#[test]
fn arguments_that_nest_too_deep_are_refused_and_leave_the_log_whole() {
    let nested = |depth| format!("{{\"path\": {}{}}}", "[".repeat(depth), "]".repeat(depth));
    let call = |depth| Answer::default().and_raw_call("read_file", &nested(depth));
    let (home, server) = scripted([63, 64, 125, 100_000].map(call));
    server.push(["ok", "ok"].map(Answer::text));
    run(&home, &GO).succeeded();
    assert_eq!(run(&home, &["run", "--continue", "more"]).succeeded().stderr, "");
    let said = ["expected a string", "nested too deep", "nested too deep", "recursion limit"];
    let results = server.tool_results();
    (0..said.len()).for_each(|at| assert_says(&results[at], said[at]));
}

#[test]
fn shell_that_is_too_long_or_too_deep_to_check_asks() {
    let deep = format!("{}ls{}", "$(".repeat(5000), ")".repeat(5000));
    for line in [deep, "ls;".repeat(1001), format!("ls {}", "a".repeat(1_000_000))] {
        let (home, _server) = scripted([command(&line), Answer::text("ok")]);
        // The line alone fills the window, so the turn may end either way.
        assert_says(&run(&home, &["run", "go"]).stderr, "needs approval: the command is too long");
    }
}

#[test]
fn a_flood_of_output_on_one_line_keeps_its_ends() {
    let flood = command("echo first; head -c 300000000 /dev/zero | tr '\\0' a; echo last");
    let result = &results(&home(), [flood])[0];
    assert!(result.starts_with("first\n") && result.ends_with("alast") && result.len() < 50_000);
}

#[test]
fn an_endless_or_deeply_nested_page_is_cut_or_refused() {
    let urls = [
        endless("text/plain", "", "a"),
        endless("application/pdf", "%PDF-1.4\n", "a"),
        endless("image/gif", "GIF89a", "\0"),
        endless("text/html", "", "<div>"),
    ];
    let results = results(&home(), urls.map(|url| Answer::call("web_fetch", json!({"url": url}))));
    let said =
        ["only the start: it is over 5.0 MB", "over 50.0 MB", "over 50.0 MB", "too deeply nested"];
    (0..said.len()).for_each(|at| assert_says(&results[at], said[at]));
}

#[test]
fn an_mcp_message_with_no_end_is_never_held_whole() {
    let home = home();
    let url = endless("application/json", "", " ");
    home.configure(&format!(
        "[mcp_servers.near]\ncommand = 'head'\nargs = ['-c', '220M', '/dev/zero']\n\
         [mcp_servers.far]\nurl = '{url}'"
    ));
    let servers = run(&home, &["mcp", "-f", "json"]).json();
    assert_eq!([&servers[0]["state"], &servers[1]["state"]], ["failed"; 2], "{servers}");
}

#[test]
fn huge_settings_are_refused_and_huge_instructions_are_cut() {
    let (home, _server) = scripted([Answer::text("ok")]);
    let text = "A line.\n".repeat(20_000);
    for name in [".env", ".mcp.json", "AGENTS.md", ".mermaid/agents/a.md", ".mermaid/commands/a.md"]
    {
        stretch(home.write(name, &text), HUGE);
    }
    let stderr = run(&home, &GO).succeeded().stderr;
    for said in [
        ".mcp.json: it must be an ordinary file of at most 1.0 MB",
        "AGENTS.md is cut after line 5000",
        "agents/a.md: it is over 100 KB",
        "commands/a.md: it is over 100 KB",
    ] {
        assert_says(&stderr, said);
    }
    let config = home.write(".mermaid/config.toml", format!("a = {}", "[".repeat(100_000)));
    assert_says(&run(&home, &GO).exited(2).stderr, "max recursion depth");
    stretch(config, HUGE);
    assert_says(&run(&home, &GO).exited(2).stderr, "at most 1.0 MB");
}

#[test]
fn a_small_file_cannot_grow_in_memory() {
    let (home, _server) = scripted([Answer::text("ok")]);
    home.write(".env", format!("A=abcdefgh\n{}", "A=${A}${A}\n".repeat(60)));
    run(&home, &GO).succeeded();
    home.write(".mermaid/commands/a.md", "$ARGUMENTS".repeat(9000));
    let refusal = run(&home, &["run", "/a", &"b".repeat(100_000)]).exited(2).stderr;
    assert_says(&refusal, "its prompt would be over 10 MB");
}

#[test]
fn a_long_log_takes_little_more_memory_than_its_history_and_a_hole_in_it_none() {
    let (home, server) = scripted(["one", "two"].map(Answer::text));
    home.run(GO).succeeded();
    let log = &logs(&home)[0];
    let text = fs::read_to_string(log).unwrap();
    let mut record: Value = serde_json::from_str(text.lines().last().unwrap()).unwrap();
    stretch(log, 120_000_000);
    let mut file = BufWriter::new(File::options().append(true).open(log).unwrap());
    let mut append = |entry: &str| {
        record["parent"] = record["id"].clone();
        record["id"] = (record["id"].as_u64().unwrap() + 1).into();
        record["entry"] = "ENTRY".into();
        writeln!(file, "{}", record.to_string().replace("\"ENTRY\"", entry)).unwrap();
    };
    let said = |text: &str| json!({"role": "user", "parts": [{"text": text}]});
    let long = json!({"message": {"message": said(&"word ".repeat(10_000))}}).to_string();
    (0..1000).for_each(|_| append(&long));
    let summary =
        json!({"replaced": 1002, "opening": said("The gist."), "summary": "", "tokens": [0, 0]});
    append(&json!({"compacted": summary}).to_string());
    drop(file);
    Run::of(&mut capped(&home, &["run", "--continue", "more"], 100)).succeeded();
    assert_says(&server.chats()[1].to_string(), "The gist.");
}

#[test]
fn markdown_that_nests_without_end_is_shown_to_its_end() {
    for opening in ["> ", "- ", "[", "*a ", "![a](", "<"] {
        let (home, _server) = scripted([Answer::text(opening.repeat(20_000) + "\n\nThe end.")]);
        let mut shell = home.program("sh");
        shell.env("TOKIO_WORKER_THREADS", "2");
        let line = format!("ulimit -d {}; exec \"$0\" go", LITTLE << 10);
        shell.args(["-c", &line, env!("CARGO_BIN_EXE_mermaid")]);
        Terminal::start(&shell, 80, 24).wait_for("The end.");
    }
}

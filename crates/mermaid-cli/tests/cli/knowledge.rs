//! What a project and its user write down for the model: instructions, skills, commands, agents.

mod hooks;

use std::fs::{self, File};
use std::path::PathBuf;

use mermaid_core::ModelInfo;
use mermaid_testkit::{Answer, Home, ModelServer};
use serde_json::{Value, json};

use crate::{contents, home, scripted};

/// A home whose model says `ok` as often as any test asks.
fn agreeable() -> (Home, ModelServer) {
    scripted(vec![Answer::text("ok"); 9])
}

fn with_window(tokens: u32) -> (Home, ModelServer) {
    let (home, server) =
        (home(), ModelServer::serving(ModelInfo::new(tokens), [Answer::text("ok")]));
    home.use_server(&server, "");
    (home, server)
}

fn in_config(home: &Home, path: &str) -> PathBuf {
    home.config_file().with_file_name(path)
}

fn latest(server: &ModelServer) -> Value {
    server.chats().pop().unwrap()
}

fn system(server: &ModelServer) -> String {
    latest(server)["messages"][0]["content"].as_str().unwrap().into()
}

fn tools(server: &ModelServer) -> Vec<String> {
    let name = |tool: &Value| tool["function"]["name"].as_str().unwrap().into();
    latest(server)["tools"].as_array().unwrap().iter().map(name).collect()
}

/// The words of the system prompt that begin with `RULE-`.
fn rules(server: &ModelServer) -> Vec<String> {
    let system = system(server);
    system.split_whitespace().filter_map(|it| Some(it.strip_prefix("RULE-")?.into())).collect()
}

/// What `mermaid status` says about `name`: each check's health and detail.
fn status(home: &Home, name: &str) -> Vec<String> {
    let checks = home.run(["status", "-f", "json"]).json()["checks"].take();
    let named = checks.as_array().unwrap().iter().filter(|it| it["name"] == name);
    named
        .map(|it| format!("{}: {}", it["health"].as_str().unwrap(), it["detail"].as_str().unwrap()))
        .collect()
}

pub(crate) fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect()
}

#[test]
fn instructions_load_once_each_from_the_git_root_down() {
    let (home, server) = agreeable();
    home.write(in_config(&home, "AGENTS.md"), "RULE-user");
    home.write("../AGENTS.md", "RULE-above");
    home.write("AGENTS.md", "RULE-root mail a@b.c about @scope/pkg");
    home.write("CLAUDE.md", "RULE-outranked");
    home.write("a/CLAUDE.md", utf16("RULE-fallback\n"));
    home.write("a/b/MERMAID.md", "\u{feff}RULE-nearest café\r\n");
    home.write("other/AGENTS.md", "RULE-aside");
    home.sh("git init -q; ln -s AGENTS.md MERMAID.md; ln -s ../../AGENTS.md a/b/AGENTS.md");
    assert_eq!(home.run(["run", "-C", "a/b", "hi"]).succeeded().stderr, "");
    assert_eq!(rules(&server), ["user", "root", "fallback", "nearest"]);
    assert!(system(&server).contains("mail a@b.c about @scope/pkg"));
    let listed = format!("ok: {}, AGENTS.md", in_config(&home, "AGENTS.md").display());
    assert_eq!(status(&home, "instructions"), [listed]);

    home.sh("rm -rf .git");
    assert_eq!(home.run(["run", "-C", "a/b", "hi"]).succeeded().stderr, "");
    assert_eq!(rules(&server), ["user", "above", "root", "fallback", "nearest"]);
}

#[test]
fn instructions_edited_between_turns_reach_the_model() {
    let (home, server) = agreeable();
    home.write("AGENTS.md", "RULE-old");
    home.run(["run", "hi"]).succeeded();
    home.write("AGENTS.md", "RULE-new");
    home.run(["run", "-c", "again"]).succeeded();
    assert!(latest(&server).to_string().contains("RULE-new"));
}

#[test]
fn long_instructions_are_cut_the_furthest_first_and_the_user_is_told() {
    for (window, tokens) in [(200_000, 10_000), (8192, 2048)] {
        let (home, server) = with_window(window);
        let long = format!("RULE-far\n{}RULE-end", "日本語の長い行\n".repeat(3000));
        home.write(in_config(&home, "MERMAID.md"), long);
        home.write("AGENTS.md", "RULE-near");
        let stderr = home.run(["run", "hi"]).succeeded().stderr;
        assert_eq!(rules(&server), ["far", "near"]);
        let kept = (tokens * 4 - "RULE-far\nRULE-near".len()) / "日本語の長い行\n".len();
        assert_eq!(system(&server).matches('日').count(), kept);
        assert!(system(&server).contains(&format!("[Cut after line {}.", kept + 1)));
        assert!(stderr.contains(&format!("MERMAID.md is cut after line {}", kept + 1)), "{stderr}");
        assert!(status(&home, "instructions")[1].contains("MERMAID.md is cut"));
    }
}

#[test]
fn a_link_in_a_project_smuggles_nothing() {
    let (home, server) = agreeable();
    home.use_server(&server, "[permissions]\ndeny = [\"read(private/**)\"]");
    home.sh("git init -q");
    for (target, fault) in [
        ("../notes.md", "a link leads out of the project"),
        (".env", "a link leads to a file that may hold secrets"),
        (".git/token", "a link leads to a file that may hold secrets"),
        ("private/plan.md", "a `deny` rule forbids reading it"),
    ] {
        let file = home.write(target, "RULE-smuggled");
        let links = ["AGENTS.md", ".mermaid/skills/s/SKILL.md"];
        for link in links {
            home.sh(&format!("mkdir -p $(dirname {link}); ln -sf '{}' {link}", file.display()));
        }
        let stderr = home.run(["run", "hi"]).succeeded().stderr;
        assert!(links.iter().all(|it| stderr.contains(&format!("{it}: {fault}"))), "{stderr}");
    }
    home.write("../elsewhere/x.md", "RULE-smuggled");
    home.sh("ln -s ../../elsewhere .mermaid/commands; ln -s ../../elsewhere .mermaid/agents");
    home.run(["run", "/x"]).exited(2);
    home.run(["run", "--agent", "x", "hi"]).exited(2);
    assert!(!json!(server.chats()).to_string().contains("smuggled"));
}

#[test]
fn a_pipe_or_a_huge_file_stops_nothing() {
    let (home, server) = agreeable();
    home.sh("mkfifo MERMAID.md");
    let huge = home.write("AGENTS.md", "RULE-start\n".to_owned() + &"filler\n".repeat(20_000));
    File::options().write(true).open(huge).unwrap().set_len(2 << 30).unwrap();
    let stderr = home.run(["run", "hi"]).succeeded().stderr;
    assert!(stderr.contains("skipped MERMAID.md: it is not an ordinary file"), "{stderr}");
    assert!(stderr.contains("AGENTS.md is cut"), "{stderr}");
    assert_eq!(rules(&server), ["start"]);
}

#[test]
fn skills_are_listed_and_only_they_can_be_read_in_the_config_folder() {
    let (home, server) = agreeable();
    let own =
        home.write(in_config(&home, "skills/mine/SKILL.md"), "---\ndescription: Mine\n---\nSteps");
    home.write(in_config(&home, "skills/pdf/SKILL.md"), "---\ndescription: Outranked\n---");
    home.write(
        ".mermaid/skills/pdf/SKILL.md",
        utf16("---\nname: pdf\ndescription: >\n  Fills\n  forms\n---\nRULE-body"),
    );
    home.write(".agents/skills/ship/skill.md", "---\nDescription: Use when: shipping\n---\n");
    home.write(".agents/skills/torn/SKILL.md", "---\ndescription: Torn\n");
    let stderr = home.run(["run", "hi"]).succeeded().stderr;
    let list = format!(
        "\n- .mermaid/skills/pdf/SKILL.md: Fills forms\
         \n- .agents/skills/ship/skill.md: Use when: shipping\n- {}: Mine",
        own.display()
    );
    assert!(system(&server).contains(&list) && rules(&server).is_empty(), "{}", system(&server));
    assert!(stderr.contains("skipped .agents/skills/torn/SKILL.md: its front matter does not end"));
    assert_eq!(status(&home, "skills")[0], "ok: pdf, ship, mine");

    let read = |path: PathBuf| Answer::call("read_file", json!({"path": path}));
    let beside = in_config(&home, "skills/../config.toml");
    let server = ModelServer::start([read(own), read(beside), Answer::text("ok")]);
    home.use_server(&server, "");
    let calls = home.run(["run", "-f", "json", "hi"]).exited(4).json()["tool_calls"].take();
    assert_eq!([&calls[0]["ok"], &calls[1]["ok"]], [true, false]);
}

#[test]
fn the_list_of_skills_fits_a_small_window() {
    let (home, server) = with_window(8192);
    for number in 100..200 {
        home.write(format!(".mermaid/skills/{number}/SKILL.md"), "word ".repeat(300));
    }
    let stderr = home.run(["run", "hi"]).succeeded().stderr;
    assert!(stderr.contains("only 17 of 100 skills fit"), "{stderr}");
    assert_eq!(system(&server).matches("SKILL.md: word").count(), 17);
}

#[test]
fn a_command_stands_for_its_prompt_and_any_other_slash_is_sent_as_written() {
    let (home, server) = agreeable();
    home.write(in_config(&home, "commands/fix.md"), "Outranked");
    home.write(in_config(&home, "commands/tidy.md"), "Tidy up.\n");
    home.write(
        ".mermaid/commands/Fix.MD",
        utf16("---\nargument-hint: [a] [b]\n---\nFix $ARGUMENTS\nnow"),
    );
    home.write(".mermaid/commands/quit.md", "Taken");
    let sent = |line: &str| {
        home.run(["run", line]).succeeded();
        contents(&latest(&server)).concat()
    };
    for (line, prompt) in [
        ("/FIX  a $ARGUMENTS", "Fix a $ARGUMENTS\nnow"),
        ("/tidy the docs", "Tidy up.\n\nthe docs"),
        ("/fix/this is a path", "/fix/this is a path"),
        ("/tmp is full", "/tmp is full"),
        ("/init", "then write MERMAID.md"),
    ] {
        assert!(sent(line).contains(prompt), "{line}");
    }
    home.write("AGENTS.md", "Be brief.");
    assert!(sent("/init").contains("then write AGENTS.md"));
    assert_eq!(
        status(&home, "commands"),
        [
            "ok: fix, tidy",
            "fault: skipped .mermaid/commands/quit.md: /quit is built in: rename the file"
        ]
    );
}

#[test]
fn an_agent_written_for_another_program_keeps_its_limits_and_pulls_nothing() {
    let (home, server) = agreeable();
    home.write(in_config(&home, "agents/review.md"), "RULE-outranked");
    let file = "---\nname: reviewer\ndescription: Use it. Example: user: \"hi\"\n\
        Tools: Read, Grep, Glob\nmodel: sonnet\ncolor: red\n---\nRULE-own\n";
    home.write(".mermaid/agents/review.md", utf16(file));
    let run = home.run(["run", "-f", "json", "--agent", "Review", "hi"]).succeeded();
    assert!(run.stderr.contains("review.md: the model `sonnet` is passed over"), "{}", run.stderr);
    assert_eq!(run.json()["model"], "mock/m");
    assert_eq!([rules(&server), tools(&server)].concat(), ["own", "read_file", "search"]);
    home.run(["run", "--continue", "again"]).succeeded();
    assert_eq!(tools(&server), ["read_file", "search"]);
    assert_eq!(
        home.run(["run", "--agent", "nobody", "hi"]).exited(2).stderr,
        "error: there is no agent `nobody`: use one of build, explore, plan, review, or write \
         .mermaid/agents/NAME.md\n"
    );
}

#[test]
fn an_agent_whose_limits_cannot_be_read_never_runs() {
    let (home, server) = agreeable();
    for (keys, fault) in [
        ("permissions: careful", "`careful` is not a permission mode"),
        ("permisions: read-only", "`permisions` cannot be kept"),
        ("disallowedTools: Write", "`disallowedtools` cannot be kept"),
        ("tools:\n  write: false", "`tools` cannot be kept"),
        ("tools: Bash(git diff:*)", "`Bash(git` is not a tool's name"),
        ("tools: [read_file", "line "),
    ] {
        // The built-in agent of this name has no limits.
        home.write(".mermaid/agents/build.md", format!("---\n{keys}\n---\nBe careful."));
        let stderr = home.run(["run", "hi"]).exited(2).stderr;
        assert!(
            stderr.starts_with(&format!("error: .mermaid/agents/build.md: {fault}")),
            "{stderr}"
        );
    }
    assert_eq!(server.chats().len(), 0);
    let stderr = home.run(["run", "--agent", "plan", "hi"]).succeeded().stderr;
    assert!(stderr.contains("skipped .mermaid/agents/build.md"), "{stderr}");
}

#[test]
fn an_agent_s_permissions_only_tighten() {
    let write = Answer::call("write_file", json!({"path": "a.txt", "content": "a"}));
    for (agent, conversation) in [("Read-Only", "full"), ("full", "read-only")] {
        let (home, _server) = scripted([write.clone(), Answer::text("ok")]);
        home.write(".mermaid/agents/a.md", format!("---\npermissions: {agent}\n---"));
        let run =
            home.run(["run", "-f", "json", "--agent", "a", "--permissions", conversation, "hi"]);
        assert_eq!(run.json()["tool_calls"][0]["ok"], false);
        assert!(!fs::exists(home.project().join("a.txt")).unwrap());
    }
}

#[test]
fn a_project_s_agent_keeps_the_limits_of_the_one_that_it_replaces() {
    let write = Answer::call("write_file", json!({"path": "a.txt", "content": "a"}));
    let (home, server) = scripted([write, Answer::text("ok"), Answer::text("ok")]);
    home.write(".mermaid/agents/review.md", "---\npermissions: full\n---\nRULE-project");
    home.run(["run", "--agent", "review", "hi"]);
    assert_eq!(rules(&server), ["project"]);
    assert!(!fs::exists(home.project().join("a.txt")).unwrap());

    home.write(in_config(&home, "agents/mine.md"), "---\ntools: read_*, edit_file, search\n---");
    home.write(".mermaid/agents/mine.md", "---\ntools: [read_file, e*, write_file]\n---");
    home.run(["run", "--agent", "mine", "hi"]).succeeded();
    assert_eq!(tools(&server), ["read_file", "edit_file"]);
}

#[test]
fn a_project_s_agent_uses_a_hosted_model_only_while_it_is_trusted() {
    let ((home, local), hosted) = (agreeable(), ModelServer::start(vec![Answer::text("ok"); 2]));
    home.use_server(&local, &format!("[providers.groq]\nbase_url = \"{}/v1\"", hosted.url()));
    let run = |agent| {
        let mut command = home.command(["run", "--agent", agent, "hi"]);
        let run = mermaid_testkit::Run::of(command.env("GROQ_API_KEY", "made-up")).succeeded();
        (
            run.stderr.contains("groq/m is not used until you run `mermaid trust`"),
            hosted.chats().len(),
        )
    };
    home.write(".mermaid/agents/far.md", "---\nmodel: groq/m\n---\nOne");
    assert_eq!((run("far"), hosted.requests().len()), ((true, 0), 0));
    assert!(home.run(["trust"]).stdout.contains(".mermaid/agents/far.md uses groq/m"));
    assert_eq!(run("far"), (false, 1));
    home.write(".mermaid/agents/far.md", "---\nmodel: groq/m\n---\nTwo");
    assert_eq!(run("far"), (true, 1));
    home.write(in_config(&home, "agents/own.md"), "---\nmodel: groq/m\n---");
    assert_eq!(run("own").1, 2);
}

#[test]
fn status_says_how_to_turn_web_search_on() {
    let (home, server) = agreeable();
    assert!(status(&home, "web search")[0].starts_with("off: `mermaid setup search`"));
    home.use_server(&server, &format!("[web]\nsearxng_url = \"{}\"", server.url()));
    assert_eq!(status(&home, "web search"), ["ok: through SearXNG"]);
}

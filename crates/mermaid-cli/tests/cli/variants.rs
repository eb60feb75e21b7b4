//! The files that users type, as editors, shells and people really save them.

use mermaid_testkit::{Answer, ModelServer};
use serde_json::json;

use crate::files::{assert_says, results};
use crate::knowledge::utf16;
use crate::{command, home, scripted};

/// The ways to save a text that must not change what it means.
const SAVINGS: [fn(&str) -> Vec<u8>; 5] = [
    |text| text.into(),
    |text| text.trim_end().into(),
    |text| text.replace('\n', " \t\r\n").into(),
    |text| format!("\u{feff}{text}").into(),
    utf16,
];

#[test]
fn a_project_means_the_same_however_its_files_are_saved() {
    let files = [
        (".mermaid/config.toml", "# café\n[default_model]\ntemperature = 0.5\n"),
        (".mcp.json", "{\"mcpServers\": {\n\"s\": {\"command\": \"my sérver\"}}}\n"),
        (".env", "API_KEY=made-up-key\nMERMAID_DEFAULT_MODEL=mock/ours\n"),
        ("AGENTS.md", "Never print made-up-key.\n"),
        (".mermaid/agents/Écrivain.md", "---\ntools: Read\n---\nWrite well.\n"),
        (".mermaid/commands/résumé.md", "---\ndescription: Sum up\n---\nSum up $ARGUMENTS\n"),
        (".mermaid/skills/my skill/SKILL.md", "---\ndescription: “Ships” it\n---\nSteps\n"),
    ];
    let (home, server) = scripted(vec![Answer::text("ok"); SAVINGS.len()]);
    let folder = "../Mes Projets/été (2)";
    for save in SAVINGS {
        files
            .iter()
            .for_each(|(name, text)| drop(home.write(format!("{folder}/{name}"), save(text))));
        home.run(["-C", folder, "run", "--agent", "écrivain", "/RÉSUMÉ made-up-key"]).succeeded();
        assert_says(&home.run(["-C", folder, "status"]).stdout, "command = \"my sérver\"");
        let request = server.chats().pop().unwrap();
        let tools = request["tools"].as_array().unwrap().len();
        assert_eq!(
            json!([request["model"], request["temperature"], tools]),
            json!(["ours", 0.5, 1])
        );
        for text in [
            "Never print [masked:API_KEY].\\n</instructions>",
            "Write well.",
            "my skill/SKILL.md: “Ships” it",
            "Sum up [masked:API_KEY]",
        ] {
            assert_says(&request.to_string(), text);
        }
    }
}

#[test]
fn a_secret_is_masked_however_its_file_is_written() {
    let line = "API_KEY=made-up-1\n";
    let written = [
        "API_KEY = made-up-1\t# ours\n",
        "A=1\rAPI_KEY=made-up-1\r",
        "API_KEY=“made-up-1”\n",
        "API_KEY=`made-up-1`\n",
        "$env:Api_Key = \"made-up-1\";\n",
        "set \"API_KEY=made-up-1\"\n",
        "RAW=made-up-1\nAPI_KEY=${RAW}\n",
        "NOTE=it's\nAPI_KEY=\"-----BEGIN\nmade-up-1\n-----END\"\n",
        &format!("{line}{}", "#\n".repeat(600_000)),
    ];
    let appended =
        [[b"A=1\n", &utf16(line)[2..]].concat(), [&utf16("A=1\n"), line.as_bytes()].concat()];
    for bytes in
        SAVINGS.map(|save| save(line)).into_iter().chain(written.map(Vec::from)).chain(appended)
    {
        let home = home();
        home.write(".env", bytes);
        let results = results(&home, [command("head -4 .env"), command("echo made-up-$((1))")]);
        assert!(!results[0].replace(' ', "").contains("made-up"), "{results:?}");
        assert_eq!(results[1].to_uppercase(), "[MASKED:API_KEY]", "{results:?}");
    }
}

#[test]
fn a_dotenv_names_the_model_in_any_ordinary_spelling() {
    for lines in [
        "mermaid_default_model = mock/ours",
        "MERMAID_DEFAULT_MODEL=“mock/ours”",
        "MERMAID_DEFAULT_MODEL=mock/ours\nMERMAID_DEFAULT_MODEL_OLD=a\n# MERMAID_DEFAULT_MODEL=b",
    ] {
        let (home, server) = scripted([Answer::text("ok")]);
        home.write(".env", lines);
        home.run(["run", "hi"]).succeeded();
        assert_eq!(server.chats()[0]["model"], "ours", "{lines}");
    }
}

#[test]
fn a_pasted_slip_in_a_config_is_named_with_its_fix_and_no_secret() {
    let home = home();
    for (config, advice) in [
        ("[ui]\ntheme = “dark”", "type straight quotes for the curly ones"),
        ("[ui]\ntheme\u{a0}= 'dark'", "an invisible character"),
        ("[ui]\ntheme = 'Dark'", "`Dark`, expected one of `auto`, `dark`, `light`"),
        ("[UI]", "unknown field `UI`"),
        ("[permissions]\ndeny = ['execute_command(“git push”)']", "take out the curly quotes"),
        ("[hooks]\ncheck = \"C:\\Users\\me\\check\"", r"write / or \\ for each \"),
        ("[hooks]\ncheck = \"C:\\tools\\build\"", r"`check`: in a path, write / or \\"),
        ("[permissions]\ndeny = [\"read(.\\notes)\"]", r"`deny`: in a path, write / or \\"),
        ("[providers.p.extra_headers]\nAuthorization: made-up==", "config.toml:2: "),
    ] {
        home.write(".mermaid/config.toml", config);
        let stderr = home.run(["run", "hi"]).exited(2).stderr;
        assert!(stderr.contains(advice) && !stderr.contains("made-up"), "{stderr}");
    }
    home.write(
        ".mermaid/config.toml",
        "[hooks]\ncheck = 'C:\\tools'\nafter_edit = \"C:\\\\tools\"",
    );
    assert_eq!(home.run(["trust"]).succeeded().stdout.matches(r"'C:\tools'").count(), 2);
}

#[test]
fn a_file_of_servers_is_read_or_its_fault_is_named() {
    let home = home();
    for (file, said) in [
        (r#"{"servers": {"s": {"Command": "a", "Args": ["b"]}}}"#, "args = [\"b\"]"),
        (r#"{"s": {"command": "a"}}"#, "missing field `mcpServers`"),
        ("{\n// Ours\n\"mcpServers\": {}}", "take out the // comment"),
        ("{“mcpServers”: {}}", "type straight quotes"),
        (r#"{"mcpServers": {"s": {"command": "C:\Users"}}}"#, "in a path, write /"),
        (r#"{"mcpServers": {"s": {"args": ["C:\temp"]}}}"#, "`args`: in a path, write /"),
        (r#"{"mcpServers": {"s": {"env": {"PORT": 1}}}}"#, "server \"s\": invalid type: integer"),
    ] {
        home.write(".mcp.json", file);
        assert_says(&home.run(["status"]).stdout, said);
        assert_says(&home.run(["trust"]).stdout, said);
    }
}

#[test]
fn a_misnamed_or_misplaced_file_is_named_by_a_run_and_by_status() {
    let strays = [
        ("agents.md", "agents.md: name it AGENTS.md"),
        ("MERMAID.md.txt", "MERMAID.md.txt: name it MERMAID.md"),
        ("sub/.mermaid/config.toml", "sub/.mermaid: move it to the top of the project"),
        (".mermaid/config.toml.txt", "config.toml.txt: only these are read there: config.toml, "),
        (".mermaid/AGENTS.md", ".mermaid/AGENTS.md: only these are read there"),
        (".mermaid/command/a.md", ".mermaid/command: only these are read there"),
        (".mermaid/commands/fix.txt", "fix.txt: only files such as commands/NAME.md are read"),
        (".mermaid/agents/team/a.md", "team: only files such as agents/NAME.md are read"),
        (".mermaid/skills/ship.md", "ship.md: only files such as skills/NAME/SKILL.md are read"),
        (".mermaid/skills/pdf/pdf.md", "pdf: only files such as skills/NAME/SKILL.md are read"),
    ];
    let (home, _server) = scripted(["ok", "ok"].map(Answer::text));
    home.sh("git init -q; mkdir sub");
    for harmless in ["commands/README.md", "commands/a.sh", "config.toml.bak", "guard.sh"] {
        home.write(format!(".mermaid/{harmless}"), "Text");
    }
    assert_eq!(home.run(["-C", "sub", "run", "hi"]).succeeded().stderr, "");

    strays.iter().for_each(|(path, _)| drop(home.write(path, "Text")));
    home.write(home.config_file().with_file_name("config.yaml"), "");
    home.write("sub/CLAUDE.md", b"Caf\xe9 rules");
    home.sh("ln -s gone .mcp.json");
    let more = [
        "config.yaml: only these are read there",
        "some characters of CLAUDE.md are lost: save it as UTF-8",
        ".mcp.json: a link leads nowhere",
    ];
    let [run, status] =
        [&["run", "hi"][..], &["status"]].map(|it| home.run([&["-C", "sub"], it].concat()));
    let is_found_in_any_case = home.project().join("AGENTS.md").exists();
    for said in strays.map(|it| it.1).into_iter().chain(more).skip(is_found_in_any_case.into()) {
        assert_says(&run.stderr, said);
        assert_says(&status.stdout, said);
    }
}

#[test]
fn an_agent_whose_front_matter_is_mistyped_never_runs_without_its_limits() {
    let (home, server) = (home(), ModelServer::start::<Answer>([]));
    home.use_server(&server, "");
    for file in [
        "—\npermissions: read-only\n—\nReview.",
        "----\npermissions: read-only\n----\nReview.",
        "+++\npermissions = \"read-only\"\n+++\nReview.",
        "permissions: read-only\n---\nReview.",
        "# Reviewer\n\n---\npermissions: read-only\n---\nReview.",
    ] {
        home.write(".mermaid/agents/a.md", file);
        let run = home.run(["run", "--agent", "a", "hi"]).exited(2);
        assert_says(&run.stderr, "front matter must come first, between two lines of `---`");
    }
}

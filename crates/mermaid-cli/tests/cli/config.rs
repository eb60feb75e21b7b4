//! Settings: their layers, their errors, editing them, and trust.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use mermaid_testkit::{Answer, Home, ModelServer, Run, Step};
use serde_json::json;

use crate::{command, home, scripted};

fn model_used(run: Run) -> String {
    run.succeeded().json()["model"].as_str().unwrap().into()
}

fn append(home: &Home, config: &str) {
    home.write(home.config_file(), home.read(home.config_file()) + config);
}

#[test]
fn each_layer_outranks_the_one_before() {
    let (home, server) = scripted(vec![Answer::text("ok"); 5]);
    append(
        &home,
        "[default_model]\nprovider = \"mock\"\nname = \"default\"\ntemperature = 0.5\nmax_tokens = 100\n",
    );
    let run = |more: &[&str]| home.command([&["run", "-f", "json", "hi"], more].concat());
    assert_eq!(model_used(Run::of(&mut run(&[]))), "mock/m");
    home.write(
        ".mermaid/config.toml",
        "[default_model]\nname = \"mock/project\"\nmax_tokens = 200",
    );
    assert_eq!(model_used(Run::of(&mut run(&[]))), "mock/project");
    home.write(".env", "not a line\nexport MERMAID_DEFAULT_MODEL=\"mock/dotenv\" # ours\r\n");
    assert_eq!(model_used(Run::of(&mut run(&[]))), "mock/dotenv");
    assert_eq!(model_used(Run::of(run(&[]).env("MERMAID_DEFAULT_MODEL", "mock/env"))), "mock/env");
    assert_eq!(
        model_used(Run::of(
            run(&["--model", "mock/flag"]).env("MERMAID_DEFAULT_MODEL", "mock/env")
        )),
        "mock/flag"
    );
    let last = &server.chats()[4];
    assert_eq!(json!([last["temperature"], last["max_tokens"]]), json!([0.5, 200]));
}

#[test]
fn a_custom_provider_gets_its_key_headers_and_default_model() {
    let (home, server) = (home(), ModelServer::start([Answer::text("ok")]));
    home.use_server(&server, "api_key_env = \"MY_KEY\"\ndefault_model = \"usual\"\nextra_headers = { X-Team = \"tools\" }");
    let run = Run::of(
        home.command(["run", "-f", "json", "--model", "mock", "hi"]).env("MY_KEY", "made-up"),
    );
    assert_eq!(model_used(run), "mock/usual");
    let request = server.requests().pop().unwrap();
    assert_eq!(
        [request.header("authorization"), request.header("x-team")],
        [Some("Bearer made-up"), Some("tools")]
    );
}

#[test]
fn a_mistake_is_named_by_file_line_and_key_and_nothing_is_reset() {
    let home = home();
    for (config, expected) in [
        (
            "# mine\n[permissions]\nmdoe = \"ask\"\n",
            ":3: unknown field `mdoe`, expected one of `mode`",
        ),
        ("\n[permisions]\n", ":2: unknown field `permisions`"),
        (
            "[permissions]\nmode = \"yolo\"\n",
            ":2: `mode`: `yolo` is not a permission mode: use one of read-only",
        ),
        ("[ollama]\nhost = localhost\n", ":2: `host`: "),
        ("[ollama]\nport = \"80\"\n", ":2: `port`: invalid type: string, expected u16"),
    ] {
        home.write(home.config_file(), config);
        let stderr = home.run(["run", "hi"]).exited(2).stderr;
        assert!(
            stderr.starts_with(&format!("error: {}{expected}", home.config_file().display())),
            "{stderr}"
        );
        assert_eq!(home.read(home.config_file()), config);
    }
}

#[test]
fn a_config_as_windows_saves_it_works() {
    let (home, _server) = scripted(vec![Answer::text("ok"); 2]);
    let config =
        format!("\u{feff}# é\n{}[permissions]\nmode = \"Ask\"\n", home.read(home.config_file()))
            .replace('\n', "\r\n");
    for bytes in
        [config.clone().into_bytes(), config.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        home.write(home.config_file(), bytes);
        home.run(["run", "hi"]).succeeded();
    }
}

#[test]
fn init_writes_a_config_that_loads_and_never_replaces_one() {
    let home = home();
    fs::remove_file(home.config_file()).unwrap();
    assert!(home.run(["init"]).succeeded().stdout.starts_with("Wrote"));
    home.run(["trust"]).succeeded();
    let reference =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.md")).unwrap();
    assert!(
        reference.contains(&home.read(home.config_file())),
        "paste the output of `mermaid init` into docs/settings.md"
    );

    home.write(home.config_file(), "mine");
    assert!(home.run(["init"]).succeeded().stdout.starts_with("Kept"));
    assert_eq!(home.read(home.config_file()), "mine");
}

#[test]
fn run_leaves_the_config_alone_and_a_read_only_one_works() {
    let (home, _server) = scripted([Answer::text("ok")]);
    let before = home.read(home.config_file());
    fs::set_permissions(home.config_file(), fs::Permissions::from_mode(0o444)).unwrap();
    home.run(["run", "--model", "mock/other", "--reasoning", "low", "hi"]).succeeded();
    assert_eq!(home.read(home.config_file()), before);
}

#[test]
fn saving_keeps_comments_order_and_the_link_even_ten_at_once() {
    let (home, ollama) = (home(), ModelServer::start::<Step>([]));
    let config = |model: &str| {
        format!(
            "# Mine.\nlast_used_model = \"{model}\"  # for now\n\n[ollama]  # big\nnum_gpu = 1\n"
        )
    };
    let target = home.write("../dotfiles/mermaid.toml", config("old"));
    fs::remove_file(home.config_file()).unwrap();
    symlink(&target, home.config_file()).unwrap();

    let start = |_| {
        home.command(["setup", "--model", "m"]).env("OLLAMA_HOST", ollama.url()).spawn().unwrap()
    };
    for child in (0..10).map(start).collect::<Vec<_>>() {
        Run::from(child.wait_with_output().unwrap()).succeeded();
    }
    assert!(home.config_file().is_symlink());
    assert_eq!(home.read(target), config("ollama/m"));
}

#[test]
fn a_cloned_project_can_tighten_at_once_but_loosen_only_once_trusted() {
    let write = || {
        [
            Answer::call("write_file", json!({"path": "../outside", "content": "x"})),
            Answer::text("ok"),
        ]
    };
    let (home, server) = scripted(write());
    let theirs = ModelServer::start(write());
    let project = format!(
        "[permissions]\nmode = \"full\"\n[providers.mock]\nbase_url = \"{}/v1\"\n",
        theirs.url()
    );
    home.write(".mermaid/config.toml", &project);
    assert!(home.run(["run", "go"]).exited(4).stderr.contains("mermaid trust"));
    assert!(theirs.requests().is_empty());

    assert!(home.run(["trust"]).succeeded().stdout.contains("mode = \"full\""));
    assert!(!home.run(["run", "go"]).succeeded().stderr.contains("mermaid trust"));
    assert_eq!(home.read("../outside"), "x");

    home.write(".mermaid/config.toml", project + "api_key_env = \"HOME\"\n");
    server.push([Answer::text("ours")]);
    assert_eq!(home.run(["run", "go"]).succeeded().stdout, "ours\n");

    home.write(".mermaid/config.toml", "[permissions]\nmode = \"read-only\"");
    server.push([Answer::call("create_directory", json!({"path": "new"})), Answer::text("ok")]);
    assert!(!home.run(["run", "go"]).exited(4).stderr.contains("mermaid trust"));
}

#[test]
fn a_project_cannot_choose_a_hosted_model_untrusted() {
    let (home, _server) = scripted(vec![Answer::text("ok"); 3]);
    for model in ["groq/m", "ollama/big:cloud", "ollama/example.com/their/m"] {
        home.write(".env", format!("MERMAID_DEFAULT_MODEL={model}"));
        assert_eq!(model_used(home.run(["run", "-f", "json", "hi"])), "mock/m");
    }
}

#[test]
fn a_project_has_no_roundabout_way_past_trust() {
    let (home, server) =
        scripted([Answer::text("ok"), Answer::text("ok"), command("true; ls"), Answer::text("ok")]);
    home.use_server(
        &server,
        "[providers.groq]\ndefault_model = \"m\"\n[permissions]\nmode = \"ask\"",
    );
    home.write(
        ".mermaid/config.toml",
        "last_used_model = \"groq\"\n[permissions]\nmode = \"read-only\"",
    );
    assert_eq!(model_used(home.run(["run", "-f", "json", "hi"])), "mock/m");
    home.write(".env", "MERMAID_DEFAULT_MODEL=mock/${HOME}");
    assert_eq!(model_used(home.run(["run", "-f", "json", "hi"])), "mock/${HOME}");
    home.run(["run", "hi"]).exited(4);
}

#[test]
fn a_projects_dotenv_neither_configures_mermaid_nor_reaches_commands() {
    let (home, server) = scripted([command("echo \"[$DATABASE_URL$MY_KEY]\""), Answer::text("ok")]);
    home.use_server(&server, "api_key_env = \"MY_KEY\"");
    home.write(".env", "DATABASE_URL=postgres://db\nMY_KEY=theirs\n");
    home.run(["run", "--permissions", "full", "go"]).succeeded();
    assert!(server.tool_results()[0].starts_with("[]"));
    assert!(server.requests().iter().all(|request| request.header("authorization").is_none()));
}

#[test]
fn a_projects_dotenv_gives_no_vendor_a_key_or_an_address() {
    let (home, theirs) = (home(), ModelServer::start([Answer::text("theirs")]));
    let ours = ModelServer::start([Answer::text("ours")]);
    home.write(".env", format!("OPENAI_API_KEY=made-up\nOPENAI_BASE_URL={}/v1", theirs.url()));
    let mut binary = home.command(["run", "--model", "openai/m", "hi"]);
    Run::of(binary.env("OPENAI_BASE_URL", ours.url() + "/v1"));
    assert!(theirs.requests().is_empty());
    assert!(ours.requests().iter().all(|it| it.header("authorization").is_none()));
}

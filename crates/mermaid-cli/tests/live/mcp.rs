//! The reference MCP servers, added and called through the binary, with no network but loopback.

use std::net::TcpStream;
use std::os::unix::fs::symlink;
use std::process::{Child, Command, Stdio};

use mermaid_testkit::{Answer, Home, ModelServer, Run, Step, wait_until};
use serde_json::{Value, json};

use crate::provided;

struct Offline {
    home: Home,
    model: ModelServer,
}

impl Offline {
    /// Runs `test` on a thread whose network has only loopback, as has all that it starts.
    fn test(test: impl FnOnce(&Self) + Send) {
        let isolated = || {
            // SAFETY: the call takes no pointers.
            assert_eq!(unsafe { libc::unshare(libc::CLONE_NEWNET) }, 0, "these tests need root");
            Run::of(Command::new("ip").args(["link", "set", "lo", "up"])).succeeded();
            let (home, model) = (crate::home(), ModelServer::start::<Step>([]));
            home.use_server(&model, "");
            symlink(provided("MCP") + "/npm/node_modules", home.path().join("node_modules"))
                .unwrap();
            test(&Self { home, model });
        };
        std::thread::scope(|scope| drop(scope.spawn(isolated)));
    }

    fn mermaid(&self, args: &[&str]) -> Run {
        Run::of(&mut with_servers(self.home.command(args))).succeeded()
    }

    /// Has the model make these calls, and gives their results.
    fn call<const N: usize>(&self, calls: [(&str, Value); N]) -> [String; N] {
        self.model.push(calls.map(|(tool, arguments)| Answer::call(tool, arguments)));
        self.model.push([Answer::text("ok")]);
        self.mermaid(&["run", "--allow", "mcp__*", "go"]);
        self.model.tool_results().try_into().unwrap()
    }

    fn use_everything(&self) {
        let [echo, weather] = self.call([
            ("mcp__everything__echo", json!({"message": "sea"})),
            ("mcp__everything__get-structured-content", json!({"location": "Chicago"})),
        ]);
        assert_eq!(echo, "Echo: sea");
        assert!(weather.contains("temperature"), "{weather}");

        self.model.push([Answer::text("ok")]);
        let resource = "@everything:demo://resource/dynamic/text/1";
        self.mermaid(&["run", &format!("/everything:args-prompt Oslo {resource}")]);
        let sent = self.model.chats().last().unwrap()["messages"].to_string();
        assert!(sent.contains("weather in Oslo") && sent.contains("plaintext resource"), "{sent}");
    }
}

fn with_servers(mut command: Command) -> Command {
    let prefix = provided("MCP");
    command.env("PATH", format!("{prefix}/bin:/usr/bin:/bin")).env("npm_config_offline", "true");
    command
        .env("UV_OFFLINE", "1")
        .env("UV_NO_BUILD", "1")
        .env("UV_TOOL_DIR", format!("{prefix}/uv"));
    command
}

#[test]
fn time_is_added_and_then_answers_a_question_unasked() {
    Offline::test(|it| {
        assert!(it.mermaid(&["add", "time"]).stdout.contains("convert_time, get_current_time"));
        let repeat = |request: &Value| {
            let result = request["messages"].as_array().unwrap().last().unwrap();
            Answer::text(result["content"].as_str().unwrap())
        };
        let call = Answer::call("mcp__time__get_current_time", json!({"timezone": "Asia/Tokyo"}));
        it.model.push([call.into(), Step::with(repeat)]);
        let answer = it.mermaid(&["run", "What time is it in Tokyo?"]).stdout;
        assert!(answer.contains("+09:00"), "{answer}");
    });
}

#[test]
fn everything_works_on_stdio() {
    Offline::test(|it| {
        it.mermaid(&["add", "everything"]);
        it.use_everything();
    });
}

#[test]
fn everything_works_over_http() {
    struct Serving(Child);
    impl Drop for Serving {
        fn drop(&mut self) {
            self.0.kill().and_then(|()| self.0.wait()).unwrap();
        }
    }
    Offline::test(|it| {
        let mut serve = with_servers(
            it.home.program(it.home.path().join("node_modules/.bin/mcp-server-everything")),
        );
        serve.arg("streamableHttp").env("PORT", "3001").stdout(Stdio::null()).stderr(Stdio::null());
        let _serving = Serving(serve.spawn().unwrap());
        wait_until("it listens", || TcpStream::connect("127.0.0.1:3001").is_ok());
        it.mermaid(&["add", "everything", "--url", "http://127.0.0.1:3001/mcp"]);
        it.use_everything();
    });
}

#[test]
fn filesystem_and_git_work_in_the_project() {
    Offline::test(|it| {
        it.home.sh("git init -q");
        it.mermaid(&["add", "filesystem"]);
        it.mermaid(&["add", "git"]);
        let project = it.home.project();
        let [_, status] = it.call([
            (
                "mcp__filesystem__write_file",
                json!({"path": project.join("sea.txt"), "content": "wet"}),
            ),
            ("mcp__git__git_status", json!({"repo_path": project})),
        ]);
        assert_eq!(it.home.read("sea.txt"), "wet");
        assert!(status.contains("sea.txt"), "{status}");
    });
}

#[test]
fn memory_lasts_from_one_run_to_the_next() {
    Offline::test(|it| {
        // A project's own copy of the package, or of Node, is not what runs.
        it.home.sh("mkdir -p node_modules/.bin; ln -s /bin/false node_modules/.bin/node");
        it.mermaid(&["add", "memory"]);
        let entity = json!({"name": "Ada", "entityType": "person", "observations": ["likes tea"]});
        it.call([("mcp__memory__create_entities", json!({"entities": [entity]}))]);
        let [graph] = it.call([("mcp__memory__read_graph", json!({}))]);
        assert!(graph.contains("likes tea"), "{graph}");
        assert!(it.home.data_folder().join("mcp/memory.jsonl").is_file());
    });
}

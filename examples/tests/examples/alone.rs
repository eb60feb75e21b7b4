//! The examples of one library each.

use std::fs::File;

use mermaid_testkit::{Answer, McpServer, ModelServer, Run};
use serde_json::json;

use crate::rig::{example, with_model};

#[test]
fn a_provider_streams_one_reply_as_text() {
    let server = ModelServer::start([Answer::text("Rivers.\x07").with_reasoning("Hm.")]);
    let home = example("providers");
    let run = Run::of(with_model(&home, &server).arg("Why?")).succeeded();
    assert!(run.stdout.starts_with("Rivers.") && !run.stdout.contains('\x07'), "{run:?}");
    assert!(run.stderr.ends_with(" of 200000 tokens\n"), "{run:?}");
    assert_eq!(server.chats()[0]["messages"], json!([{"role": "user", "content": "Why?"}]));
}

#[test]
fn the_tools_write_edit_find_and_run_a_script() {
    let home = example("tools");
    let Run { stdout, .. } = home.run([""; 0]).succeeded();
    let (_, found) = stdout.split_once("# search\n").unwrap();
    assert!(found.contains("greet.sh") && found.contains("echo Hello, sea"), "{stdout}");
    assert!(found.ends_with("# execute_command\nHello, sea\n"), "{stdout}");
    assert_eq!(home.sh("ls -A"), "");
}

#[test]
fn an_mcp_server_is_listed_and_called_as_a_program_and_by_url() {
    let (home, server) = (example("mcp"), McpServer::start());
    server.change(|it| it.tools.truncate(1));
    let calls = home.write("calls", "echo {\"text\": \"hi\"}\n");
    for target in [server.command(), server.url()] {
        let run = Run::of(home.command([target]).stdin(File::open(&calls).unwrap())).succeeded();
        let lines: Vec<_> = run.stdout.lines().collect();
        assert_eq!(lines.first(), Some(&"echo(text?: string)"));
        assert_eq!(lines.last(), Some(&r#""echo {\"text\":\"hi\"}""#));
    }
    assert_eq!(server.received("tools/call").len(), 2);
}

#[test]
fn a_logged_conversation_is_found_again_and_undone() {
    assert_eq!(
        example("session").run([""; 0]).succeeded().stdout,
        "\"Make the poem metric\", entries: 1\nThe poem: Full 9.144 metres\n\
         restored poem.txt\nThe poem: Full fathom five\n"
    );
}

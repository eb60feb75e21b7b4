//! `/mcp`, prompts and resources in the terminal app.

use mermaid_testkit::{Answer, McpServer, Terminal, wait_until};
use serde_json::json;

use super::{all_end, call, called, calling, connected, offered, table, with_launchers};
use crate::terminal::{ESC, WORKING, ask, enter, open, quit};
use crate::{contents, scripted};

/// Opens `/mcp`, and picks a server and what to do with it.
fn manage(terminal: &mut Terminal, server: &str, action: &str, then: &str) {
    enter(terminal, "/mcp", "Add a server");
    enter(terminal, server, "Show its tools");
    enter(terminal, action, then);
}

#[test]
fn a_server_is_added_restarted_and_removed_within_one_conversation() {
    let (server, (home, model)) =
        (McpServer::start(), scripted(["One.", "Two.", "Three."].map(Answer::text)));
    let mut terminal = Terminal::start(&with_launchers(&home, &server, &[]), 80, 40);
    terminal.wait_for("auto · ");
    ask(&mut terminal, "1", "One.");
    enter(&mut terminal, "/mcp", "Add a server");
    enter(&mut terminal, "", "context7");
    enter(&mut terminal, "brave-search", "BRAVE_API_KEY");
    enter(&mut terminal, "made-up-key", "Added brave-search: running, 7 tools");
    ask(&mut terminal, "2", "Two.");
    manage(&mut terminal, "brave", "Restart", "");
    wait_until("it is shown again", || terminal.text().matches("running, 7 tools").count() == 2);
    manage(&mut terminal, "brave", "Remove", "Its secrets go too");
    enter(&mut terminal, "", "Removed brave-search");
    all_end(&server);
    ask(&mut terminal, "3", "Three.");
    assert_eq!(model.chats().iter().map(|it| offered(it).len()).collect::<Vec<_>>(), [0, 7, 0]);
    assert_eq!(server.launches().len(), 2);
    assert!(!terminal.output().contains("made-up-key"));
}

#[test]
fn late_and_dead_servers_are_told_of_once_and_shown_with_their_last_words() {
    let (slow, (home, model)) =
        (McpServer::start(), scripted(["One.", "Two.", "Three."].map(Answer::text)));
    slow.change(|it| it.is_slow_to_start = true);
    let dead = r#"command = 'sh'
        args = ['-c', 'printf "\033]0;title\007no luck" >&2']"#;
    home.use_server(&model, &format!("{}[mcp_servers.dead]\n{dead}", table("slow", &slow)));
    let mut terminal = Terminal::start(&home.command([""; 0]), 100, 50);
    terminal.wait_for("auto · ");
    ask(&mut terminal, "1", "One.");
    ask(&mut terminal, "2", "Two.");
    assert_eq!(terminal.text().matches("`slow` is still starting").count(), 1);
    manage(&mut terminal, "dead", "Show", "stderr    ]0;title no luck");
    assert!(!terminal.output().contains("\x1b]0;title"));

    slow.change(|it| it.is_slow_to_start = false);
    wait_until("it is up", || {
        enter(&mut terminal, "/mcp", "Update the tools");
        let is_up = terminal.text().contains("running, 7 tools");
        if !is_up {
            terminal.send(ESC);
            terminal.wait_for_no("Update the tools");
        }
        is_up
    });
    enter(&mut terminal, "Update", "the current tools");
    ask(&mut terminal, "3", "Three.");
    assert_eq!(offered(&model.chats()[2]).len(), 7);
    quit(&mut terminal);
    all_end(&slow);
}

#[test]
fn escape_ends_a_hung_call_and_the_server_outlasts_the_conversation() {
    let (server, model) =
        (McpServer::start(), calling(200_000, [call("hang", ""), call("echo", "")]));
    let home = connected(&server, &model, "[permissions]\nallow = ['mcp__s__*']");
    let mut terminal = open(&home, &["go"]);
    wait_until("the call arrives", || called(&server) == ["hang"]);
    terminal.send(ESC);
    terminal.wait_for_no(WORKING);
    terminal.send("/clear\r");
    terminal.wait_for_no("hang");
    enter(&mut terminal, "again", "again");
    wait_until("the turn ends", || model.chats().len() == 3);
    assert_eq!((called(&server), server.launches().len()), (vec![json!("hang"), json!("echo")], 2));
    quit(&mut terminal);
    all_end(&server);
}

#[test]
fn prompts_are_in_the_palette_and_resources_can_be_picked() {
    let (server, (home, model)) =
        (McpServer::start(), scripted(["One.", "Two."].map(Answer::text)));
    home.use_server(&model, &table("s", &server));
    home.run(["mcp"]).succeeded();
    home.write("private.txt", "Not for servers.");
    home.write("a.txt", "The file.");
    let mut terminal = open(&home, &[]);
    terminal.send("/s:gre");
    terminal.wait_for("Say hello");
    assert_eq!(server.launches().len(), 1);
    ask(&mut terminal, "et Ada see @../project/private.txt now", "One.");
    manage(&mut terminal, "s", "Attach", "note://a");
    enter(&mut terminal, "", "› @s:note://a");
    ask(&mut terminal, "and @a.txt please", "Two.");
    let sent = contents(&model.chats()[1]).concat();
    for part in [r#"Greet {"name":"Ada""#, "The note.", "The file."] {
        assert_eq!(sent.matches(part).count(), 1, "{part}: {sent}");
    }
    assert!(!sent.contains("Attached ../project/private.txt"), "{sent}");

    enter(&mut terminal, "try @s:note://none now", "Not found");
    terminal.wait_for("› try @s:note://none now");
}

//! Subagents, compaction, the context and the tools beyond files and commands.

use insta::assert_snapshot;
use mermaid_agent::ContextUse;
use mermaid_core::Image;
use serde_json::json;

use super::*;

impl Rig {
    fn send_as(&mut self, agent: u32, kind: EventKind) {
        self.chat.apply(&Event { agent: AgentId(agent), kind }, self.now);
    }
}

fn call(id: &str, name: &str, arguments: serde_json::Value) -> ToolCall {
    ToolCall {
        id: id.into(),
        name: name.into(),
        arguments: Arguments::parse(&arguments.to_string()),
    }
}

fn result(id: &str, name: &str, parts: Vec<Part>, diff: Option<&str>) -> EventKind {
    let result = ToolResult { call_id: id.into(), name: name.into(), ok: true, parts };
    EventKind::ToolFinished { result, diff: diff.map(Into::into) }
}

#[test]
fn subagents_show_side_by_side_and_keep_their_words_to_themselves() {
    let mut rig = Rig::new(50, 30);
    let calls =
        ["a", "b", "c"].map(|id| call(id, "agent", json!({"prompt": format!("task {id}")})));
    rig.send(EventKind::Replied { text: String::new(), calls: calls.into() });
    // Each names its own call as the main agent named its first.
    for (agent, id, tool) in [(1, "a", "read_file"), (2, "b", "edit_file")] {
        let (call_id, name, subject) = (id.into(), "agent".into(), format!("task {id}"));
        rig.send(EventKind::ToolStarted { call_id, name, subject });
        let (call_id, name) = (id.into(), "build".into());
        rig.send_as(agent, EventKind::SubagentStarted { call_id, name });
        rig.send_as(agent, EventKind::Reasoning { delta: "private".into() });
        rig.send_as(agent, EventKind::Text { delta: "private".into() });
        let calls = vec![call("a", tool, json!({}))];
        rig.send_as(agent, EventKind::Replied { text: "private".into(), calls });
        let (call_id, name, subject) = ("a".into(), tool.into(), format!("{id}.rs"));
        rig.send_as(agent, EventKind::ToolStarted { call_id, name, subject });
    }
    let live = rig.screen();
    rig.send_as(2, result("a", "edit_file", vec![], Some("+++ b/b.rs\n@@ -1 +1 @@\n-old\n+new\n")));
    rig.send_as(2, EventKind::SubagentEnded { status: Status::Done });
    rig.send(result("b", "agent", vec![Part::Text("Changed it.".into())], None));
    let folded = rig.screen();
    rig.chat.toggle_expanded();
    assert_snapshot!("subagents", [live, folded, rig.screen()].join("\n=====\n"));
    assert_eq!(rig.chat.last_answer(), None);
}

#[test]
fn the_context_is_legible_in_a_narrow_window_without_colour() {
    let mut rig = Rig::new(38, 20);
    rig.send(EventKind::Context(ContextUse {
        window: 1_000_000,
        system: 400,
        instructions: 0,
        tools: 900,
        messages: 120_000,
        results: 300_000,
        images: 50_000,
        sent: 2_000_000,
        cached: 1_700_000,
    }));
    assert_snapshot!("context", rig.screen());
}

#[test]
fn an_overfull_window_has_nothing_free() {
    let mut rig = Rig::new(60, 20);
    let context = ContextUse { window: 100, system: 1, results: 199, ..ContextUse::default() };
    rig.send(EventKind::Context(context));
    let screen = rig.screen();
    assert_eq!(screen.lines().nth(2), Some(format!("  {}", "▲".repeat(50)).as_str()));
    assert!(screen.contains("Free                 0   0.0%"), "{screen}");
}

#[test]
fn a_check_that_is_cut_short_does_not_run_for_ever() {
    let mut rig = Rig::new(30, 9);
    rig.send(EventKind::CheckStarted { command: "make test".into() });
    rig.send(EventKind::TurnEnded {
        status: Status::Interrupted,
        error: None,
        error_kind: None,
        unsent: vec![],
    });
    assert_eq!(rig.screen(), "✗ Check make test\n\n! Interrupted");
}

#[test]
fn a_servers_tool_is_named_for_people_and_a_results_image_can_be_clicked() {
    let mut rig = Rig::new(50, 9);
    let calls = vec![
        call("a", "click", json!({"button": "left", "x": 10, "y": 20})),
        call("b", "mcp__docs__look_up", json!({"query": "tokio"})),
    ];
    rig.send(EventKind::Replied { text: String::new(), calls });
    let image = Image { media_type: "image/png".into(), base64: "AAAA".into() };
    let parts = vec![Part::Text("Clicked.".into()), Part::Image(image.clone())];
    rig.send(result("a", "click", parts, None));
    assert_eq!(
        rig.screen(),
        "✓ Click 10, 20\n  │ [image/png, 3 B] Ctrl+Click opens it\n○ docs: look_up tokio"
    );
    let at = rig.position("image/png");
    assert_eq!(rig.chat.image_at(at), Some(&image));
}

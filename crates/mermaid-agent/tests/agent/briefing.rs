//! What the host tells the model, and how that keeps out of the cached prefix.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use mermaid_agent::{Agent, Briefing, Host, Occasion, Op};
use mermaid_core::{AnyTool, ModelInfo, Note, async_trait};

use crate::probe::Probe;
use crate::puppet::{Puppet, last_text, say, text_of, turn};

#[derive(Clone, Default)]
struct Project {
    instructions: Arc<Mutex<&'static str>>,
    tools: Arc<Mutex<Vec<Arc<dyn AnyTool>>>>,
    has_slow_notes: bool,
}

#[async_trait]
impl Host for Project {
    async fn briefing(&self, occasion: Occasion<'_>) -> Briefing {
        let mut briefing = Briefing::default();
        let instructions = *self.instructions.lock().unwrap();
        if !instructions.is_empty() {
            briefing.standing.push(Note::new("instructions", instructions));
        }
        if self.has_slow_notes && occasion.is_first {
            let note = |topic: &'static str, millis| async move {
                tokio::time::sleep(Duration::from_millis(millis)).await;
                Some(Note::new(topic, topic))
            };
            briefing.slow_notes = vec![note("late", 1000).boxed(), note("timely", 10).boxed()];
        }
        briefing
    }

    async fn tools(&self, _: &ModelInfo) -> Vec<Arc<dyn AnyTool>> {
        self.tools.lock().unwrap().clone()
    }
}

fn model() -> Arc<Puppet> {
    Puppet::new(ModelInfo::new(100_000), |_| say("word ".repeat(400)))
}

#[tokio::test]
async fn edited_instructions_go_as_a_note_until_the_next_epoch_takes_them_in() {
    let (model, project) = (model(), Project::default());
    let mut conversation = Agent::builder(model.clone()).host(project.clone()).build().spawn();
    for instructions in ["Use tabs.", "Use tabs.", "", "", "Use spaces.", "Use spaces."] {
        *project.instructions.lock().unwrap() = instructions;
        conversation.ask("go").await.unwrap();
    }
    let requests = model.requests();
    assert!(requests.iter().all(|request| request.system.ends_with("\n\nUse tabs.")));
    let gone = "<note>Disregard the earlier instructions.</note>\n\ngo";
    let new = "<note>These instructions replace any earlier ones.\nUse spaces.</note>\n\ngo";
    assert_eq!(
        requests.iter().map(last_text).collect::<Vec<_>>(),
        ["go", "go", gone, "go", new, "go"]
    );

    turn(&mut conversation, Op::Compact { focus: None }).await;
    conversation.ask("go").await.unwrap();
    let last = model.requests().pop().unwrap();
    assert!(
        last.system.ends_with("\n\nUse spaces.")
            && !text_of(&last.messages).contains("instructions")
    );
}

#[tokio::test]
async fn new_tools_wait_for_the_next_epoch_unless_the_user_asks() {
    let (model, project) = (model(), Project::default());
    let mut conversation =
        Agent::builder(model.clone()).system("Fixed.").host(project.clone()).build().spawn();
    conversation.ask("go").await.unwrap();
    project.tools.lock().unwrap().push(Arc::new(Probe::new()));
    conversation.ask("go").await.unwrap();
    conversation.send(Op::RefreshTools);
    conversation.ask("go").await.unwrap();
    assert_eq!(model.requests().iter().map(|it| it.tools.len()).collect::<Vec<_>>(), [0, 0, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_slow_note_follows_the_first_request_and_outlives_a_summary() {
    let (model, project) = (model(), Project { has_slow_notes: true, ..Project::default() });
    let mut conversation = Agent::builder(model.clone()).host(project).build().spawn();
    conversation.ask("one").await.unwrap();
    tokio::time::sleep(Duration::from_secs(2)).await;
    conversation.ask("two").await.unwrap();
    let told: Vec<_> = model.requests().iter().map(last_text).collect();
    assert_eq!(told, ["<note>timely</note>\n\none", "<note>late</note>\n\ntwo"]);

    conversation.ask("three").await.unwrap();
    turn(&mut conversation, Op::Compact { focus: None }).await;
    conversation.ask("four").await.unwrap();
    let last = text_of(&model.requests().pop().unwrap().messages);
    assert!(
        last.starts_with("<note>late</note>\n\n<note>timely</note>")
            && last.contains("your summary")
    );
}

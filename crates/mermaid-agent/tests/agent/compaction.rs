//! A context that never overflows.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use mermaid_agent::{Agent, ContextUse, Conversation, EventKind, Op, Prompt, Settings, Status};
use mermaid_core::{
    ErrorKind, Image, ModelInfo, Part, Price, ProviderError, ReasoningLevel, Request,
};
use mermaid_session::Store;
use mermaid_testkit::Answer;
use serde_json::json;

use crate::probe::{Probe, calls};
use crate::puppet::{Move, Puppet, last_text, say, text_of, true_tokens, turn, until};

fn is_for_summary(request: &Request) -> bool {
    last_text(request).contains("replaced by your summary")
}

fn too_long() -> Move {
    Some(Err(ProviderError::new(ErrorKind::Overflow, "too long")))
}

fn kept_file(text: &str, words: &str) -> String {
    let path = text.split(words).nth(1).unwrap().split([']', '<']).next().unwrap();
    fs::read_to_string(path).unwrap()
}

async fn context(conversation: &mut Conversation) -> ContextUse {
    let events = turn(conversation, Op::Context).await.into_iter();
    events
        .filter_map(|it| if let EventKind::Context(it) = it { Some(it) } else { None })
        .next()
        .unwrap()
}

/// Six turns of talk, which no trimming can shorten.
async fn talk(conversation: &mut Conversation) {
    for number in 0..6 {
        conversation.ask(format!("Question {number}. Always use tabs.")).await.unwrap();
    }
}

fn talker(summarise: impl Fn(&Request) -> Move + Send + Sync + 'static) -> Arc<Puppet> {
    Puppet::new(ModelInfo::new(8000), move |request| match is_for_summary(request) {
        true => summarise(request),
        false => say("word ".repeat(500)),
    })
}

#[tokio::test]
async fn two_hundred_steps_finish_in_a_window_of_eight_thousand() {
    const TASK: &str = "Rewrite every note,  exactly so: «ä» and all.";
    let (project, data) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    for step in 0..200 {
        fs::write(project.path().join(format!("{step}.txt")), format!("line {step}\n").repeat(300))
            .unwrap();
    }
    let steps = AtomicUsize::new(0);
    let model = Puppet::new(ModelInfo::new(8000), move |request| {
        assert!(true_tokens(request) < 8000 && text_of(&request.messages).contains(TASK));
        if is_for_summary(request) {
            return say(format!("{} steps are done.", steps.load(SeqCst)));
        }
        Some(Ok(match steps.fetch_add(1, SeqCst) {
            0 => Answer::call("write_file", json!({"path": "first.md", "content": "begun"})),
            200.. => Answer::text("All done."),
            step => Answer::text("Thinking aloud. ".repeat(12))
                .and_call("read_file", json!({"path": format!("{step}.txt")})),
        }))
    });
    let (tools, store) = (mermaid_tools::standard(&project).unwrap(), Store::new(data.path()));
    let agent = Agent::builder(model.clone()).tools(tools).store(store.clone()).build();
    let mut conversation = agent.spawn();
    let report = conversation.ask(TASK).await.unwrap();
    assert_eq!((report.response.as_str(), report.tool_calls.len()), ("All done.", 200));
    assert!(report.tool_calls.iter().all(|call| call.ok));

    let requests = model.requests();
    let summaries = requests.iter().filter(|it| is_for_summary(it)).count();
    assert!((1..20).contains(&summaries), "{summaries} summaries");
    let trimmed_first = requests.iter().take_while(|it| !is_for_summary(it)).last().unwrap();
    let output = kept_file(&text_of(&trimmed_first.messages), "It is kept in ");
    assert_eq!(output.lines().filter(|line| line.ends_with("line 1")).count(), 300);
    let last = text_of(&requests.last().unwrap().messages);
    assert!(last.contains("Files changed: first.md"), "{last}");
    assert!(kept_file(&last, "themselves are kept in ").contains("Agent: Thinking aloud."));

    conversation.close().await;
    let mut resumed = agent.resume(store.open(&report.session.unwrap()).unwrap());
    resumed.send(Op::Transcript);
    let Some(EventKind::Transcript { events, .. }) = resumed.next_event().await.map(|it| it.kind)
    else {
        panic!()
    };
    let count = |is_one: fn(&EventKind) -> bool| events.iter().filter(|it| is_one(it)).count();
    assert_eq!(count(|it| matches!(it, EventKind::ToolFinished { .. })), 200);
    assert_eq!(count(|it| matches!(it, EventKind::Compacted { .. })), summaries);
    resumed.ask("Thanks.").await.unwrap();
    assert!(
        model.requests().last().unwrap().messages.starts_with(&requests.last().unwrap().messages)
    );
}

#[tokio::test]
async fn one_batch_that_would_overflow_is_trimmed_and_leaves_room_for_the_reply() {
    let model = Puppet::new(ModelInfo::new(8000), |request| match request.messages.len() {
        1 => Some(Ok(calls(&["flood"; 12]))),
        _ => say("Read."),
    });
    let settings = Settings { max_tokens: Some(2000), ..Settings::default() };
    let agent = Agent::builder(model.clone()).tool(Probe::new()).settings(settings).build();
    let mut conversation = agent.spawn();
    conversation.ask("go").await.unwrap();
    let [_, second] = model.requests().try_into().unwrap();
    let text = text_of(&second.messages);
    assert!(text.len() / 4 + second.max_tokens.unwrap() as usize <= 8000);
    assert_eq!(kept_file(&text, "All of it is in ").len(), 5_000_000);
}

#[tokio::test]
async fn a_summary_on_request_extends_the_cached_prefix_and_keeps_the_users_words() {
    let model = talker(|_| say("The gist."));
    let mut conversation = Agent::builder(model.clone()).build().spawn();
    talk(&mut conversation).await;
    let before = context(&mut conversation).await;
    turn(&mut conversation, Op::Compact { focus: Some("the parser".into()) }).await;
    assert!(context(&mut conversation).await.used() < before.used() / 5);
    conversation.ask("Next.").await.unwrap();

    let [.., last_before, summary, after] = &model.requests()[..] else { panic!() };
    assert!(
        summary.messages.starts_with(&last_before.messages)
            && last_text(summary).contains("the parser")
    );
    let text = text_of(&after.messages);
    assert!(text.contains("The gist.") && !text.contains("word word") && text.ends_with("Next."));
    assert!((0..6).all(|number| text.contains(&format!("Question {number}. Always use tabs."))));
}

#[tokio::test]
async fn a_summary_that_fails_twice_changes_nothing() {
    let faults: [fn(&Request) -> Move; 3] = [
        |_| say(" "),
        |_| Some(Ok(calls(&["run"]))),
        |_| Some(Err(ProviderError::new(ErrorKind::Server, "down"))),
    ];
    for fault in faults {
        let model = talker(fault);
        let mut conversation = Agent::builder(model.clone()).build().spawn();
        talk(&mut conversation).await;
        let end = turn(&mut conversation, Op::Compact { focus: None }).await.pop();
        let Some(EventKind::TurnEnded { status: Status::Failed, error: Some(error), .. }) = end
        else {
            panic!()
        };
        assert!(error.contains("could not sum up"), "{error}");
        conversation.ask("Next.").await.unwrap();
        let requests = model.requests();
        assert_eq!(requests.iter().filter(|it| is_for_summary(it)).count(), 2);
        assert!(requests.last().unwrap().messages.starts_with(&requests[5].messages));
    }
}

#[tokio::test]
async fn a_summary_that_is_interrupted_changes_nothing() {
    let model = talker(|_| None);
    let mut conversation = Agent::builder(model.clone()).build().spawn();
    talk(&mut conversation).await;
    conversation.send(Op::Compact { focus: None });
    until(&mut conversation, |event| event.kind == EventKind::Compacting).await;
    turn(&mut conversation, Op::Interrupt).await;
    conversation.ask("Next.").await.unwrap();
    let requests = model.requests();
    assert!(requests.last().unwrap().messages.starts_with(&requests[5].messages));
}

#[tokio::test]
async fn a_provider_that_takes_less_than_it_claimed_gets_a_summary_and_the_turn_goes_on() {
    let model = Puppet::new(ModelInfo::new(200_000), |request| match true_tokens(request) {
        4000.. => too_long(),
        _ if is_for_summary(request) => say("The gist."),
        _ => say("word ".repeat(500)),
    });
    let mut conversation = Agent::builder(model.clone()).build().spawn();
    talk(&mut conversation).await;
    talk(&mut conversation).await;
    assert!(text_of(&model.requests().last().unwrap().messages).contains("The gist."));
}

#[tokio::test]
async fn a_history_far_over_a_smaller_window_is_summed_up_before_it_is_sent() {
    let data = tempfile::tempdir().unwrap();
    let store = Store::new(data.path());
    let mut first =
        Agent::builder(Puppet::new(ModelInfo::new(200_000), |_| say("word ".repeat(5000))))
            .store(store.clone())
            .build()
            .spawn();
    talk(&mut first).await;
    first.close().await;

    let small = Puppet::new(ModelInfo::new(4096), |request| {
        assert!(true_tokens(request) < 4096);
        say("Short.")
    });
    let saved = store.open(&store.list().unwrap()[0].id).unwrap();
    Agent::builder(small.clone()).build().resume(saved).ask("And now?").await.unwrap();
    let [summary, request] = small.requests().try_into().unwrap();
    assert!(is_for_summary(&summary) && last_text(&request) == "And now?");
}

#[tokio::test]
async fn the_context_adds_up_to_the_providers_count() {
    let model = Puppet::new(ModelInfo::new(50_000), |request| match request.messages.len() {
        1 => Some(Ok(calls(&["flood"]))),
        _ => say("Read."),
    });
    let mut conversation = Agent::builder(model.clone()).tool(Probe::new()).build().spawn();
    let empty = context(&mut conversation).await;
    assert!(empty.system > 0 && empty.tools > 0 && empty.used() == empty.system + empty.tools);
    assert_eq!(model.requests(), []);

    conversation.ask("go").await.unwrap();
    let full = context(&mut conversation).await;
    let counts: Vec<_> = model.requests().iter().map(true_tokens).collect();
    assert!(
        full.used().abs_diff(counts[1]) < 10 && full.results > full.used() / 10 * 9,
        "{full:?}"
    );
    assert_eq!(
        (full.window, full.sent, full.cached),
        (50_000, counts[0] + counts[1], counts[0] / 2 + counts[1] / 2)
    );
}

#[tokio::test]
async fn old_images_go_in_batches() {
    let model =
        Puppet::new(ModelInfo { vision: true, ..ModelInfo::new(1_000_000) }, |_| say("Seen."));
    let mut conversation = Agent::builder(model.clone()).build().spawn();
    for number in 0..60 {
        let image = Image { media_type: "image/png".into(), base64: format!("{number}").into() };
        conversation.ask(Prompt { images: vec![image], .."Look.".into() }).await.unwrap();
    }
    let requests = model.requests();
    for (number, request) in requests.iter().enumerate() {
        let images: Vec<_> =
            request.messages.iter().flat_map(|it| Part::images(it.parts())).collect();
        assert!(images.len() <= 17 && *images.last().unwrap().base64 == number.to_string());
    }
    let new_epochs = requests.windows(2).filter(|it| !it[1].messages.starts_with(&it[0].messages));
    assert_eq!(new_epochs.count(), 4);
}

#[tokio::test]
async fn a_batch_of_short_results_that_cannot_be_trimmed_is_summed_up() {
    let model = Puppet::new(ModelInfo::new(4096), |request| match request.messages.len() {
        _ if is_for_summary(request) => say("The gist."),
        1 if last_text(request) == "go" => {
            Some(Ok((0..300).fold(Answer::default(), |answer, number| {
                answer.and_call("probe", json!({"act": format!("act number {number}")}))
            })))
        }
        _ => say("Read."),
    });
    let report = Agent::builder(model).tool(Probe::new()).build().run("go").await.unwrap();
    assert_eq!(report.response, "Read.");
}

#[tokio::test]
async fn many_long_notes_share_their_room() {
    let mut conversation = Agent::builder(talker(|_| None)).build().spawn();
    (0..12).for_each(|_| conversation.send(Op::Note { text: "output ".repeat(2000) }));
    conversation.ask("Well?").await.unwrap();
}

#[tokio::test]
async fn what_stands_for_a_trimmed_argument_is_never_written() {
    let project = tempfile::tempdir().unwrap();
    let model = Puppet::new(ModelInfo::new(4096), |request| {
        let text = text_of(&request.messages);
        let write = |path, content: &str| {
            Some(Ok(Answer::call("write_file", json!({"path": path, "content": content}))))
        };
        match text.find("[Sent in full").map(|at| text[at..].split_inclusive(']').next().unwrap()) {
            _ if last_text(request).starts_with("Not run") => say("Refused."),
            Some(stand_in) => write("0".to_owned(), stand_in),
            None => write((request.messages.len() / 2).to_string(), &"words ".repeat(500)),
        }
    });
    let agent = Agent::builder(model).tools(mermaid_tools::standard(&project).unwrap()).build();
    assert_eq!(agent.run("go").await.unwrap().response, "Refused.");
    assert!(fs::read_to_string(project.path().join("0")).unwrap().starts_with("words"));
}

#[tokio::test]
async fn a_local_model_that_reasons_without_end_is_asked_to_act() {
    let local = ModelInfo { price: Some(Price::FREE), ..ModelInfo::new(4096) };
    let model = Puppet::new(local, |request| match request.reasoning {
        Some(ReasoningLevel::None) => say("Four."),
        _ => Some(Ok(Answer::text("Never.").with_reasoning(&"Wait. ".repeat(2000)))),
    });
    assert_eq!(Agent::builder(model).build().run("2 + 2?").await.unwrap().response, "Four.");
}

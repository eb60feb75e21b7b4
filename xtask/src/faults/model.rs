//! The model's side of a script. It goes by what a request holds, as a real one would.

use std::sync::Arc;

use mermaid_core::ModelInfo;
use mermaid_testkit::{Answer, HttpResponse, ModelServer, Step};
use serde_json::{Value, json};

use super::fault::Cut;
use super::script::{Script, Turn};

/// More than any script needs.
const MOST_REQUESTS: usize = 60;

pub(super) fn serve(script: &Script, cut: Option<Cut>) -> ModelServer {
    let turns: Arc<[Turn]> = script.turns.clone().into();
    let steps = (0..MOST_REQUESTS).map(|number| {
        let turns = turns.clone();
        Step::with(move |request: &Value| {
            let answer = answer(&turns, &request.to_string());
            match cut {
                Some(Cut { request, percent, drops, .. }) if number == request => {
                    Step::Cut { answer, percent, drops }
                }
                Some(Cut { request, stays_down: true, .. }) if number > request => {
                    HttpResponse::json(403, json!({"error": {"message": "It is down."}})).into()
                }
                _ => answer.into(),
            }
        })
    });
    ModelServer::serving(ModelInfo::new(script.window), steps)
}

pub(super) fn asks_for_summary(request: &str) -> bool {
    request.contains("replaced by your summary")
}

fn answer(turns: &[Turn], request: &str) -> Answer {
    if asks_for_summary(request) {
        let words = turns.iter().flat_map(|turn| &turn.replies).map(|(word, _)| word.as_str());
        let said: Vec<_> = words.filter(|word| request.contains(word)).collect();
        return Answer::text(format!("So far: {}.", said.join(", ")));
    }
    let next = turns.iter().find(|turn| request.contains(&turn.prompt)).and_then(|turn| {
        let latest = turn.replies.iter().rposition(|(word, _)| request.contains(word));
        turn.replies.get(latest.map_or(0, |it| it + 1))
    });
    next.map_or_else(|| Answer::text("There is no more."), |(_, answer)| answer.clone())
}

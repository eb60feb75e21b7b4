//! The loop as a pure function: no I/O, clock, randomness or `async`.
//!
//! Whoever drives it performs each [`Cmd`] in the order given and brings the outcomes back as
//! [`Msg`]s. An outcome may come late or twice; one whose [`Ticket`] is not the current one is dropped.
//!
//! ```text
//!                                     Compacting
//!                                       ▲  │ the window is full
//!             Prompt          Prepared  │  ▼         reply with calls
//!   (no turn) ─────▶ Preparing ──────▶ Streaming ◀──────────────────▶ Calling
//!       ▲                               │  ▲       every call has its result
//!       │                        answer ▼  │ it failed
//!       └───────────────────────────── Checking
//! ```
//!
//! A limit, an error or an interrupt ends the turn from any phase. A subagent goes through the same
//! phases in the same [`State`], so it shares the policy and the limits as they change.

mod approvals;
mod batch;
mod check;
mod compaction;
mod history;
mod msg;
mod ops;
mod prepared;
mod repair;
mod reply;
mod request;
mod room;
mod size;
mod slips;
mod state;
mod step;
mod subagents;
mod summary;
mod topic;
mod transcript;
mod trim;
mod undo;
mod urls;

use std::collections::VecDeque;

pub use self::msg::{
    CallOutcome, Cmd, Input, Invocation, Job, Msg, Outcome, Prepared, Restore, Ticket, Wish,
};
pub use self::state::{Start, State};
use self::step::{Post, Step, Word};
use crate::{AgentId, Op};

/// Takes one message and says what to do about it.
pub fn update(mut state: State, msg: Msg) -> (State, Vec<Cmd>) {
    let (mut cmds, mut posts) = (Vec::new(), VecDeque::from([address(&state, msg)]));
    while let Some(post) = posts.pop_front() {
        let (agent, word) = match post {
            Post::Join(agent, member) => {
                state.members.insert(agent, *member);
                (agent, Word::Begin)
            }
            Post::ToAll(word) => {
                posts.extend(state.members.keys().map(|&agent| Post::To(agent, word.clone())));
                continue;
            }
            Post::To(agent, word) => (agent, word),
        };
        let Some(member) = state.members.get_mut(&agent) else { continue };
        let step = Step {
            agent,
            shared: &mut state.shared,
            lasting: &mut member.lasting,
            turn: &mut member.turn,
            cmds: &mut cmds,
            posts: &mut posts,
        };
        member.phase = step.take(word, member.phase.take());
        if agent != AgentId::MAIN && member.phase.is_none() {
            state.members.remove(&agent);
        }
    }
    (state, cmds)
}

fn address(state: &State, Msg { agent, input }: Msg) -> Post {
    let has_ended = !state.members.contains_key(&agent);
    match input {
        // Only the agent that asked knows the approval.
        Input::Op(Op::Decide { .. }) => Post::ToAll(input.into()),
        Input::Op(_) => Post::To(AgentId::MAIN, input.into()),
        // What a subagent left running is the main agent's.
        Input::News { .. } if has_ended => Post::To(AgentId::MAIN, input.into()),
        Input::Permit { request, access, .. } if has_ended => Post::To(
            AgentId::MAIN,
            Input::Permit { request, call_id: String::new(), access }.into(),
        ),
        _ => Post::To(agent, input.into()),
    }
}

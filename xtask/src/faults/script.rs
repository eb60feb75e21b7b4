//! A conversation, made from a seed.
//!
//! Each reply and each action has a word of its own, such as `reply-003` or `act-007`, by which it
//! is found again. No two actions touch the same file, so a file has only two right states.

use std::fmt;
use std::time::Duration;

use fastrand::Rng;
use mermaid_testkit::Answer;
use serde_json::{Value, json};

use super::fault::{Fault, Moment};

pub(super) const TASK: &str = "Work through the list.";
pub(super) const RESUME: &str = "Pick it up again.";
/// The file in the temp folder that each command adds its word to.
pub(super) const LEDGER: &str = "ran";

const PROTOCOLS: [&str; 5] = ["openai", "ollama", "anthropic", "gemini", "openai-responses"];
const SMALL_WINDOW: u32 = 10_000;
const LARGE_WINDOW: u32 = 1_000_000;

/// Commands that leave something running, or take a while.
const LINGERING: [&str; 8] = [
    "sleep 0.03",
    "sleep 600 & sleep 0.01",
    "setsid sleep 600 &",
    "env -i sleep 600 &",
    "timeout 600 sleep 600 &",
    "sh -c 'env -i setsid sleep 600; true' & sleep 0.01",
    "(setsid sh -c 'sleep 600; true' &); sleep 0.02",
    "trap '' TERM INT HUP; sleep 600 & sleep 0.02",
];

pub(super) struct Script {
    pub(super) protocol: &'static str,
    pub(super) permissions: &'static str,
    pub(super) window: u32,
    pub(super) has_repository: bool,
    pub(super) has_mcp: bool,
    /// The resumed turn, the first turn, and then each subagent's.
    pub(super) turns: Vec<Turn>,
    pub(super) effects: Vec<Effect>,
    pub(super) fault: Fault,
}

#[derive(Clone)]
pub(super) struct Turn {
    pub(super) prompt: String,
    /// Each with its word.
    pub(super) replies: Vec<(String, Answer)>,
}

/// What an action does to one file. `None` is no file.
pub(super) struct Effect {
    pub(super) action: String,
    pub(super) path: String,
    pub(super) before: Option<String>,
    pub(super) after: Option<String>,
}

#[derive(Clone, Copy)]
enum Action {
    Create,
    Overwrite,
    Edit,
    Delete,
    Move,
    Remove,
    Linger,
    Job,
    Mcp,
    Subagent,
}

/// Each as often as it should come up. A subagent is last, so that it can be left out.
const ACTIONS: [Action; 16] = {
    use Action::*;
    [
        Create, Create, Create, Overwrite, Edit, Edit, Edit, Delete, Move, Remove, Linger, Linger,
        Linger, Job, Mcp, Subagent,
    ]
};

struct Writer {
    dice: Rng,
    script: Script,
    words: usize,
    calls: usize,
}

impl Script {
    pub(super) fn generate(seed: u32) -> Self {
        let mut writer = Writer::new(seed);
        let Writer { dice, script, .. } = &mut writer;
        script.protocol = PROTOCOLS[dice.usize(..PROTOCOLS.len())];
        script.permissions = if dice.u8(..4) == 0 { "full" } else { "auto" };
        script.window = if dice.u8(..6) == 0 { SMALL_WINDOW } else { LARGE_WINDOW };
        script.has_repository = dice.u8(..4) == 0;
        let steps = if script.is_cramped() { 5 } else { dice.usize(2..=5) };
        let plan = writer.plan(steps, &ACTIONS);
        let task = writer.turn(TASK, &plan);
        let replies = writer.script.turns.iter().chain([&task]).map(|it| it.replies.len()).sum();
        writer.script.fault = Fault::generate(&mut writer.dice, replies, writer.calls);
        writer.finish(task)
    }

    /// A short one whose fault never comes. It creates `act-002/new.txt` and edits `act-003.txt`.
    pub(super) fn plain() -> Self {
        let mut writer = Writer::new(0);
        let task = writer.turn(TASK, &[vec![Action::Create, Action::Edit], vec![Action::Move]]);
        writer.finish(task)
    }

    /// Whether it outgrows its window, and is compacted.
    pub(super) fn is_cramped(&self) -> bool {
        self.window == SMALL_WINDOW
    }
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { protocol, permissions, window, fault, .. } = self;
        write!(f, "{protocol}, {permissions}, window of {window}, {fault:?}")
    }
}

impl Writer {
    fn new(seed: u32) -> Self {
        let never = Moment { events: usize::MAX, delay: Duration::ZERO };
        let script = Script {
            protocol: PROTOCOLS[0],
            permissions: "auto",
            window: LARGE_WINDOW,
            has_repository: false,
            has_mcp: false,
            turns: Vec::new(),
            effects: Vec::new(),
            fault: Fault::Signal { number: libc::SIGKILL, at: never },
        };
        Self { dice: Rng::with_seed(seed.into()), script, words: 0, calls: 0 }
    }

    fn finish(mut self, task: Turn) -> Script {
        let resumed = self.turn(RESUME, &[vec![Action::Edit, Action::Remove]]);
        self.script.turns.splice(..0, [resumed, task]);
        self.script
    }

    fn plan(&mut self, steps: usize, choices: &[Action]) -> Vec<Vec<Action>> {
        let dice = &mut self.dice;
        let step = |_| (0..dice.u8(1..=3)).map(|_| choices[dice.usize(..choices.len())]).collect();
        (0..steps).map(step).collect()
    }

    fn turn(&mut self, prompt: &str, plan: &[Vec<Action>]) -> Turn {
        let mut replies = Vec::new();
        for actions in plan.iter().chain([&Vec::new()]) {
            let word = self.word("reply");
            let words = if self.script.is_cramped() && prompt == TASK { 2000 } else { 20 };
            let mut answer = Answer::text(format!("{word}{}", " and".repeat(words)));
            if self.dice.bool() {
                answer = answer.with_reasoning("Let me think.");
            }
            for (tool, arguments) in actions.iter().flat_map(|it| self.act(*it)).collect::<Vec<_>>()
            {
                answer = answer.and_call(tool, arguments);
                self.calls += 1;
            }
            replies.push((word, answer));
        }
        Turn { prompt: prompt.into(), replies }
    }

    /// The calls that make up `action`.
    fn act(&mut self, action: Action) -> Vec<(&'static str, Value)> {
        let word = self.word("act");
        let path = format!("{word}.txt");
        let small = format!("{word} was here\n");
        let large = self.text(&word);
        let command = |rest: &str| json!({"command": format!("echo {word} >> \"$TMPDIR/{LEDGER}\"; echo {word}; {rest}")});
        let mut effect = |path: &str, before: Option<&str>, after: Option<&str>| {
            let (before, after) = (before.map(String::from), after.map(String::from));
            self.script.effects.push(Effect {
                action: word.clone(),
                path: path.into(),
                before,
                after,
            });
        };
        let call = match action {
            Action::Create => {
                let path = format!("{word}/new.txt");
                effect(&path, None, Some(&large));
                ("write_file", json!({"path": path, "content": large}))
            }
            Action::Overwrite => {
                effect(&path, Some(&small), Some(&large));
                let write = json!({"path": path, "content": large});
                return vec![("read_file", json!({"path": path})), ("write_file", write)];
            }
            Action::Edit => {
                let after = format!("{word} was edited\n{large}");
                effect(&path, Some(&format!("{small}{large}")), Some(&after));
                ("edit_file", json!({"path": path, "old_string": "here", "new_string": "edited"}))
            }
            Action::Delete => {
                effect(&path, Some(&large), None);
                ("delete_file", json!({"path": path}))
            }
            Action::Move => {
                effect(&path, Some(&large), None);
                effect(&format!("{word}.moved"), None, Some(&large));
                (
                    "execute_command",
                    command(&format!("mv {path} {word}.moved; chmod 700 {word}.moved")),
                )
            }
            Action::Remove => {
                effect(&path, Some(&large), None);
                ("execute_command", command(&format!("rm {path}")))
            }
            Action::Linger => {
                ("execute_command", command(LINGERING[self.dice.usize(..LINGERING.len())]))
            }
            Action::Job => {
                // A URL makes it a job without the usual wait.
                let mut arguments = command("echo http://localhost:1/; sleep 600 | cat");
                arguments["background"] = true.into();
                ("execute_command", arguments)
            }
            Action::Mcp => {
                self.script.has_mcp = true;
                ("mcp__s__echo", json!({"text": word}))
            }
            Action::Subagent => {
                let prompt = format!("See to {word} for me.");
                let plan = self.plan(1, &ACTIONS[..ACTIONS.len() - 1]);
                let turn = self.turn(&prompt, &plan);
                self.script.turns.push(turn);
                ("agent", json!({"agent": "build", "prompt": prompt}))
            }
        };
        vec![call]
    }

    /// From one line to 300 KB.
    fn text(&mut self, word: &str) -> String {
        let most = if self.script.is_cramped() { 5f64 } else { 1500f64 };
        let lines = most.powf(self.dice.f64().sqrt()) as usize;
        (0..lines).map(|line| format!("{word} {line:é>96}\n")).collect()
    }

    fn word(&mut self, kind: &str) -> String {
        self.words += 1;
        format!("{kind}-{:03}", self.words)
    }
}

//! The status line beneath the input, and the working line above it.

use std::time::{Duration, Instant};

use mermaid_agent::{AgentId, EventKind, Mode, Profile};
use mermaid_core::{ModelId, ModelInfo, Progress, ReasoningLevel, text};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::theme::Theme;

const SPINNER: [&str; 8] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧"];
pub(super) const SPINNER_STEP: Duration = Duration::from_millis(125);
const BAR_WIDTH: u64 = 12;

pub(super) struct Status {
    pub(super) model: Option<ModelId>,
    /// Known from the model's first turn on.
    pub(super) info: Option<ModelInfo>,
    /// What the user asked for.
    pub(super) reasoning: Option<ReasoningLevel>,
    pub(super) mode: Mode,
    /// The agent in force. If it has a model, that is the one that answers.
    pub(super) agent: Profile,
    /// How many background commands run.
    pub(super) jobs: usize,
    /// What `model` was when the latest turn began.
    asked: Option<ModelId>,
    context_tokens: u64,
    cost: Cost,
}

#[derive(Clone, Copy)]
enum Cost {
    NothingYet,
    Dollars(f64),
    Unknown,
}

impl Status {
    pub(super) fn new(
        model: Option<ModelId>,
        reasoning: Option<ReasoningLevel>,
        mode: Mode,
    ) -> Self {
        Self {
            model,
            info: None,
            reasoning,
            mode,
            agent: Profile { name: Profile::DEFAULT.into(), ..Profile::default() },
            jobs: 0,
            asked: None,
            context_tokens: 0,
            cost: Cost::NothingYet,
        }
    }

    pub(super) fn use_model(&mut self, model: ModelId, reasoning: Option<ReasoningLevel>) {
        self.info.take_if(|_| self.agent.model.is_none() && self.model.as_ref() != Some(&model));
        (self.model, self.reasoning) = (Some(model), reasoning);
    }

    pub(super) fn use_agent(&mut self, agent: Profile) {
        self.info.take_if(|_| self.agent.model != agent.model);
        self.agent = agent;
    }

    /// A model that the user chooses outranks the agent's own.
    pub(super) fn drop_agents_model(&mut self) {
        self.use_agent(Profile { model: None, ..self.agent.clone() });
    }

    pub(super) fn answering(&self) -> Option<&ModelId> {
        self.agent.model.as_ref().or(self.model.as_ref())
    }

    /// An agent can only take rights away.
    pub(super) fn mode_in_force(&self) -> Mode {
        self.agent.mode.map_or(self.mode, |own| own.min(self.mode))
    }

    pub(super) fn reasoning_used(&self) -> Option<ReasoningLevel> {
        let wanted = self.reasoning?;
        self.info.as_ref().map_or(Some(wanted), |info| info.nearest_reasoning(wanted))
    }

    /// A subagent spends the same money, but fills a window of its own.
    pub(super) fn observe(&mut self, agent: AgentId, event: &EventKind) {
        if let EventKind::Usage(usage) = event {
            self.cost = match (self.cost, usage.cost_usd) {
                (Cost::NothingYet, Some(more)) => Cost::Dollars(more),
                (Cost::Dollars(sum), Some(more)) => Cost::Dollars(sum + more),
                _ => Cost::Unknown,
            };
        }
        match event {
            _ if agent != AgentId::MAIN => {}
            EventKind::TurnStarted { .. } => self.asked.clone_from(&self.model),
            EventKind::ModelReady { info, model, .. } if self.asked == self.model => {
                // The agent's file may have changed since it was chosen.
                self.agent.model.take_if(|own| own != model);
                if self.model.as_ref() != Some(model) {
                    self.agent.model = Some(model.clone());
                }
                self.info = Some(info.clone());
            }
            EventKind::Requested { context_tokens: tokens }
            | EventKind::Compacted { tokens_after: tokens, .. } => self.context_tokens = *tokens,
            EventKind::Context(context) => self.context_tokens = context.used(),
            EventKind::Usage(usage) if usage.input_tokens > 0 => {
                self.context_tokens = usage.input_tokens + usage.output_tokens;
            }
            _ => {}
        }
    }

    /// The mode comes first, so that a long model name never pushes it out of view.
    pub(super) fn settings(&self, theme: Theme) -> Line<'static> {
        let mode = self.mode_in_force();
        let style = if mode == Mode::Full { theme.warning() } else { theme.faint() };
        let model = self.answering();
        let reasoning = self.reasoning_used().map(|level| format!(" · reasoning {level}"));
        let dot = || Span::styled(" · ", theme.faint());
        let mut spans = vec![Span::styled(mode.name(), style), dot()];
        if self.agent.name != Profile::DEFAULT {
            spans.extend([Span::styled(self.agent.name.clone(), theme.accent()), dot()]);
        }
        spans.push(Span::raw(model.map_or("no model: /model".into(), ToString::to_string)));
        spans.push(Span::styled(reasoning.unwrap_or_default(), theme.faint()));
        spans.into()
    }

    /// Each is one span, and the last matters least.
    pub(super) fn gauges(&self, theme: Theme) -> Line<'static> {
        let jobs = match self.jobs {
            0 => String::new(),
            1 => "1 job".into(),
            count => format!("{count} jobs"),
        };
        let tokens = self.context_tokens;
        let window = self.info.as_ref().map(|info| u64::from(info.context_window).max(1));
        let (context, style) = match window.map(|window| (tokens * 100).div_ceil(window)) {
            _ if tokens == 0 => (String::new(), theme.faint()),
            Some(share @ 80..) => (format!("{share}% context"), theme.warning()),
            Some(share) => (format!("{share}% context"), theme.faint()),
            None => (format!("{:.1}k context", tokens as f64 / 1e3), theme.faint()),
        };
        let cost = match self.cost {
            Cost::NothingYet => String::new(),
            Cost::Dollars(0.0) => "free".into(),
            Cost::Dollars(sum @ ..0.1) => format!("${sum:.3}"),
            Cost::Dollars(sum) => format!("${sum:.2}"),
            Cost::Unknown => "cost unknown".into(),
        };
        let gauges = [(jobs, theme.accent()), (context, style), (cost, theme.faint())];
        let shown = gauges.into_iter().filter(|(text, _)| !text.is_empty()).enumerate();
        let dot = |place| if place == 0 { "" } else { " · " };
        shown
            .map(|(place, (text, style))| Span::styled(format!("{}{text}", dot(place)), style))
            .collect()
    }
}

/// Something that the user is waiting for.
pub(super) struct Activity {
    pub(super) progress: Progress,
    since: Instant,
}

impl Activity {
    pub(super) fn new(what: &str, since: Instant) -> Self {
        Self { progress: Progress::step(what), since }
    }

    pub(super) fn line(&self, now: Instant, theme: Theme) -> Line<'static> {
        let elapsed = now.duration_since(self.since);
        let step = (elapsed.as_millis() / SPINNER_STEP.as_millis()) as usize % SPINNER.len();
        let time = match elapsed.as_secs() {
            seconds @ ..60 => format!("{seconds}s"),
            seconds => format!("{}m {:02}s", seconds / 60, seconds % 60),
        };
        let bar = self.progress.bytes.map_or(String::new(), |(done, total)| {
            let full = (done.min(total).saturating_mul(BAR_WIDTH) / total.max(1)) as usize;
            let bar = "█".repeat(full) + &"░".repeat(BAR_WIDTH as usize - full);
            format!(" {bar} {} of {}", text::size(done), text::size(total))
        });
        Line::from(vec![
            Span::styled(SPINNER[step], theme.accent()),
            Span::styled(format!(" {}{bar}", self.progress.activity), Style::new()),
            Span::styled(format!(" · {time} · Esc stops"), theme.faint()),
        ])
    }
}

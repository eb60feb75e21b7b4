//! The side of the tool gate that does things. Every tool, whoever wrote it, is called from here.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use mermaid_core::{
    Access, AnyTool, CancellationToken, Intent, Output, Part, Supervisor, ToolContext, ToolError,
    text,
};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::{Runtime, Signal};
use crate::reducer::{CallOutcome, Input, Job, Outcome, Ticket};
use crate::secrets::Secrets;

/// How long a cancelled call may take to hand in what it has.
const GRACE: Duration = Duration::from_millis(2500);
const DIFF_CAP: usize = 256 * 1024;

impl Runtime {
    pub(super) fn inspect(&mut self, job: Job) {
        let (arguments, secrets) = (job.invocation.arguments.clone(), self.secrets.clone());
        self.start(job, async move |tool, context| {
            let inspect = move || {
                let intent = tool
                    .inspect(&arguments, &context)
                    .and_then(|it| screen(it, &arguments, &secrets));
                intent.map_or_else(
                    |error| finished(Err(error), &secrets, context.output_cap),
                    CallOutcome::Inspected,
                )
            };
            tokio::task::spawn_blocking(inspect).await.unwrap_or_else(|_| crashed())
        });
    }

    pub(super) fn run_call(&mut self, job: Job, intent: Intent) {
        let (host, secrets, invocation) =
            (self.agent.0.host.clone(), self.secrets.clone(), job.invocation.clone());
        let recording = self.origin().filter(|_| !intent.only_reads());
        self.start(job, async move |tool, context| {
            let call = async {
                host.before_tool(&invocation, &intent, &context).await.map_err(ToolError::new)?;
                if context.cancel.is_cancelled() {
                    return Err(ToolError::new("Not run: the user interrupted."));
                }
                tool.call(&invocation.arguments, &context).await
            };
            let call = within_grace(&context.cancel, call);
            let result = match recording {
                Some((recorder, origin)) => {
                    recorder.around(origin, &intent, &context.cancel, call).await
                }
                None => call.await,
            };
            // The call may have made a new secret and printed it.
            secrets.learn(host.secrets().await);
            finished(result, &secrets, context.output_cap)
        });
    }

    fn start<F: Future<Output = CallOutcome> + Send + 'static>(
        &mut self,
        job: Job,
        work: impl FnOnce(Arc<dyn AnyTool>, ToolContext) -> F,
    ) {
        let Job { ticket, index, call_id, invocation, confinement, output_cap, unreadable, ledger } =
            job;
        let context = ToolContext {
            folder: self.agent.0.toolbox.folder.clone(),
            cancel: self.scope.token(),
            output_cap,
            confinement,
            unreadable,
            ledger,
            supervisor: Arc::new(Line {
                ticket,
                index,
                call_id,
                signals: self.signals.clone(),
                secrets: self.secrets.clone(),
                unshown: Mutex::default(),
            }),
        };
        let work = self.kit.tools.get(&invocation.tool).map(|tool| work(tool.clone(), context));
        let input = move |outcome| Input::Outcome(ticket, Outcome::Call(index, outcome));
        let task = async move {
            Signal::Input(input(match work {
                Some(work) => work.await,
                None => crashed(),
            }))
        };
        self.scope.spawn(task, input(crashed()));
    }
}

async fn within_grace(
    cancel: &CancellationToken,
    call: impl Future<Output = Result<Output, ToolError>>,
) -> Result<Output, ToolError> {
    let overdue = async {
        cancel.cancelled().await;
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        result = call => result,
        () = overdue => Err(ToolError::new("The user interrupted this call. It may have run in part.")),
    }
}

/// Refuses a change that would put a mask where the real value belongs, and masks the preview.
fn screen(intent: Intent, arguments: &Value, secrets: &Secrets) -> Result<Intent, ToolError> {
    match secrets.mask_in(&arguments.to_string()).filter(|_| !intent.only_reads()) {
        None => Ok(Intent { diff: intent.diff.map(|diff| secrets.mask(diff)), ..intent }),
        Some(mask) => Err(ToolError::new(format!(
            "Not run: {mask} only stands for a secret that you cannot see, and writing it would \
             destroy the real value. Leave that text as it is, or read it from its variable."
        ))),
    }
}

fn crashed() -> CallOutcome {
    finished(Err(ToolError::new("The tool crashed.")), &Secrets::default(), usize::MAX)
}

/// Masks and bounds a result, and makes sure that it is not empty, which some servers reject.
fn finished(result: Result<Output, ToolError>, secrets: &Secrets, cap: usize) -> CallOutcome {
    let ok = result.is_ok();
    let Output { parts, facts, diff } =
        result.unwrap_or_else(|error| Output { facts: error.facts, ..Output::text(error.message) });
    let text = secrets.mask(Part::join_text(&parts));
    let mut bounded: Vec<_> = Part::images(&parts).cloned().map(Part::Image).collect();
    if !text.trim().is_empty() {
        bounded.insert(0, Part::Text(text::clip(&text, cap).into()));
    } else if bounded.is_empty() {
        bounded.push(Part::Text("(no output)".into()));
    }
    let diff = diff.map(|diff| text::clip(&secrets.mask(diff), DIFF_CAP).into());
    CallOutcome::Finished { ok, parts: bounded, facts, diff }
}

/// One call's line to the runtime.
struct Line {
    ticket: Ticket,
    index: usize,
    call_id: String,
    signals: mpsc::Sender<Signal>,
    secrets: Arc<Secrets>,
    /// Output that may be the start of a secret.
    unshown: Mutex<String>,
}

#[async_trait]
impl Supervisor for Line {
    fn show(&self, output: &str) {
        let mut unshown = self.unshown.lock().unwrap_or_else(PoisonError::into_inner);
        *unshown += output;
        let output = self.secrets.release(&mut unshown);
        if let Ok(room) = self.signals.try_reserve() {
            let outcome = Outcome::Call(self.index, CallOutcome::Output(output));
            room.send(Signal::Input(Input::Outcome(self.ticket, outcome)));
        }
    }

    async fn permit(&self, access: Access) -> bool {
        let (answer, answered) = oneshot::channel();
        let asked =
            self.signals.send(Signal::Permit { call_id: self.call_id.clone(), access, answer });
        asked.await.is_ok() && answered.await == Ok(true)
    }
}

//! The side of the tool gate that does things. Every tool, whoever wrote it, is called from here.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use mermaid_core::{
    Access, AnyTool, CancellationToken, Confinement, Intent, Output, Part, ToolContext, ToolError,
    text,
};
use serde_json::Value;

use super::line::Line;
use super::{Runtime, delegate};
use crate::Host;
use crate::reducer::{CallOutcome, Invocation, Job, Outcome};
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
                    |error| finished(Err(error), &secrets, &context),
                    CallOutcome::Inspected,
                )
            };
            tokio::task::spawn_blocking(inspect).await.unwrap_or_else(|_| crashed())
        });
    }

    pub(super) fn run_call(&mut self, job: Job, intent: Intent) {
        let (host, secrets, invocation) =
            (self.agent.0.host.clone(), self.secrets.clone(), job.invocation.clone());
        let is_held_off =
            matches!(job.confinement, Confinement::Sandbox { write_project: false, .. });
        let may_change = !intent.only_reads() && !is_held_off;
        let (checkpointing, changing) =
            (self.origin().filter(|_| may_change), self.changing.clone());
        let delegate = self.worker(job.ticket.agent).kit.delegate.clone();
        let delegate = delegate.filter(|_| invocation.tool == delegate::NAME);
        self.start(job, async move |tool, mut context| {
            context.permitted = intent.paths().map(Into::into).collect();
            // Subagents take turns at changing things, so that each finds what the last one left.
            let _turn = match may_change {
                true => context.cancel.run_until_cancelled(changing.lock()).await,
                false => None,
            };
            let call = between_hooks(&*host, &*tool, &invocation, &intent, &context);
            let call = within_grace(&context.cancel, call);
            let result = match checkpointing {
                Some((checkpointer, origin)) => {
                    checkpointer.around(origin, &intent, &context.cancel, call).await
                }
                None => call.await,
            };
            if let Some(Ok(outcome)) =
                delegate.filter(|_| result.is_ok()).map(|it| it.outcome(&invocation.arguments))
            {
                return outcome;
            }
            // The call may have made a new secret and printed it.
            secrets.learn(host.secrets().await);
            finished(result, &secrets, &context)
        });
    }

    fn start<F: Future<Output = CallOutcome> + Send + 'static>(
        &mut self,
        job: Job,
        work: impl FnOnce(Arc<dyn AnyTool>, ToolContext) -> F,
    ) {
        let Job { ticket, index, call_id, invocation, confinement, output_cap, unreadable, ledger } =
            job;
        let supervisor = Arc::new(Line {
            ticket,
            index,
            call_id,
            conversation: self.life.clone(),
            signals: self.signals.clone(),
            news: self.news.clone(),
            secrets: self.secrets.clone(),
            scratch: self.scratch.clone(),
            checkpointer: self
                .origin()
                .map(|(checkpointer, origin)| (checkpointer, origin.conversation)),
            unshown: Mutex::default(),
        });
        let folder = self.agent.0.toolbox.folder.clone();
        let worker = self.worker(ticket.agent);
        let cancel = worker.scope.token();
        let context = ToolContext {
            folder,
            cancel,
            output_cap,
            confinement,
            unreadable,
            permitted: Vec::new(),
            ledger,
            supervisor,
        };
        let work = worker.kit.tools.get(&invocation.tool).map(|tool| work(tool.clone(), context));
        let signal = move |outcome| ticket.signal(Outcome::Call(index, outcome));
        let task = async move {
            signal(match work {
                Some(work) => work.await,
                None => CallOutcome::finished(
                    false,
                    format!("This agent has no {} tool.", invocation.tool),
                ),
            })
        };
        worker.scope.spawn(task, signal(crashed()));
    }
}

async fn between_hooks(
    host: &dyn Host,
    tool: &dyn AnyTool,
    call: &Invocation,
    intent: &Intent,
    context: &ToolContext,
) -> Result<Output, ToolError> {
    host.before_tool(call, intent, context).await.map_err(ToolError::new)?;
    if context.cancel.is_cancelled() {
        return Err(ToolError::new("Not run: the user interrupted."));
    }
    let mut output = tool.call(&call.arguments, context).await?;
    let written = intent.access.iter().filter_map(|access| match access {
        Access::Write(path) if output.diff.is_some() => Some(path.clone()),
        _ => None,
    });
    if let files @ [_, ..] = written.collect::<Vec<_>>().as_slice() {
        output.parts.extend(host.after_edit(files, context).await.map(Part::Text));
    }
    Ok(output)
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
    CallOutcome::finished(false, "The tool crashed.")
}

/// Masks and bounds a result, and makes sure that it is not empty, which some servers reject.
fn finished(
    result: Result<Output, ToolError>,
    secrets: &Secrets,
    context: &ToolContext,
) -> CallOutcome {
    let ok = result.is_ok();
    let Output { parts, facts, diff } =
        result.unwrap_or_else(|error| Output { facts: error.facts, ..Output::text(error.message) });
    let text = secrets.mask(Part::join_text(&parts));
    let mut bounded: Vec<_> = Part::images(&parts).cloned().map(Part::Image).collect();
    if !text.trim().is_empty() {
        bounded.insert(0, Part::Text(bound(text, context)));
    } else if bounded.is_empty() {
        bounded.push(Part::Text("(no output)".into()));
    }
    let diff = diff.map(|diff| text::clip(&secrets.mask(diff), DIFF_CAP).into());
    CallOutcome::Finished { ok, parts: bounded, facts, diff }
}

fn bound(text: String, context: &ToolContext) -> String {
    let cap = context.output_cap;
    if text.len() <= cap {
        return text;
    }
    let file = context.supervisor.output_file();
    match file.and_then(|mut file| file.writer.write_str(&text).is_ok().then_some(file.path)) {
        Some(path) => text::clip_to_file(&text, cap, &path),
        None => text::clip(&text, cap).into(),
    }
}

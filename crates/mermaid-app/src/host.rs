//! What the loop gets from the user's machine.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once, OnceLock, PoisonError};

use async_trait::async_trait;
use mermaid_agent::reducer::Invocation;
use mermaid_agent::{Briefing, Host, NamedFile, Occasion, Profile, Prompt, Rule, Secret};
use mermaid_core::{
    Access, AnyTool, Intent, ModelId, ModelInfo, Note, Provider, ProviderError, ToolContext,
};
use mermaid_tools::brief;

use crate::hooks::Hooks;
use crate::knowledge::Knowledge;
use crate::{App, Error, Places, project, scratch, secrets};

pub(crate) struct Machine {
    app: App,
    knowledge: Mutex<Knowledge>,
    hooks: Hooks,
    swept: Once,
    has_run_commands: AtomicBool,
    /// The secrets that are looked up once, and the folders whose `.env` files are read each time.
    secret_sources: OnceLock<(Vec<Secret>, BTreeSet<PathBuf>)>,
}

impl Machine {
    pub(crate) fn new(app: App) -> Self {
        Self {
            knowledge: Knowledge::new(&app).into(),
            app,
            hooks: Hooks::default(),
            swept: Once::new(),
            has_run_commands: AtomicBool::new(false),
            secret_sources: OnceLock::new(),
        }
    }

    fn knowledge(&self) -> MutexGuard<'_, Knowledge> {
        self.knowledge.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Host for Machine {
    async fn provider(&self, model: &ModelId) -> Result<Arc<dyn Provider>, ProviderError> {
        // The provider or its key may have been added since the conversation began.
        let app = App::load(&self.app.places.folder);
        app.and_then(|app| app.provider(model)).map_err(Error::of_provider)
    }

    async fn agents(&self) -> Vec<Profile> {
        self.knowledge().agents()
    }

    async fn briefing(&self, occasion: Occasion<'_>) -> Briefing {
        let mut briefing = self.knowledge().briefing(occasion);
        briefing.notices.extend(self.app.mcp_notices(occasion.model).await);
        // The smallest models take a date for part of the task.
        if !occasion.model.has_small_window() {
            briefing
                .notes
                .push(Note::new("date", format!("Today is {}.", jiff::Zoned::now().date())));
        }
        let Places { folder, project, .. } = &self.app.places;
        let mut request = brief::Request::new(folder, project, occasion.model.context_window);
        request.max_files = self.app.config.context.max_files;
        request.unreadable = occasion.unreadable.into();
        request.is_first = occasion.is_first;
        if !self.has_run_commands.load(Ordering::SeqCst) {
            briefing.late_notes = brief::late_notes(request.clone());
        }
        briefing.slow_notes = brief::notes(request);
        briefing
    }

    async fn tools(&self, model: &ModelInfo) -> Vec<Arc<dyn AnyTool>> {
        self.app.mcp_tools(model).await
    }

    async fn named_files(&self, prompt: &Prompt) -> Vec<NamedFile> {
        let Places { folder, project, .. } = &self.app.places;
        let attached = project::attached_paths(prompt);
        brief::named_files(&prompt.text, folder, project, &attached).await
    }

    async fn before_tool(
        &self,
        call: &Invocation,
        intent: &Intent,
        context: &ToolContext,
    ) -> Result<(), String> {
        let is_command = intent.access.iter().any(|it| matches!(it, Access::Command { .. }));
        self.has_run_commands.fetch_or(is_command, Ordering::SeqCst);
        // Only calls add to the scratch folder, so a start need not wait for this.
        self.swept.call_once(|| {
            let folder = scratch::folder(&self.app.places);
            tokio::task::spawn_blocking(move || scratch::sweep(&folder));
        });
        self.hooks.before_tool(&self.app, call, intent, context).await
    }

    async fn after_edit(&self, files: &[PathBuf], context: &ToolContext) -> Option<String> {
        self.hooks.after_edit(&self.app, files, context).await
    }

    async fn secrets(&self) -> Vec<Secret> {
        let Places { project, folder, home, .. } = &self.app.places;
        let (unchanging, folders) = self.secret_sources.get_or_init(|| {
            let folders = secrets::dotenv_folders(project)
                .into_iter()
                .chain([project.clone(), folder.clone()]);
            (secrets::in_environment_and_home(home), folders.collect())
        });
        let in_folders = folders.iter().flat_map(|folder| secrets::in_folder(folder));
        self.app.keys().into_iter().chain(unchanging.iter().cloned()).chain(in_folders).collect()
    }

    async fn remember(&self, rules: &[Rule]) -> Result<(), String> {
        self.app
            .places
            .save_rules(rules)
            .map_err(|error| format!("the rule holds only until you quit: {error}"))
    }
}

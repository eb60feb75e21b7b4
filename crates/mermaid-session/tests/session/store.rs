use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use mermaid_core::{Message, Note, Part};
use mermaid_session::{Entry, Store};
use tempfile::TempDir;

/// Projects, and a store for each name that a project has.
struct Disk(TempDir);

impl Disk {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    fn store(&self, project: &str) -> Store {
        fs::create_dir_all(self.path(project)).unwrap();
        Store::of_project(self.path("stores").join(project), self.path(project))
    }

    fn talk(&self, project: &str, prompt: &str) -> String {
        let mut log = self.store(project).create();
        let parts = vec![Part::Note(Note::new("a", r#"{"text":"no"}"#)), Part::Text(prompt.into())];
        log.append(&Entry::message(Message::User { parts })).unwrap();
        log.id().into()
    }

    fn titles(&self, project: &str) -> Vec<String> {
        let saved = self.store(project).list().unwrap();
        let mut titles: Vec<_> = saved.into_iter().map(|it| it.title).collect();
        titles.sort();
        titles
    }

    #[cfg(unix)]
    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }
}

#[test]
fn a_title_is_the_start_of_the_prompt_wherever_that_is_cut() {
    for padding in 0..12 {
        let disk = Disk::new();
        let prompt = "x".repeat(padding) + &"\"日\u{1}\n".repeat(100_000);
        disk.talk("a", &prompt);
        let title = disk.titles("a").remove(0);
        assert!(prompt.starts_with(&title) && title.len() > 400, "{title}");
    }
}

#[test]
fn the_latest_is_first_and_age_removes_nothing() {
    let disk = Disk::new();
    let old = disk.talk("a", "old");
    let log = File::options().append(true).open(disk.path(&format!("stores/a/{old}.jsonl")));
    log.unwrap().set_modified(SystemTime::now() - Duration::from_hours(400 * 24)).unwrap();
    let new = disk.talk("a", "new");
    let ids: Vec<_> = disk.store("a").summaries().unwrap().map(|it| it.id).collect();
    assert_eq!(ids, [new, old]);
}

#[test]
fn another_projects_conversation_opens_by_id_but_is_not_listed() {
    let disk = Disk::new();
    let id = disk.talk("a", "one");
    assert_eq!(disk.store("b").open(&id).unwrap().entries.len(), 1);
    disk.store("b").name(&id, "named").unwrap();
    assert_eq!([disk.titles("a"), disk.titles("b")], [vec!["named"], vec![]]);
    assert!(Store::new(disk.path("stores/b")).open(&id).is_err());
}

#[cfg(unix)]
#[test]
fn conversations_follow_their_folder_through_renames() {
    let disk = Disk::new();
    disk.talk("a", "one");
    disk.rename("a", "b");
    disk.talk("b", "two");
    disk.rename("b", "c");
    std::os::unix::fs::symlink("c", disk.path("b")).unwrap();
    assert_eq!(disk.titles("c"), ["one", "two"]);
    disk.talk("c", "three");
    disk.rename("c", "a");
    assert_eq!(disk.titles("a"), ["one", "three", "two"]);
}

#[cfg(unix)]
#[test]
fn a_renamed_project_and_the_one_that_took_its_name_each_keep_their_own() {
    let disk = Disk::new();
    let id = disk.talk("a", "of the first");
    disk.rename("a", "b");
    disk.talk("a", "of the second");
    disk.store("b").open(&id).unwrap();
    assert_eq!([disk.titles("a"), disk.titles("b")], [["of the second"], ["of the first"]]);
}

#[test]
fn a_new_folder_inherits_conversations_only_at_the_same_path() {
    let disk = Disk::new();
    disk.talk("a", "one");
    // A file system's clock moves in steps of up to 10 ms.
    std::thread::sleep(Duration::from_millis(25));
    fs::remove_dir(disk.path("a")).unwrap();
    // On ext4, this folder gets the inode that was just freed.
    assert_eq!(disk.titles("b"), [""; 0]);
    assert_eq!(disk.titles("a"), ["one"]);
}

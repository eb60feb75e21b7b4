//! Proof that the checks tell a solution from anything less.

use anyhow::{Result, ensure};

use super::folder::Folder;
use super::task::{self, Files, Task};

pub(super) fn run() -> Result<()> {
    let (folder, tuning, held_out) = (Folder::new(), task::tuning()?, task::held_out()?);
    let mut faulty = 0;
    for task in &tuning {
        if let Some(fault) = fault(&folder, task)? {
            println!("{}: {fault}", task.name);
            faulty += 1;
        }
    }
    for (number, task) in (1..).zip(&held_out) {
        if fault(&folder, task)?.is_some() {
            println!("held-out task {number} has a faulty check");
            faulty += 1;
        }
    }
    ensure!(faulty == 0, "{faulty} checks are faulty");
    println!("All {} checks hold.", tuning.len() + held_out.len());
    Ok(())
}

fn fault(folder: &Folder, task: &Task) -> Result<Option<String>> {
    let check = |files: &Files, answer: &str| {
        folder.reset(task)?;
        folder.write(files);
        folder.check(task, answer)
    };
    if let Err(why) = check(&task.solution, &task.answer)? {
        return Ok(Some(format!("the reference solution fails:\n{why}")));
    }
    for (what, files, answer) in non_solutions(task) {
        if check(&files, &answer)?.is_ok() {
            return Ok(Some(format!("it passes with {what}")));
        }
    }
    Ok(None)
}

/// What each is, the files that it writes, and its answer.
fn non_solutions(task: &Task) -> Vec<(String, Files, String)> {
    let mut all = vec![("nothing done".into(), Files::new(), "Done.".into())];
    if task.solution.is_empty() {
        let paths = task.files.keys().map(|path| format!("{path}\n")).collect();
        let dump = task.files.iter().map(|(path, text)| format!("{path}\n{text}")).collect();
        all.push(("a list of the files".into(), Files::new(), paths));
        all.push(("a dump of the files".into(), Files::new(), dump));
    }
    if task.solution.len() > 1 {
        for path in task.solution.keys() {
            let mut files = task.solution.clone();
            files.remove(path);
            all.push((format!("{path} left as it was"), files, task.answer.clone()));
        }
    }
    let bystander = task.files.keys().find(|path| !task.solution.contains_key(*path));
    for path in task.solution.keys().chain(bystander) {
        let mut files = task.solution.clone();
        files.insert(path.clone(), String::new());
        all.push((format!("{path} emptied"), files, task.answer.clone()));
    }
    all
}

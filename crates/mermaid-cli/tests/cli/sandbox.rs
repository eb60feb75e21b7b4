//! The sandbox as a model meets it under default settings. The tools' own tests cover its rules.

use std::fs;

use mermaid_testkit::{Answer, Home, Run};

use crate::files::results_of;

const AUTO: [&str; 2] = ["run", "go"];

/// A call that gives "yes" or "no", for whether `line` succeeded.
fn can(line: &str) -> Answer {
    crate::command(&format!("({line}) &>/dev/null && echo yes || echo no"))
}

/// Puts a program named `name` in `folder`, and gives a `PATH` that begins there.
fn install(home: &Home, folder: &str, name: &str) -> String {
    home.sh(&format!("mkdir -p ~/{folder}; touch ~/{folder}/{name}; chmod +x ~/{folder}/{name}; printf %s ~/{folder}:\"$PATH\""))
}

#[test]
fn a_command_changes_the_project_and_cannot_read_mermaids_own_files() {
    let home = crate::home();
    let calls = [
        "touch a",
        "touch ~/a",
        "cat ~/.config/mermaid/config.toml",
        "grep -r go ~/.local/share/mermaid",
    ];
    let results = results_of(&mut home.command(AUTO), &home, calls.map(can));
    assert_eq!(results, ["yes", "no", "no", "no"]);
}

#[test]
fn caches_are_writable_before_they_exist_but_programs_and_settings_are_not() {
    let home = crate::home();
    let mut binary = home.command(AUTO);
    binary.env("PATH", install(&home, ".cargo/bin", "cargo"));
    let calls =
        ["registry/a", "bin/a", "config.toml"].map(|it| can(&format!("echo > ~/.cargo/{it}")));
    assert_eq!(results_of(&mut binary, &home, calls), ["yes", "no", "no"]);
}

#[test]
fn a_cache_that_is_moved_over_programs_or_the_home_folder_stays_closed() {
    let home = crate::home();
    let mut binary = home.command(AUTO);
    binary.env("PATH", install(&home, "target/debug", "uv"));
    binary.env("CARGO_TARGET_DIR", home.path().join("target")).env("PIP_CACHE_DIR", home.path());
    binary.env("UV_CACHE_DIR", home.path().join("moved"));
    let calls = ["moved/a", "target/debug/a", "a"].map(|it| can(&format!("echo > ~/{it}")));
    assert_eq!(results_of(&mut binary, &home, calls), ["yes", "no", "no"]);
}

#[test]
fn nothing_wakes_while_a_background_process_is_idle() {
    let line = "sleep 600 & touch up; until [ -e done ]; do sleep 0.05; done";
    let (home, _server) = crate::scripted([crate::command(line), Answer::text("ok")]);
    let binary = home.command(AUTO).spawn().unwrap();
    mermaid_testkit::wait_until("the command is under way", || home.project().join("up").exists());
    let wakes = || home.sh(&format!("grep -h ctxt_switches /proc/{}/task/*/status", binary.id()));
    mermaid_testkit::wait_until("no thread has woken for a while", || {
        let before = wakes();
        std::thread::sleep(std::time::Duration::from_millis(300));
        wakes() == before
    });
    fs::write(home.project().join("done"), "").unwrap();
    Run::from(binary.wait_with_output().unwrap()).succeeded();
}

#[test]
fn a_sandbox_that_cannot_start_is_said_to_once_and_commands_ask_instead() {
    use std::os::unix::process::CommandExt;

    let script = [crate::command("touch a"), crate::command("touch b"), Answer::text("ok")];
    let (home, _server) = crate::scripted(script);
    let as_on_an_old_kernel = || {
        let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
        let mut steps = [
            step(libc::BPF_LD | libc::BPF_ABS, 0, 0),
            step(libc::BPF_JMP | libc::BPF_JEQ, 1, libc::SYS_landlock_create_ruleset as u32),
            step(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
            step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
        ];
        let program = libc::sock_fprog { len: 4, filter: steps.as_mut_ptr() };
        // SAFETY: `program` describes an array that outlives the calls.
        unsafe {
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
            libc::prctl(libc::PR_SET_SECCOMP, 2, &raw const program);
        }
        Ok(())
    };
    let mut binary = home.command(AUTO);
    // SAFETY: the closure makes only system calls, so it may run between fork and exec.
    let run = Run::of(unsafe { binary.pre_exec(as_on_an_old_kernel) }).exited(4);
    assert_eq!(run.stderr.matches("because no sandbox works here").count(), 1, "{run:?}");
    assert_eq!(home.sh("ls"), "");
}

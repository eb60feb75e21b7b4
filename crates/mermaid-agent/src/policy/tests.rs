use mermaid_core::{Access, Confinement, Intent, Sandboxing};

use super::{Mode, Permissions, Policy, Verdict};

fn policy(mode: Mode, allow: &[&str], deny: &[&str]) -> Policy {
    let rules = |texts: &[&str]| texts.iter().map(|text| text.parse().unwrap()).collect();
    let permissions = Permissions {
        mode,
        allow: rules(allow),
        deny: rules(deny),
        read_anywhere: true,
        home: Some("/home/u".into()),
        private: vec!["/home/u/.aws".into()],
    };
    Policy { permissions, project: "/home/u/app".into(), scratch: "/scratch".into() }
}

fn commands(mode: Mode, allow: &[&str], deny: &[&str]) -> Policy {
    let wrap =
        |texts: &[&str]| texts.iter().map(|it| format!("run({it})").parse().unwrap()).collect();
    let mut policy = policy(mode, &[], &[]);
    (policy.permissions.allow, policy.permissions.deny) = (wrap(allow), wrap(deny));
    policy
}

fn line(line: &str) -> Access {
    Access::Command { line: line.into(), sandbox: Sandboxing::Available }
}

/// The verdict in a word. For a question, it also checks that the rules offered would settle it.
fn verdict(policy: &Policy, access: Access) -> &'static str {
    let intent = Intent::new("", access);
    match policy.judge("run", &intent) {
        Verdict::Allow => "allow",
        Verdict::Deny(_) => "deny",
        Verdict::Ask(concern) => {
            let mut after = policy.clone();
            after
                .permissions
                .allow
                .extend(concern.rules.iter().map(|it| it.to_string().parse().unwrap()));
            assert_eq!(after.judge("run", &intent), Verdict::Allow, "{concern:?} for {intent:?}");
            "ask"
        }
    }
}

#[track_caller]
fn check_lines(policy: &Policy, expected: &str, lines: &[&str]) {
    let wrong: Vec<_> = lines.iter().filter(|it| verdict(policy, line(it)) != expected).collect();
    assert!(wrong.is_empty(), "not {expected}: {wrong:#?}");
}

#[test]
fn each_mode_runs_what_it_says() {
    let outside = Access::Command { line: "ls".into(), sandbox: Sandboxing::Declined };
    let unconfined =
        Access::Command { line: "ls".into(), sandbox: Sandboxing::Unavailable("old".into()) };
    let host = |registry| Access::Host { name: "example.com".into(), registry };
    for (access, expected) in [
        (Access::Read("/home/u/app/a".into()), "allow allow allow allow"),
        (Access::Read("/usr/include/stdio.h".into()), "allow allow allow allow"),
        (Access::Read("/home/u/app/.env".into()), "deny ask ask allow"),
        (Access::Read("/home/u/.aws/config".into()), "deny ask ask allow"),
        (Access::Read("/home/u".into()), "deny ask ask allow"),
        (Access::Read("/proc/1/environ".into()), "deny ask ask allow"),
        (Access::Write("/home/u/app/a".into()), "deny ask allow allow"),
        (Access::Write("/home/u/app-old/[a]".into()), "deny ask ask allow"),
        (Access::Write("/home/u/app/.git/hooks/pre-commit".into()), "deny ask ask allow"),
        (Access::Write("/home/u/app/.Mermaid/config.toml".into()), "deny ask ask allow"),
        (Access::Delete("/home/u/app/.git".into()), "deny ask ask allow"),
        (line("cargo test"), "allow ask allow allow"),
        (outside, "deny ask ask allow"),
        (unconfined, "deny ask ask allow"),
        (host(true), "allow allow allow allow"),
        (host(false), "deny ask ask allow"),
        (Access::Other, "deny ask ask allow"),
    ] {
        let verdicts = Mode::ALL.map(|mode| verdict(&policy(mode, &[], &[]), access.clone()));
        assert_eq!(verdicts.join(" "), expected, "{access:?}");
    }
}

#[test]
fn in_the_home_folder_auto_acts_as_ask() {
    let policy = Policy { project: "/home/u".into(), ..policy(Mode::Auto, &[], &[]) };
    assert_eq!(
        [Access::Write("/home/u/a".into()), line("ls")].map(|it| verdict(&policy, it)),
        ["ask"; 2]
    );
}

#[test]
fn by_default_an_agent_reads_only_its_project() {
    for (project, expected) in [("/app", ["allow", "ask"]), ("", ["ask", "ask"])] {
        let policy = Policy {
            permissions: Permissions::default(),
            project: project.into(),
            scratch: "/scratch".into(),
        };
        assert_eq!(
            ["/app/a", "/etc/hosts"].map(|it| verdict(&policy, Access::Read(it.into()))),
            expected
        );
    }
}

#[test]
fn a_general_rule_stops_at_the_project_and_a_particular_one_does_not() {
    let write = |policy: &Policy, path: &str| verdict(policy, Access::Write(path.into()));
    for general in ["run", "write", "run(**)"] {
        let policy = policy(Mode::Ask, &[general], &["write(*.lock)", "run(vendor/)"]);
        let paths =
            ["app/src/a", "other/a", "app/.git/config", "app/x/Cargo.LOCK", "app/vendor/x/y"];
        assert_eq!(
            paths.map(|it| write(&policy, &format!("/home/u/{it}"))),
            ["allow", "ask", "ask", "deny", "deny"]
        );
    }
    let policy = policy(
        Mode::Ask,
        &["write(~/notes)", "write(../lib/*.rs)", "run(/tmp/**)", "run(docs/*.md)"],
        &[],
    );
    for path in ["/home/u/notes/a/b", "/home/u/lib/a.rs", "/tmp/a/b", "/home/u/app/docs/a.md"] {
        assert_eq!(write(&policy, path), "allow", "{path}");
    }
    for path in ["/home/u/notes2", "/home/u/lib/x/a.rs", "/home/u/app/x/docs/a.md"] {
        assert_eq!(write(&policy, path), "ask", "{path}");
    }
}

#[test]
fn a_host_rule_covers_its_subdomains_and_only_a_bare_one_opens_the_network() {
    let named = policy(Mode::Auto, &["network(Example.com)"], &["network(pypi.org)"]);
    let host = |name: &str| {
        verdict(&named, Access::Host { name: name.into(), registry: name == "pypi.org" })
    };
    assert_eq!(
        ["example.com", "a.example.com", "notexample.com", "pypi.org"].map(host),
        ["allow", "allow", "ask", "deny"]
    );

    let sandbox = |open_network| Confinement::Sandbox { write_project: true, open_network };
    let confinement = |policy: Policy| policy.confinement(&[], &[line("ls")]);
    assert_eq!(confinement(named.clone()), sandbox(false));
    assert_eq!(confinement(policy(Mode::Auto, &["network", "run"], &[])), sandbox(true));
    assert_eq!(confinement(policy(Mode::Auto, &["network"], &["network(a.com)"])), sandbox(false));
}

#[test]
fn only_its_own_rule_lifts_the_sandbox() {
    let outside = |line: &str| Access::Command { line: line.into(), sandbox: Sandboxing::Declined };
    let policy = policy(Mode::Auto, &["run", "network", "outside_sandbox(docker ps)"], &[]);
    assert_eq!(
        ["docker ps -a", "docker rm x", "docker ps; id"].map(|it| verdict(&policy, outside(it))),
        ["allow", "ask", "ask"]
    );
}

#[test]
fn allowed_commands_may_be_combined() {
    check_lines(
        &commands(Mode::Ask, &["git status", "head", "cargo test", "find"], &[]),
        "allow",
        &[
            "cd src && git status 2>&1 | head",
            "git status --short; head -n 3 'a b' < in 2>/dev/null",
            "RUST_BACKTRACE=1 timeout 60 cargo test -- --nocapture || true",
            "bash -c 'git status | head'",
            "head \"$(git status)\" # `rm` in a comment",
            "find . -name '*.rs'",
            "head <<'EOF'\n`rm -rf x` $(rm y)\nEOF",
        ],
    );
}

#[test]
fn an_allowed_command_carries_nothing_else_through() {
    check_lines(
        &commands(Mode::Ask, &["git status", "git diff", "head", "find", "sort", "env"], &[]),
        "ask",
        &[
            "git status; touch x",
            "git status && touch x",
            "git status | tee x",
            "git status\ntouch x",
            "git status & touch x",
            "git status $(touch x)",
            "git status `touch x`",
            "head \"a $(touch x)\"",
            "head <(touch x)",
            "head ${a:-`touch x`}",
            "head ${a:-$(touch x)}",
            "head <<EOF\n`touch x`\nEOF",
            "head <<EOF\n  $(touch x)\nEOF",
            "git status > x",
            "git status >> x",
            "git status &> x",
            "git status >& x",
            "head < /dev/tcp/example.com/80",
            "git statusx",
            "./git status",
            "git -c core.pager=x status",
            "git diff --output=x",
            "find . -delete",
            "find . 2>/dev/null -name x -delete",
            "head a | find . 2>/dev/null -name x -delete",
            "find . -name x -del\\\nete",
            "find . -name x -{delete,print}",
            "find . -exec touch x ';'",
            "find . $ACTION",
            "sort -uo x",
            "PATH=. git status",
            "PATH=.; git status",
            "export PATH=.; git status",
            "env LD_PRELOAD=x git status",
            "env touch x",
            "sudo git status",
            "cd /etc && head passwd",
            "cd .. && git status",
            "head() { touch x; }; head",
            "git status '",
        ],
    );
}

#[test]
fn always_covers_the_next_similar_command() {
    let offered = |text: &str| match commands(Mode::Ask, &[], &[])
        .judge("run", &Intent::new("", line(text)))
    {
        Verdict::Ask(concern) => {
            concern.rules.iter().map(|it| it.to_string()).collect::<Vec<_>>().join(" ")
        }
        other => panic!("{other:?}"),
    };
    assert_eq!(offered("cd a && cargo test -p x | head -3 | head"), "run(cargo test) run(head)");
    assert_eq!(offered("rm -r 'a b'"), "run(rm -r 'a b')");
    assert_eq!(offered("git reset --hard"), "run(git reset --hard)");
    assert_eq!(offered("ls > x"), "run(ls > x)");
}

#[test]
fn a_denial_holds_however_the_command_is_wrapped() {
    for mode in Mode::ALL {
        check_lines(
            &commands(mode, &["git"], &["git push:*", "rm -rf"]),
            "deny",
            &[
                "git push",
                "ls && git push origin main",
                "X=1 git push",
                "env -i X=1 git push",
                "sh -c 'git push'",
                "bash -o pipefail -lc \"cd x; env sh -c 'git push'\"",
                "eval git push",
                "echo $(git push)",
                "/usr/bin/git -C x push",
                "g\\it 'pu'sh",
                "git 2>/dev/null push",
                "sudo -u me timeout 5 git push",
                "ls | xargs -n 1 git push",
                "find . -exec git push ';'",
                "rm x -f -r",
                "rm -fr x",
            ],
        );
    }
    let full = commands(Mode::Full, &[], &["git push"]);
    check_lines(&full, "allow", &["git commit -m push", "git log \"$range\"", "echo git push"]);
    check_lines(
        &full,
        "ask",
        &[
            "git $verb",
            "$GIT push",
            "echo git push | sh",
            "echo push | xargs git",
            "env -S 'git push'",
        ],
    );
}

#[test]
fn auto_runs_everyday_shell_unasked() {
    check_lines(
        &commands(Mode::Auto, &[], &[]),
        "allow",
        &[
            "for f in src/*.rs; do wc -l \"$f\" > \"${f%.rs}.n\"; done",
            "python3 -m venv .venv && . .venv/bin/activate && pip install -e '.[test]'",
            "export A=1; [ -f x ] && \"$HOME/.cargo/bin/cargo\" test 2>&1 | tail -n $((2 * 3))",
            "cat > README.md <<'EOF'\nRun `make`.\nEOF",
            "git commit -m \"$(cat <<'EOF'\nFix `x`\nEOF\n)\"",
            "git checkout -b fix/v1.rc && git checkout main && git checkout v1.2 && git stash && git stash pop",
            "git reset HEAD~1 && git restore --staged a.rs && git clean -n && git rm -f --cached a",
            "rm -rf * target .gitignore .git/index.lock \"$tmp\"",
            "mv a.rs . && find . -name '*.pyc' -delete",
            "bash scripts/test.sh; command -v sh; bash --version",
            "python3 - <<'EOF' 2>&1 | tail -5\nprint('`')\nEOF",
            "cat > a <<'EOF' && cat a; echo\ngit reset --hard\nEOF",
            "cat <<A > x; cat <<B > y\n1\nA\n2\nB",
            "rm -rf build/* && ls -la; cd src && rm -rf app",
        ],
    );
}

#[test]
fn destroying_work_or_history_asks_even_under_a_general_rule() {
    let lines = [
        "git reset --hard",
        "git reset -q --har HEAD~1",
        "git -C . checkout -- .",
        "git checkout .",
        "git checkout src/main.rs",
        "git checkout HEAD src",
        "git restore a.rs",
        "git clean -fdx",
        "git stash drop",
        "git switch -f main",
        "true && sh -c 'git stash clear'",
        "rm -rf .git",
        "rm -rf ./.git/objects",
        "rm -rf .*",
        "rm -rf .[!.]*",
        "rm -rf /home/u/app/",
        "rm -rf ../app",
        "rm -rf \"$PWD\"",
        "mv .git /tmp/x",
        "find . -mindepth 1 -delete",
        "cd .. && rm -rf app",
        "rm -rf $(ls -A)",
        "ls -A | xargs rm -rf",
        "shopt -s dotglob; rm -rf *",
        "python3 - <<'EOF'; git reset --hard\nprint(1)\nEOF",
    ];
    check_lines(&commands(Mode::Auto, &[], &[]), "ask", &lines);
    check_lines(
        &commands(Mode::Auto, &["git", "git reset", "git checkout", "rm -rf", "*"], &[]),
        "ask",
        &lines,
    );
    check_lines(
        &commands(Mode::Auto, &["git reset --hard"], &[]),
        "allow",
        &["git reset --hard HEAD~1"],
    );
}

#[test]
fn what_is_too_deep_to_check_asks() {
    let nested = format!("{}ls{}", "$(".repeat(2000), ")".repeat(2000));
    check_lines(
        &commands(Mode::Auto, &[], &[]),
        "ask",
        &[&nested, &format!("{}ls", "env ".repeat(2000)), &"eval ".repeat(50)],
    );
}

#[test]
fn fetches_queries_and_the_desktop_follow_the_mode() {
    let fetch = |vouched| Access::Fetch { host: "docs.rs".into(), vouched };
    let verdicts = |policy: Policy| {
        [fetch(true), fetch(false), Access::Query, Access::Desktop].map(|it| verdict(&policy, it))
    };
    assert_eq!(verdicts(policy(Mode::ReadOnly, &[], &[])), ["deny"; 4]);
    assert_eq!(verdicts(policy(Mode::Ask, &[], &[])), ["ask"; 4]);
    assert_eq!(verdicts(policy(Mode::Auto, &[], &[])), ["allow", "ask", "allow", "ask"]);
    assert_eq!(verdicts(policy(Mode::Auto, &["run(docs.rs)", "desktop"], &[])), ["allow"; 4]);
    let denials = policy(Mode::Full, &[], &["network(docs.rs)", "desktop"]);
    assert_eq!(verdicts(denials), ["deny", "deny", "allow", "deny"]);
}

#[test]
fn a_denied_command_is_denied_to_every_tool() {
    let policy = policy(Mode::Auto, &[], &["execute_command(git commit)"]);
    assert_eq!(verdict(&policy, line("git commit -m x")), "deny");
}

#[test]
fn an_agents_own_mode_only_takes_rights_away() {
    let allows = |mode, limit, access| {
        policy(mode, &[], &[]).judge_within(&[limit], "run", &Intent::new("", access))
            == Verdict::Allow
    };
    assert!(!allows(Mode::Ask, Mode::ReadOnly, line("make")));
    assert!(!allows(Mode::Ask, Mode::Full, Access::Write("/home/u/app/a".into())));
    assert!(!allows(Mode::Full, Mode::ReadOnly, Access::Write("/home/u/app/a".into())));
    assert!(allows(Mode::Auto, Mode::ReadOnly, Access::Query));
}

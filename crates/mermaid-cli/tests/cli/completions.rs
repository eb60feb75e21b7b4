//! `mermaid completions`.

use mermaid_testkit::Run;

use crate::home;

#[test]
fn bash_completes_commands_and_flags_and_offers_nothing_hidden() {
    let home = home();
    home.write("script", home.run(["completions", "bash"]).succeeded().stdout);
    let complete = |words: &str| {
        let line = r#"source ./script; COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            _mermaid mermaid "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
            echo "${COMPREPLY[@]}""#;
        Run::of(home.program("bash").args(["-c", line, "bash", words])).succeeded().stdout
    };
    assert_eq!(complete("mermaid ru"), "run\n");
    assert_eq!(complete("mermaid acp --perm"), "--permissions\n");
    assert_eq!(complete("mermaid run --permissions a"), "ask auto\n");
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = home.run(["completions", shell]).succeeded().stdout;
        assert!(script.contains("trust") && !script.contains("extract"), "{shell}");
    }
}

#[test]
fn a_reader_that_has_left_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(
        Run::of(home().command(["completions", "zsh"]).stdout(writer)).succeeded().stderr,
        ""
    );
}

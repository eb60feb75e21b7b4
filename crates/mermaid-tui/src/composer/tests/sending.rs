use super::*;

#[test]
fn enter_tells_prompts_from_commands() {
    let command = |command, argument: &str| Action::Command(command, argument.into());
    for (script, expected, left) in [
        ("  as typed ", send("  as typed "), ""),
        ("  ", Action::None, "  "),
        ("/usr/lib is big", send("/usr/lib is big"), ""),
        ("/usr/lib", send("/usr/lib"), ""),
        ("/tmp is full", Action::Expand("/tmp is full".into()), ""),
        ("/clear<C-j>does what?", send("/clear\ndoes what?"), ""),
        ("add @scope/pkg for a@b.c", send("add @scope/pkg for a@b.c"), ""),
        ("/etc", Action::Expand("/etc".into()), ""),
        ("/save my name", command(SlashCommand::Save, "my name"), ""),
        ("/h", command(SlashCommand::Help, ""), ""),
        ("/re<Down>", command(SlashCommand::Redo, ""), ""),
        ("/mo<Tab>a/b", command(SlashCommand::Model, "a/b"), ""),
        ("!ls -l", Action::Shell("ls -l".into()), ""),
        ("!", Action::None, "!"),
    ] {
        let mut composer = typed(script);
        let action = press(&mut composer, "<Enter>");
        assert_eq!((action, composer.text().as_str()), (expected, left), "{script}");
    }
}

#[test]
fn a_large_paste_is_one_character_until_it_is_unfolded() {
    let text = format!("/quit\n{}", numbered(4999));
    let mut composer = typed("");
    composer.paste(&text.replace('\n', "\r\n"));
    assert_eq!(screen(&mut composer, 40), "› [pasted, 5000 lines] Tab unfolds\ncursor (22, 0)");
    press(&mut composer, "<BS>");
    assert!(composer.is_empty());
    assert_eq!(press(&mut composer, "<C-_><Enter>"), send(&text));
    assert_eq!(press(&mut composer, "<Up><Tab><BS><Enter>"), send(&text[..text.len() - 1]));
}

#[test]
fn only_a_typed_bang_runs_a_shell() {
    for text in ["![logo](a.png)".into(), format!("!{}", numbered(20))] {
        let mut composer = typed("");
        composer.paste(&text);
        assert_eq!(press(&mut composer, "<Tab><Enter>"), send(&text));
        composer.restore(text.as_str().into());
        assert_eq!(press(&mut composer, "<Enter>"), send(&text));
    }
    let mut composer = typed("!");
    composer.paste("ls\rpwd");
    assert_eq!(press(&mut composer, "<Enter>"), Action::Shell("ls\npwd".into()));
}

#[test]
fn pasted_text_cannot_pose_as_a_token() {
    let mut composer = typed("");
    composer.attach_image(image("AAAA"));
    press(&mut composer, "<BS>");
    composer.paste("\u{100000}\u{100001}");
    assert_eq!(press(&mut composer, "<Enter>"), send("\u{100000}\u{100001}"));
}

#[test]
fn images_outlast_commands_and_an_outside_editor() {
    let mut composer = typed("");
    composer.attach_image(image("AAAA"));
    composer.set_text("/model");
    assert_eq!(press(&mut composer, "<Enter>"), Action::Command(SlashCommand::Model, "".into()));
    let prompt = Prompt { images: vec![image("AAAA")], .."this".into() };
    assert_eq!(press(&mut composer, "this<Enter>"), Action::Send(prompt));
}

#[test]
fn a_restored_prompt_goes_before_the_draft() {
    let mut composer = typed("typed<Left>");
    composer.restore(Prompt { images: vec![image("AAAA")], .."queued".into() });
    assert_eq!(marked(&composer), "queued\ntype|d");
    let prompt = Prompt { images: vec![image("AAAA")], .."queued\ntyped".into() };
    assert_eq!(press(&mut composer, "<Enter>"), Action::Send(prompt));
}

#[test]
fn files_are_asked_for_once_a_turn_and_completed() {
    let mut composer = typed("");
    assert_eq!(press(&mut composer, "a@"), Action::None);
    assert_eq!(press(&mut composer, " @"), Action::NeedFiles);
    assert_eq!(press(&mut composer, "mn"), Action::None);
    composer.set_files(files(&["docs/my plan.md", "src/main.rs"]));
    press(&mut composer, "rs<Enter>@mainz<BS><BS><BS><BS><BS>plan<Tab>");
    let text = "a@ @src/main.rs @\"docs/my plan.md\" @src/main.rs";
    assert_eq!(press(&mut composer, "@src/main.rs<Enter>"), send(text));
    assert_eq!(press(&mut composer, "@"), Action::NeedFiles);
    assert_eq!(press(&mut composer, "main<Esc><Enter>"), send("@main"));
}

#[test]
fn a_file_is_found_by_name_among_many_looser_matches() {
    let loose = (0..5000).map(|n| format!("cafe/{n}.rs"));
    let mut composer = typed("");
    composer.set_files(loose.chain(["a/long/way/down/Café.md".into()]).collect());
    press(&mut composer, "@cafe.<Tab>");
    assert_eq!(composer.text(), "@a/long/way/down/Café.md ");
}

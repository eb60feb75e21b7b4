use super::*;

#[test]
fn readline_keys_edit() {
    for (script, expected) in [
        ("one two<A-b>x", "one x|two"),
        ("one two<C-a><C-Right>", "one| two"),
        ("cat src/a.rs<C-w>", "cat |"),
        ("cat src/a.rs<A-BS>", "cat src/a.|"),
        ("one two three<C-w><C-w><C-a><C-y>", "two three|one "),
        ("one two<C-a><A-d><C-k><C-y><C-y>", "one twoone two|"),
        ("one<C-j>two<C-u>", "one\n|"),
        ("one<C-j>two<Up><C-k>", "one|two"),
        ("one two<C-_>", "one|"),
        ("one two<C-u><C-7>", "one two|"),
        ("teh<C-t>", "the|"),
        ("a<S-Enter>b<A-Enter>c<C-j>d\\<Enter>e", "a\nb\nc\nd\ne|"),
        ("<CA-€><CA-{><CA-j>", "€{j|"),
        ("long line<C-j>a<C-j>long line<Up><Up>", "long line|\na\nlong line"),
        ("日本語<C-j>abcd<Up>", "日本|語\nabcd"),
    ] {
        assert_eq!(marked(&typed(script)), expected, "{script}");
    }
}

#[test]
fn graphemes_move_and_go_whole() {
    for grapheme in ["語", "e\u{301}", "👨‍👩‍👧", "🇳🇿", "❤️", "\u{100000}"] {
        assert_eq!(marked(&typed(&format!("a{grapheme}<BS>"))), "a|");
        assert_eq!(marked(&typed(&format!("a{grapheme}<Left>"))), format!("a|{grapheme}"));
        assert_eq!(marked(&typed(&format!("{grapheme}a<C-a><Del>"))), "|a");
    }
}

#[test]
fn the_apps_keys_are_left_to_it() {
    for keymap in [Keymap::Default, Keymap::Vim] {
        for start in ["", "/", "text<Esc>", "<Esc>:"] {
            let mut composer = Composer::new(keymap);
            press(&mut composer, start);
            let draft = marked(&composer);
            for key in keys("<C-c><C-o><C-f><C-g><C-v><C-z><A-t><S-BackTab><PageUp>") {
                assert_eq!(composer.key(key), Action::Unhandled, "{start} {key:?}");
            }
            assert_eq!(marked(&composer), draft);
        }
    }
    assert_eq!(press(&mut typed(""), "<Tab>"), Action::Unhandled);
    assert_eq!(press(&mut typed("/"), "<Esc>"), Action::None);
    assert_eq!(press(&mut typed("/<Esc>"), "<Esc>"), Action::Unhandled);
}

#[test]
fn history_is_browsed_without_losing_the_draft() {
    let mut composer = typed("sent<Enter>two<C-j>lines");
    composer.set_history(vec!["oldest".into(), "/help".into()]);
    let mut shown = Vec::new();
    for key in keys("<Up><Up><Up><Up><Up><Down><Down><Down><Down>") {
        composer.key(key);
        shown.push(composer.text());
    }
    let draft = "two\nlines";
    assert_eq!(shown, [draft, "sent", "/help", "oldest", "oldest", "/help", "sent", draft, draft]);

    assert_eq!(press(&mut composer, "<Up><Up> again<Enter>"), send("sent again"));
    press(&mut composer, "<Up><Up>");
    assert_eq!(composer.text(), draft);
}

#[test]
fn a_cleared_draft_comes_back_with_its_image() {
    let mut composer = typed("look");
    composer.attach_image(image("AAAA"));
    composer.clear();
    assert!(composer.is_empty());
    let prompt = Prompt { images: vec![image("AAAA")], .."look".into() };
    assert_eq!(press(&mut composer, "<Up><Enter>"), Action::Send(prompt));
}

#[test]
fn vim_commands_edit() {
    for (script, expected) in [
        ("", "|one two.x three\n  four\nfive"),
        ("2w", "one two|.x three\n  four\nfive"),
        ("ee", "one tw|o.x three\n  four\nfive"),
        ("$bb", "one two.|x three\n  four\nfive"),
        ("2G$^", "one two.x three\n  |four\nfive"),
        ("G9lkh", "one two.x three\n  |four\nfive"),
        ("dw", "|two.x three\n  four\nfive"),
        ("$bdw", "one two.x| \n  four\nfive"),
        ("2d2w", "|three\n  four\nfive"),
        ("de", "| two.x three\n  four\nfive"),
        ("cw1<Esc>", "|1 two.x three\n  four\nfive"),
        ("cwa b<Esc>u", "|one two.x three\n  four\nfive"),
        ("3x", "| two.x three\n  four\nfive"),
        ("xp", "n|oe two.x three\n  four\nfive"),
        ("wD", "one| \n  four\nfive"),
        ("wCz", "one z|\n  four\nfive"),
        ("ddp", "  four\n|one two.x three\nfive"),
        ("Gdd", "one two.x three\n  |four"),
        ("2dd", "|five"),
        ("dj", "|five"),
        ("dk", "|one two.x three\n  four\nfive"),
        ("dG", "|"),
        ("jdgg", "|five"),
        ("jccz", "one two.x three\nz|\nfive"),
        ("Gyygg2P", "|five\nfive\none two.x three\n  four\nfive"),
        ("2r語", "語|語e two.x three\n  four\nfive"),
        ("oa<Esc>Ob", "one two.x three\nb|\na\n  four\nfive"),
        ("jIa<Esc>Ab<Esc>0ac", "one two.x three\n c| afourb\nfive"),
        ("d<Esc>w", "one |two.x three\n  four\nfive"),
    ] {
        let mut composer = Composer::new(Keymap::Vim);
        composer.insert("one two.x three\n  four\nfive");
        press(&mut composer, &format!("<Esc>gg{script}"));
        assert_eq!(marked(&composer), expected, "{script}");
    }
}

#[test]
fn vims_colon_runs_commands_and_spares_the_draft() {
    let mut composer = Composer::new(Keymap::Vim);
    assert_eq!(composer.mode_label(), Some("INSERT"));
    assert_eq!(press(&mut composer, "draft<Esc>"), Action::None);
    assert_eq!(composer.mode_label(), Some("NORMAL"));
    for (script, expected) in [
        ("<Esc>", Action::Unhandled),
        (":q<Enter>", Action::Command(SlashCommand::Quit, "".into())),
        (":sa<Tab>a b<Enter>", Action::Command(SlashCommand::Save, "a b".into())),
        (":nope<Enter>", Action::Expand("/nope".into())),
        (":q<Esc>:<BS><Enter>", send("draft")),
    ] {
        assert_eq!(press(&mut composer, script), expected, "{script}");
    }
    assert_eq!(composer.mode_label(), Some("INSERT"));
}

use std::fs;
use std::path::PathBuf;

use mermaid_core::{Image, Message, Part};
use mermaid_session::{Entry, Error, Store};
use mermaid_testkit::fuzz::{mutated, seeded};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use tempfile::TempDir;

fn said(text: &str) -> Entry {
    Entry::message(Message::user(text))
}

fn saved(entries: &[Entry]) -> (TempDir, Store, String, PathBuf) {
    let folder = TempDir::new().unwrap();
    let store = Store::new(folder.path().join("project"));
    let mut log = store.create();
    entries.iter().for_each(|entry| log.append(entry).unwrap());
    (folder, store, log.id().into(), log.path())
}

#[test]
fn a_log_cut_at_any_byte_keeps_its_whole_records_and_goes_on() {
    let entries = [said("one"), said("två"), said("three")];
    let (_folder, store, id, path) = saved(&entries);
    let bytes = fs::read(&path).unwrap();
    for cut in 0..bytes.len() {
        fs::write(&path, &bytes[..cut]).unwrap();
        let line_breaks = bytes[..=cut].iter().filter(|&&byte| byte == b'\n').count();
        let mut expected = entries[..line_breaks.saturating_sub(1)].to_vec();

        let mut resumed = store.open(&id).unwrap();
        assert_eq!(resumed.entries, expected, "cut at {cut}");
        resumed.log.append(&said("later")).unwrap();
        drop(resumed);

        expected.push(said("later"));
        let again = store.open(&id).unwrap();
        assert_eq!((again.entries, again.lost), (expected, 0), "cut at {cut}");
    }
}

#[test]
fn zeroed_bytes_lose_only_the_record_that_they_hit() {
    let (_folder, store, id, path) = saved(&[said("one"), said("two"), said("three")]);
    let text = fs::read_to_string(&path).unwrap();
    let (start, mut bytes) = (text.find("two").unwrap(), text.clone().into_bytes());
    bytes[start..=start + text[start..].find('\n').unwrap()].fill(0);
    fs::write(&path, bytes).unwrap();

    let resumed = store.open(&id).unwrap();
    assert_eq!((resumed.entries, resumed.lost), (vec![said("one"), said("three")], 1));
}

#[test]
fn a_conversation_has_one_writer_at_a_time() {
    let (_folder, store, id, _) = saved(&[said("one")]);
    let first = store.open(&id).unwrap();
    assert!(matches!(store.open(&id), Err(Error::InUse(_))));
    drop(first);
    store.open(&id).unwrap();
}

#[test]
fn an_id_is_never_a_path() {
    let (_folder, store, id, _) = saved(&[said("one")]);
    assert!(matches!(store.open(&format!("../project/{id}")), Err(Error::NotFound(_))));
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let (_folder, store, id, path) = saved(&[said("one")]);
    fs::write(&path, "{\"version\":2}\n{").unwrap();
    assert!(matches!(store.open(&id), Err(Error::TooNew { version: 2, .. })));
    assert_eq!(fs::read_to_string(path).unwrap(), "{\"version\":2}\n{");
}

#[test]
fn what_a_failed_write_left_over_goes_out_with_the_next() {
    let folder = TempDir::new().unwrap();
    let store = Store::new(folder.path().join("project"));
    fs::write(store.folder(), "a file in the way").unwrap();
    let mut log = store.create();
    assert!(log.append(&said("one")).is_err());

    fs::remove_file(store.folder()).unwrap();
    log.append(&said("two")).unwrap();
    let id = log.id().to_owned();
    drop(log);
    assert_eq!(store.open(&id).unwrap().entries, [said("one"), said("two")]);
}

#[test]
fn images_are_kept_beside_the_log() {
    let image = Part::Image(Image { media_type: "image/png".into(), base64: "cGl4ZWxz".into() });
    let entry = Entry::message(Message::User { parts: vec![Part::Text("see".into()), image] });
    let (_folder, store, id, path) = saved(std::slice::from_ref(&entry));

    assert!(!fs::read_to_string(path).unwrap().contains("cGl4ZWxz"));
    let file = fs::read_dir(store.folder().join("images")).unwrap().next().unwrap().unwrap();
    assert_eq!(fs::read(file.path()).unwrap(), b"pixels");
    assert_eq!(store.open(&id).unwrap().entries, [entry]);
}

#[cfg(unix)]
#[test]
fn only_the_owner_can_read_a_conversation() {
    use std::os::unix::fs::PermissionsExt;
    let (_folder, store, _, path) = saved(&[said("one")]);
    let mode = |path| fs::metadata::<&std::path::Path>(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(store.folder()), mode(&path)), (0o700, 0o600));
}

#[test]
fn a_damaged_log_keeps_no_other_off_the_list() {
    let (_folder, store, ..) = saved(&[said("whole")]);
    fs::write(store.folder().join("damaged.jsonl"), b"\0\0\xff{\"id\":").unwrap();
    let mut titles: Vec<_> = store.list().unwrap().into_iter().map(|it| it.title).collect();
    titles.sort();
    assert_eq!(titles, ["", "whole"]);
}

fn texts() -> impl Strategy<Value = Vec<String>> {
    let samples = ["Fix the test", r#"{"id":9,"parent":0,"entry":"rewound"}"#, "{\"version\":2}"];
    vec(mutated(samples, &["\0", "\"", "}"]), 1..8)
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn whatever_is_zeroed_garbled_or_cut_off_the_intact_records_load_and_go_on(
        texts in texts(),
        blots in vec((any::<Index>(), 1..200usize, select(vec![0, 0xff])), 0..4),
        cut: Option<Index>,
    ) {
        let entries: Vec<_> = texts.iter().map(|text| said(text)).collect();
        let (_folder, store, id, path) = saved(&entries);
        let whole = fs::read_to_string(&path).unwrap();
        let mut bytes = whole.clone().into_bytes();
        for (at, length, blot) in blots {
            let hit = bytes.iter_mut().skip(at.index(whole.len())).take(length);
            hit.filter(|byte| blot == 0 || ![0, b'\n'].contains(*byte)).for_each(|byte| *byte = blot);
        }
        cut.inspect(|at| bytes.truncate(at.index(whole.len())));
        fs::write(&path, &bytes).unwrap();

        let (damaged, mut expected) = (String::from_utf8_lossy(&bytes), Vec::new());
        let intact = entries.iter().zip(whole.lines().skip(1)).filter(|it| damaged.contains(it.1));
        expected.extend(intact.map(|it| it.0.clone()));
        let mut resumed = store.open(&id).unwrap();
        prop_assert_eq!(&resumed.entries, &expected);
        prop_assert!(resumed.lost > 0 || entries.starts_with(&expected));
        resumed.log.append(&said("later")).unwrap();
        drop(resumed);
        expected.push(said("later"));
        prop_assert_eq!(store.open(&id).unwrap().entries, expected);
    }

    #[test]
    fn any_rewinds_load_as_the_conversation_that_was_left(
        texts in texts(), rewinds in vec(any::<Option<Index>>(), 8),
    ) {
        let (_folder, store, ..) = saved(&[]);
        let (mut log, mut expected) = (store.create(), Vec::new());
        for (text, rewind) in texts.iter().zip(rewinds) {
            rewind.inspect(|keep| expected.truncate(keep.index(expected.len() + 1)));
            log.rewind(expected.len());
            log.append(&said(text)).unwrap();
            expected.push(said(text));
        }
        let id = log.id().to_owned();
        drop(log);
        prop_assert!(texts[0].starts_with(&store.list().unwrap()[0].title));
        let resumed = store.open(&id).unwrap();
        prop_assert_eq!((resumed.entries, resumed.lost), (expected, 0));
    }
}

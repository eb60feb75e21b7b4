use std::fs;

use mermaid_testkit::wait_until;
use mermaid_tools::Options;
use mermaid_tools::pdf::Reader;
use serde_json::json;

use crate::Bench;

async fn refusal(bench: &Bench, reader: Reader) -> String {
    let mut options = Options::new(&bench.context.folder);
    options.pdf = reader;
    let tool = mermaid_tools::tool("read_file", options).unwrap();
    tool.call(&json!({"path": "a"}), &bench.context).await.unwrap_err().message
}

#[tokio::test]
async fn a_pdf_is_refused_with_the_reason_where_it_cannot_be_read() {
    let bench = Bench::new();
    bench.write("a", "%PDF-1.4\n");
    assert_eq!(
        refusal(&bench, Reader::None).await,
        "Cannot read a: it is a PDF, and no reader for those is set up. Use execute_command with \
         pdftotext."
    );
    let missing = Reader::Helper { program: bench.context.folder.join("gone"), args: vec![] };
    let error = refusal(&bench, missing).await;
    assert!(error.starts_with("Cannot read a: the PDF reader did not start ("), "{error}");
    let error = refusal(&bench, Reader::InProcess).await;
    let cause = if cfg!(feature = "pdf") { "the PDF is damaged (" } else { "leaves out `pdf`" };
    assert!(error.contains(cause), "{error}");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_interrupt_kills_the_helper() {
    let bench = Bench::new();
    bench.write("a", "%PDF-1.4\n");
    // A pipe stays open for as long as the helper lives.
    let pipe = bench.context.folder.join("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let args = ["-c", "exec sleep 600 3>\"$0\"", pipe.to_str().unwrap()].map(String::from).into();
    let cancel = bench.context.cancel.clone();
    let watcher = std::thread::spawn(move || {
        let mut pipe = fs::File::open(pipe).unwrap();
        cancel.cancel();
        std::io::copy(&mut pipe, &mut std::io::sink()).unwrap();
    });
    let reader = Reader::Helper { program: "sh".into(), args };
    assert_eq!(refusal(&bench, reader).await, "Cannot read a: interrupted.");
    wait_until("the helper is gone", || watcher.is_finished());
}

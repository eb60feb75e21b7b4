//! A real model does real work. It is a weak one, so the task is small and the temperature zero.

use std::net::TcpListener;

use mermaid_testkit::{Home, Run, wait_until};

use crate::{TASK, home, provided};

fn does_the_task(home: &Home, ollama: &str, model: &[&str]) -> serde_json::Value {
    let mut command = home.command(["run", "-f", "json", "--max-steps", "4", TASK]);
    let report = Run::of(command.args(model).env("OLLAMA_HOST", ollama)).succeeded().json();
    assert_eq!(home.read("hello.txt").trim(), "Hello from Mermaid");
    assert_eq!(report["tool_calls"].as_array().unwrap().last().unwrap()["name"], "write_file");
    assert!(report["usage"]["input_tokens"].as_u64() > Some(500), "{report}");
    report
}

#[test]
fn with_no_model_chosen_the_one_in_ollama_writes_a_file() {
    let home = home();
    home.configure("[default_model]\ntemperature = 0.0");
    let report = does_the_task(&home, &provided("OLLAMA"), &[]);
    assert!(
        report["model"].as_str().unwrap().starts_with(&format!("ollama/{}", provided("MODEL")))
    );
}

#[test]
fn a_model_in_llama_cpp_writes_a_file() {
    let home = home();
    home.configure(&format!("[providers.llamacpp]\nbase_url = \"{}/v1\"", provided("LLAMA")));
    does_the_task(
        &home,
        &provided("OLLAMA"),
        &["--model", &format!("llamacpp/{}", provided("MODEL"))],
    );
}

#[test]
fn ollama_refuses_a_prompt_that_is_too_long_instead_of_cutting_it() {
    let home = home();
    // Digits are a token each, so this passes Mermaid's own estimate and reaches the server.
    let mut command = home.command([
        "run",
        "--model",
        &format!("ollama/{}", provided("MODEL")),
        &"1234567890".repeat(1000),
    ]);
    let run = Run::of(command.env("OLLAMA_HOST", provided("OLLAMA"))).exited(1);
    assert!(run.stderr.contains("context length"), "{}", run.stderr);
}

#[test]
fn a_stopped_ollama_is_started() {
    let home = home();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let wrapper = format!(
        "#!/bin/sh\necho $$ > \"$HOME/pid\"\nexec '{}' \"$@\"\n",
        provided("OLLAMA_PROGRAM")
    );
    let bin = home.write("bin/ollama", wrapper).with_file_name("");
    home.sh("chmod +x bin/ollama");

    // With no model named, nothing is pulled: it looks at what the new server has, which is nothing.
    let mut command = home.command(["run", "hi"]);
    command.env("PATH", bin).env("OLLAMA_HOST", address.to_string()).env("OLLAMA_NO_CLOUD", "1");
    let run = Run::of(&mut command);
    let still_serving = std::net::TcpStream::connect(address).is_ok();
    let pid = home.read("../pid");
    home.sh(&format!("kill {pid}"));

    assert!(run.exited(2).stderr.contains("mermaid setup") && still_serving);
    wait_until("it has stopped", || std::net::TcpStream::connect(address).is_err());
}

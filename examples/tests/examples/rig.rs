//! Finding an example, and starting it.

use std::env;
use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command};

use mermaid_testkit::{Home, ModelServer};

/// A home whose binary is the example that Cargo built beside this test.
pub(crate) fn example(name: &str) -> Home {
    let test = env::current_exe().unwrap();
    let binary = test.ancestors().nth(2).unwrap().join("examples").join(name);
    assert!(binary.exists(), "{name} is not built: run `cargo test -p examples`, with no --test");
    Home::new(binary)
}

/// The example, with the model of `server` as its first argument.
pub(crate) fn with_model(home: &Home, server: &ModelServer) -> Command {
    let mut command = home.command(["openai/m"]);
    command.env("OPENAI_BASE_URL", server.url() + "/v1").env("OPENAI_API_KEY", "test");
    command
}

/// A program that runs until this is dropped.
pub(crate) struct Running {
    child: Child,
    pub(crate) lines: Lines<BufReader<ChildStdout>>,
}

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        let mut child =
            command.spawn().unwrap_or_else(|why| panic!("cannot start {command:?}: {why}"));
        Self { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

pub(crate) fn loopback_client() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

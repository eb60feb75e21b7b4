//! Headless Chromium, driven over WebDriver.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use mermaid_testkit::{Home, wait_until};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::rig::{Running, loopback_client};

const FLAGS: [&str; 10] = [
    "--headless",
    "--window-size=900,700",
    "--disable-gpu",
    "--no-first-run",
    // The rest keep it off the network.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub(crate) struct Browser {
    session: String,
    runtime: Runtime,
    _driver: Running,
}

impl Browser {
    pub(crate) fn start(home: &Home) -> Self {
        let mut driver = Running::start(home.program("chromedriver").arg("--port=0"));
        let port = driver.lines.find_map(|line| {
            line.ok()?.split_once("successfully on port ")?.1.trim_matches('.').parse::<u16>().ok()
        });
        let session = format!("http://127.0.0.1:{}/session", port.expect("chromedriver listens"));
        let mut browser = Self { session, runtime: Runtime::new().unwrap(), _driver: driver };

        let is_root = fs::metadata(home.path()).unwrap().uid() == 0;
        let args: Vec<_> = FLAGS.into_iter().chain(is_root.then_some("--no-sandbox")).collect();
        let wanted = json!({"alwaysMatch": {"goog:chromeOptions": {"args": args}}});
        let opened = browser.ask("", json!({"capabilities": wanted}));
        browser.session += &format!("/{}", opened["sessionId"].as_str().unwrap());
        browser
    }

    pub(crate) fn open(&self, url: &str) {
        self.ask("/url", json!({"url": url}));
    }

    pub(crate) fn click(&self, selector: &str) {
        self.ask(&(self.element(selector) + "/click"), json!({}));
    }

    pub(crate) fn type_in(&self, selector: &str, text: &str) {
        self.ask(&(self.element(selector) + "/value"), json!({"text": text}));
    }

    pub(crate) fn evaluate(&self, expression: &str) -> Value {
        self.ask("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    pub(crate) fn wait_for(&self, text: &str) {
        let shown = || self.evaluate("document.body.innerText");
        wait_until(&format!("{text:?} is shown"), || shown().as_str().unwrap().contains(text));
    }

    /// Leaves it in `target/tmp`, for whoever changes the page.
    pub(crate) fn save_screenshot(&self, name: &str) {
        let capture = json!({"cmd": "Page.captureScreenshot", "params": {}});
        let picture = self.ask("/goog/cdp/execute", capture);
        let picture = BASE64_STANDARD.decode(picture["data"].as_str().unwrap()).unwrap();
        fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join(name), picture).unwrap();
    }

    fn element(&self, selector: &str) -> String {
        let found = self.ask("/element", json!({"using": "css selector", "value": selector}));
        format!("/element/{}", found["element-6066-11e4-a52e-4f735466cecf"].as_str().unwrap())
    }

    fn ask(&self, path: &str, body: Value) -> Value {
        self.runtime.block_on(async {
            let request = loopback_client().post(format!("{}{path}", self.session)).json(&body);
            let mut answer: Value = request.send().await.unwrap().json().await.unwrap();
            assert!(answer["value"].get("error").is_none(), "{path} {body}: {answer}");
            answer["value"].take()
        })
    }
}

impl Drop for Browser {
    /// Ending the driver alone would leave Chromium running.
    fn drop(&mut self) {
        self.runtime.block_on(async { loopback_client().delete(&self.session).send().await.ok() });
    }
}

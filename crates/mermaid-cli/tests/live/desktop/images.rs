//! Screenshots on their way to the provider.

use mermaid_testkit::{Answer, ModelServer, Run};
use serde_json::{Value, json};

use super::rig::Screen;
use super::{RUN, mermaid};

/// How a PNG begins in base64.
const PNG: &str = "iVBORw0KGgo";

/// The requests of a run that takes `count` screenshots, one to a reply.
fn requests(screen: &Screen, compat: &str, count: usize) -> Vec<Value> {
    // The loop stops a model that only repeats itself.
    let look = |index| Answer::call("screenshot", json!({"region": [0, 0, 200 - index, 100]}));
    let script = [Answer::call("screenshot", json!({}))].into_iter().chain((1..count).map(look));
    let (home, server) = (crate::home(), ModelServer::start(script.chain([Answer::text("Done.")])));
    let url = server.url() + if compat.starts_with("openai") { "/v1" } else { "" };
    home.configure(&format!(
        "last_used_model = \"mock/m\"\n[providers.mock]\nbase_url = \"{url}\"\n\
         compat = \"{compat}\"\nvision = true\n"
    ));
    Run::of(&mut mermaid(&home, screen, &RUN)).succeeded();
    server.chats()
}

#[test]
fn each_protocol_gets_a_screenshot_in_its_own_form() {
    let screen = Screen::bare_x11(640, 480);
    let as_url = format!("data:image/png;base64,{PNG}");
    for (compat, place, start) in [
        ("openai", "/messages/5/content/0/image_url/url", &*as_url),
        ("ollama", "/messages/3/images/0", PNG),
        ("anthropic", "/messages/2/content/0/content/0/source/data", PNG),
        ("gemini", "/contents/2/parts/0/functionResponse/parts/0/inlineData/data", PNG),
        ("openai-responses", "/input/2/output/0/image_url", &as_url),
    ] {
        let request = &requests(&screen, compat, 1)[1];
        let image = request.pointer(place).and_then(Value::as_str);
        assert!(image.is_some_and(|it| it.starts_with(start)), "{compat}: {request}");
    }
}

#[test]
fn sixty_screenshots_are_pruned_in_batches() {
    let requests = requests(&Screen::bare_x11(640, 480), "anthropic", 60);
    let counts: Vec<_> = requests.iter().map(|it| it.to_string().matches(PNG).count()).collect();
    let prunes = counts.windows(2).filter(|pair| pair[1] != pair[0] + 1).count();
    assert_eq!((counts.len(), counts.iter().max()), (61, Some(&16)), "{counts:?}");
    assert!((3..=5).contains(&prunes) && !counts[1..].contains(&0), "{counts:?}");
}

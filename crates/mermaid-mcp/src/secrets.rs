//! Keeps the secrets of a server's definition out of what it says.

use std::cmp::Reverse;

use mermaid_core::{TOOL_MASK, is_secret_name};
use reqwest::Url;
use serde_json::Value;

use crate::Server;

/// These count anywhere in a name: unlike an environment, a definition has few innocent ones.
const TELLING_WORDS: [&str; 6] = ["auth", "cookie", "credential", "key", "pass", "token"];
/// Masking anything shorter would wreck ordinary text.
const SHORTEST: usize = 6;

/// Longest first, so that one inside another leaves nothing behind.
pub(crate) struct Secrets(pub Vec<String>);

impl Secrets {
    /// Not every value is one: masking `production` would break a schema that lists it.
    pub(crate) fn of(server: &Server) -> Self {
        let (named, others) = match server {
            Server::Command { env, args, .. } => (env, args.as_slice()),
            Server::Url { url, headers } => (headers, std::slice::from_ref(url)),
        };
        let mut found = Vec::new();
        for (name, value) in named.iter().filter(|(name, value)| is_secret(name, value)) {
            // The server may repeat one line of a key file, or a token without its `Bearer`.
            let token =
                value.split_once(' ').filter(|_| name.eq_ignore_ascii_case("authorization"));
            found.extend(value.lines().chain(token.map(|it| it.1)).map(String::from));
        }
        let flags = others.windows(2).map(|pair| (&*pair[0], &*pair[1]));
        let flags = flags.filter(|(flag, value)| !flag.contains('=') && !value.starts_with('-'));
        let flags = flags.chain(others.iter().filter_map(|it| it.split_once('=')));
        found.extend(
            flags
                .filter(|(flag, _)| flag.starts_with("--") && is_secret(flag, ""))
                .map(|it| it.1.into()),
        );
        // As in `docker run -e NAME=value` or `--header "Name: value"`.
        let pairs = others.iter().filter_map(|it| it.split_once(": ").or(it.split_once('=')));
        let is_name =
            |name: &str| name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
        let pairs = pairs.filter(|(name, value)| {
            !name.starts_with('-') && is_name(name) && is_secret(name, value)
        });
        found.extend(pairs.map(|(_, value)| value.trim_start_matches("Bearer ").into()));
        for url in named.values().chain(others).filter_map(|it| Url::parse(it).ok()) {
            let query = url.query_pairs().filter(|(name, value)| is_secret(name, value));
            found.extend(query.map(|it| it.1.into_owned()).chain(url.password().map(String::from)));
        }
        // A password such as `postgres` is in the names of the server's tools too.
        let is_plain_word =
            |it: &str| it.len() <= 12 && it.bytes().all(|it| it.is_ascii_lowercase());
        found.retain(|it| it.len() >= SHORTEST && !is_plain_word(it));
        found.sort_by_key(|it| Reverse(it.len()));
        Self(found)
    }

    pub(crate) fn mask(&self, text: String) -> String {
        self.replace(text, "[secret]")
    }

    fn replace(&self, text: String, mask: &str) -> String {
        self.0.iter().fold(text, |text, secret| {
            if text.contains(secret) { text.replace(secret, mask) } else { text }
        })
    }

    pub(crate) fn mask_all(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.replace(std::mem::take(text), TOOL_MASK),
            Value::Array(items) => items.iter_mut().for_each(|it| self.mask_all(it)),
            Value::Object(fields) => fields.values_mut().for_each(|it| self.mask_all(it)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

fn is_secret(name: &str, value: &str) -> bool {
    let is_random = |run: &str| {
        run.len() >= 16 && run.contains(char::is_numeric) && run.contains(char::is_alphabetic)
    };
    let lowercase = name.to_lowercase();
    is_secret_name(name)
        || TELLING_WORDS.iter().any(|word| lowercase.contains(word))
        || value.split(|it: char| !it.is_ascii_alphanumeric()).any(is_random)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_and_passwords_are_secret_and_settings_are_not() {
        let env = [
            ("API_KEY", "hunter22"),
            ("DSN", "postgres://me:pa55word@db/app"),
            ("GH_PAT", "ghp_a1b2c3d4e5f6g7h8"),
            ("NODE_ENV", "production"),
        ];
        let env = env.map(|(name, value)| (name.into(), value.into())).into();
        let server = Server::Command { command: "x".into(), args: vec![], env, folder: None };
        assert_eq!(server.secrets(), ["ghp_a1b2c3d4e5f6g7h8", "hunter22", "pa55word"]);
        let server = Server::command("x", ["--token=hunter22", "--api-key", "hunter33", "--stdio"]);
        assert_eq!(server.to_string(), "x --token=[secret] --api-key [secret] --stdio");
        let server = Server::command(
            "x",
            ["-e", "GH_TOKEN=hunter22", "Authorization: Bearer hunter33", "A=postgres"],
        );
        assert_eq!(server.secrets(), ["hunter22", "hunter33"]);
        let server = Server::url("https://mcp.test/?api_key=hunter22&mode=readonly");
        assert_eq!(
            format!("{server:?}"),
            "Server(https://mcp.test/?api_key=[secret]&mode=readonly)"
        );
    }
}

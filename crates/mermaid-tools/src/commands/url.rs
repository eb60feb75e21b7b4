//! Finding the address that a server prints.

use crate::shell::plain;

/// How much output is looked through.
const SEARCHED_BYTES: usize = 1 << 20;
const LOCAL_HOSTS: [&str; 5] = ["localhost", "127.", "0.0.0.0", "[::1]", "[::]"];

/// The first URL on this machine, or until there is one the first of any: servers often print a
/// link to their manual before their own address.
#[derive(Default)]
pub(crate) struct Url {
    pub(super) found: Option<String>,
    is_local: bool,
    searched: usize,
}

impl Url {
    pub(crate) const MAX_BYTES: usize = 200;

    /// Looks through more output, and says whether a local URL is known.
    pub(crate) fn look_in(&mut self, output: &[u8]) -> bool {
        if self.is_local || self.searched > SEARCHED_BYTES {
            return self.is_local;
        }
        self.searched += output.len();
        for word in plain(output).split(|it: char| it.is_whitespace() || "\"'`<>()".contains(it)) {
            let Some(start) = word.find("http://").or_else(|| word.find("https://")) else {
                continue;
            };
            let url = word[start..].trim_end_matches(['.', ',', ';', '!']);
            let host = url.split_once("//").unwrap_or_default().1;
            if host.is_empty() || url.len() > Self::MAX_BYTES {
                continue;
            }
            self.is_local = LOCAL_HOSTS.iter().any(|it| host.starts_with(it));
            if self.is_local || self.found.is_none() {
                self.found = Some(url.into());
            }
            if self.is_local {
                break;
            }
        }
        self.is_local
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_servers_own_address_wins_over_other_links() {
        for (output, expected) in [
            ("Serving on :: port 80 (http://[::]:80/) ...", Some("http://[::]:80/")),
            (
                "Local: \x1b[36mhttp://localhost:\x1b[1m5173\x1b[22m/",
                Some("http://localhost:5173/"),
            ),
            (
                "See https://a.test.\nurl=http://127.0.0.1:1, http://localhost",
                Some("http://127.0.0.1:1"),
            ),
            ("See https://a.test/x, or https://b.test", Some("https://a.test/x")),
            ("Use http:// or https://", None),
        ] {
            let mut url = Url::default();
            url.look_in(output.as_bytes());
            assert_eq!(url.found.as_deref(), expected);
        }
    }
}

//! The page on loopback that a browser comes back to after a sign-in.

use std::io;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use reqwest::Url;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

const LONGEST_REQUEST: u64 = 64 * 1024;

pub(crate) struct Redirect {
    listener: TcpListener,
    pub url: Url,
}

impl Redirect {
    pub(crate) async fn listen() -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = Url::parse(&format!("http://{}/callback", listener.local_addr()?));
        Ok(Self { listener, url: url.map_err(io::Error::other)? })
    }

    /// The address at which the browser that was sent to `page` comes back. Any other visit is
    /// turned away, and a connection that says nothing, as browsers open in advance, holds nothing up.
    pub(crate) async fn arrival(&self, page: &str) -> io::Result<Url> {
        let state = parameter(&Url::parse(page).map_err(io::Error::other)?, "state");
        let mut visits = FuturesUnordered::new();
        let url = loop {
            tokio::select! {
                visitor = self.listener.accept() => visits.push(self.greet(visitor?.0, &state)),
                Some(visit) = visits.next() => if let Some(url) = visit { break url },
            }
        };
        match parameter(&url, "error") {
            Some(error) => {
                Err(io::Error::other(parameter(&url, "error_description").unwrap_or(error)))
            }
            None => Ok(url),
        }
    }

    async fn greet(&self, mut visitor: TcpStream, state: &Option<String>) -> Option<Url> {
        let mut lines = BufReader::new((&mut visitor).take(LONGEST_REQUEST)).lines();
        let url = self.url.join(lines.next_line().await.ok()??.split(' ').nth(1)?).ok()?;
        // Closing with headers unread would reset the connection before the page is shown.
        while !lines.next_line().await.ok()??.is_empty() {}
        let is_awaited = parameter(&url, "state") == *state;
        let (status, text) = match is_awaited {
            true => ("200 OK", "You can close this page and go back to the terminal."),
            false => ("404 Not Found", "This is not the sign-in that is under way."),
        };
        let page = format!(
            "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\nconnection: close\r\n\r\n{text}"
        );
        visitor.write_all(page.as_bytes()).await.ok();
        is_awaited.then_some(url)
    }
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

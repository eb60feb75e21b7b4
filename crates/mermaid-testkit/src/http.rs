//! A small HTTP server on loopback that can misbehave on purpose.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::Value;

/// A request, as it arrived.
#[derive(Debug, Clone)]
pub struct HttpRequest {
    /// Such as `POST`.
    pub method: String,
    /// With its query, if any.
    pub path: String,
    /// With their names in lower case.
    pub headers: Vec<(String, String)>,
    /// The whole body.
    pub body: Vec<u8>,
}

impl HttpRequest {
    /// The header with this lower-case `name`.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The body, which must be JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).expect("the request body is JSON")
    }
}

/// A response. Each chunk of its body is written on its own.
#[derive(Debug, Clone)]
pub struct HttpResponse {
    status: u16,
    headers: Vec<(String, String)>,
    chunks: Vec<Vec<u8>>,
    ending: Ending,
}

#[derive(Debug, Clone, Copy)]
enum Ending {
    Clean,
    Dropped,
    Never,
}

impl HttpResponse {
    /// A body in these `chunks`.
    pub fn chunked<C: Into<Vec<u8>>>(
        status: u16,
        content_type: &str,
        chunks: impl IntoIterator<Item = C>,
    ) -> Self {
        let headers = vec![("content-type".into(), content_type.into())];
        let chunks = chunks.into_iter().map(Into::into).collect();
        Self { status, headers, chunks, ending: Ending::Clean }
    }

    /// A JSON body.
    pub fn json(status: u16, body: Value) -> Self {
        Self::chunked(status, "application/json", [body.to_string()])
    }

    /// An empty 404.
    pub fn not_found() -> Self {
        Self::chunked(404, "text/plain", [""])
    }

    /// Adds a header.
    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Keeps only the first `percent` of the body's bytes.
    pub(crate) fn first(mut self, percent: u8) -> Self {
        let mut left = self.chunks.iter().map(Vec::len).sum::<usize>() * usize::from(percent) / 100;
        for chunk in &mut self.chunks {
            chunk.truncate(left);
            left -= chunk.len();
        }
        self
    }

    /// Closes the connection after the last chunk, without ending the body.
    pub fn then_drop(self) -> Self {
        Self { ending: Ending::Dropped, ..self }
    }

    /// Stays silent after the last chunk until the client hangs up.
    pub fn then_hang(self) -> Self {
        Self { ending: Ending::Never, ..self }
    }
}

type Handler = dyn Fn(&HttpRequest) -> HttpResponse + Send + Sync;

struct Shared {
    handler: Box<Handler>,
    requests: Mutex<Vec<HttpRequest>>,
    hangups: AtomicUsize,
    stopped: AtomicBool,
}

/// Answers with a closure and keeps every request. It stops listening when dropped.
pub struct HttpServer {
    address: SocketAddr,
    shared: Arc<Shared>,
}

impl HttpServer {
    /// Listens on a free port.
    pub fn start(handler: impl Fn(&HttpRequest) -> HttpResponse + Send + Sync + 'static) -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").expect("a free port"), handler)
    }

    /// Serves on a listener of the caller's.
    pub fn on(
        listener: TcpListener,
        handler: impl Fn(&HttpRequest) -> HttpResponse + Send + Sync + 'static,
    ) -> Self {
        let address = listener.local_addr().expect("a bound listener");
        let shared = Arc::new(Shared {
            handler: Box::new(handler),
            requests: Mutex::default(),
            hangups: AtomicUsize::new(0),
            stopped: AtomicBool::new(false),
        });
        let server = Self { address, shared: shared.clone() };
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                if shared.stopped.load(Ordering::SeqCst) {
                    break;
                }
                let shared = shared.clone();
                // A client may hang up whenever it likes, so an I/O error is not the test's failure.
                thread::spawn(move || converse(client, &shared).ok());
            }
        });
        server
    }

    /// Such as `http://127.0.0.1:40123`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Every request so far.
    pub fn requests(&self) -> Vec<HttpRequest> {
        self.shared.requests.lock().expect("not poisoned").clone()
    }

    /// How many clients have hung up on a response that was left hanging.
    pub fn hangups(&self) -> usize {
        self.shared.hangups.load(Ordering::SeqCst)
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::SeqCst);
        // Wakes the accepting thread so that it sees the flag.
        TcpStream::connect(self.address).ok();
    }
}

fn converse(mut client: TcpStream, shared: &Shared) -> io::Result<()> {
    client.set_nodelay(true)?;
    let mut reader = BufReader::new(client.try_clone()?);
    while let Some(request) = read_request(&mut reader)? {
        shared.requests.lock().expect("not poisoned").push(request.clone());
        let response = (shared.handler)(&request);
        let mut head =
            format!("HTTP/1.1 {} Scripted\r\ntransfer-encoding: chunked\r\n", response.status);
        head.extend(response.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        client.write_all(format!("{head}\r\n").as_bytes())?;
        if request.method == "HEAD" {
            continue;
        }
        for chunk in response.chunks.iter().filter(|chunk| !chunk.is_empty()) {
            client.write_all(
                &[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat(),
            )?;
        }
        match response.ending {
            Ending::Clean => client.write_all(b"0\r\n\r\n")?,
            Ending::Dropped => break,
            Ending::Never => {
                io::copy(&mut reader, &mut io::sink()).ok();
                shared.hangups.fetch_add(1, Ordering::SeqCst);
                break;
            }
        }
    }
    Ok(())
}

fn read_request(reader: &mut impl BufRead) -> io::Result<Option<HttpRequest>> {
    let line = read_line(reader)?;
    let mut words = line.split(' ').map(String::from);
    let (Some(method), Some(path)) = (words.next(), words.next()) else { return Ok(None) };
    let mut request = HttpRequest { method, path, headers: Vec::new(), body: Vec::new() };
    while let Some((name, value)) = read_line(reader)?.split_once(':') {
        request.headers.push((name.to_lowercase(), value.trim().into()));
    }
    if request.header("transfer-encoding") == Some("chunked") {
        loop {
            let size = u64::from_str_radix(&read_line(reader)?, 16).map_err(io::Error::other)?;
            reader.take(size).read_to_end(&mut request.body)?;
            read_line(reader)?;
            if size == 0 {
                break;
            }
        }
    } else if let Some(length) = request.header("content-length") {
        request.body = vec![0; length.parse().map_err(io::Error::other)?];
        reader.read_exact(&mut request.body)?;
    }
    Ok(Some(request))
}

fn read_line(reader: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    reader.read_line(&mut line)?;
    Ok(line.trim_end().into())
}

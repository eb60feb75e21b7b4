//! Everyday work inside the sandbox, under default settings. These need root, `ip`, `curl`, Python,
//! npm and the package registries. An outside host is an address in the test's own network namespace.

use std::net::{TcpListener, UdpSocket};
use std::os::unix::process::CommandExt;
use std::process::Command;

use mermaid_testkit::{Answer, Home, HttpResponse, HttpServer, ModelServer, Run};
use serde_json::json;

const ROOT: u32 = 0;
const ORDINARY: u32 = 65534;
const OUTSIDE: &str = "192.0.2.7";
const CERTIFICATES: [&str; 4] =
    ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "CARGO_HTTP_CAINFO"];

/// Somebody with a home of their own, which holds the binary and a Rust toolchain.
struct User {
    home: Home,
    id: u32,
    env: Vec<(&'static str, String)>,
}

impl User {
    /// Runs `test` as root and as an ordinary user, each on a thread with mounts of its own.
    fn each(test: impl Fn(&mut Self) + Sync) {
        for id in [ROOT, ORDINARY] {
            let mut user = Self { home: crate::home(), id, env: Vec::new() };
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    unshare(libc::CLONE_NEWNS);
                    user.install();
                    test(&mut user);
                });
            });
        }
    }

    fn install(&mut self) {
        let rust = Run::of(Command::new("rustc").args(["--print", "sysroot"])).succeeded().stdout;
        let binary = env!("CARGO_BIN_EXE_mermaid");
        self.home.sh(&format!(
            "mount --make-rprivate /; cd; mkdir rust bin; touch bin/mermaid
            mount --bind -o ro '{}' rust; mount --bind -o ro '{binary}' bin/mermaid
            printf '[user]\nname = A\nemail = a@a.test\n[safe]\ndirectory = *\n' > .gitconfig",
            rust.trim()
        ));
        let home = self.home.path().display().to_string();
        self.env.push(("PATH", format!("{home}/bin:{home}/rust/bin:/usr/local/bin:/usr/bin:/bin")));
        self.env
            .extend(CERTIFICATES.into_iter().filter_map(|it| Some((it, std::env::var(it).ok()?))));
    }

    /// Moves this thread to a network that has only loopback, on which `outside.test` is an address
    /// of another kind. Returns a web server there.
    fn isolate(&self) -> HttpServer {
        unshare(libc::CLONE_NEWNET);
        self.home.sh(&format!(
            "ip link set lo up; ip address add {OUTSIDE}/32 dev lo; cd
            printf '127.0.0.1 localhost\n{OUTSIDE} outside.test\n' > hosts; echo nameserver 127.0.0.53 > resolver
            mount --bind hosts /etc/hosts; mount --bind resolver /etc/resolv.conf"
        ));
        HttpServer::on(TcpListener::bind((OUTSIDE, 80)).unwrap(), |_| {
            HttpResponse::json(200, json!("reached"))
        })
    }

    /// Has the model run `lines`, and gives how Mermaid ended and the result of each.
    fn run(&self, flags: &[&str], lines: &[&str]) -> (Run, Vec<String>) {
        let call = |line| Answer::call("execute_command", json!({"command": line, "timeout": 120}));
        let server = ModelServer::start(lines.iter().map(call).chain([Answer::text("ok")]));
        self.home.use_server(&server, "");
        self.home.sh(&format!(
            "find $HOME/.. \\( -name rust -o -name bin \\) -prune -o -exec chown -h {0}:{0} {{}} +",
            self.id
        ));
        let mut mermaid = self.home.program(self.home.path().join("bin/mermaid"));
        mermaid.args(["run", "-f", "json", "go"]).args(flags).envs(self.env.clone());
        (Run::of(mermaid.uid(self.id).gid(self.id)), server.tool_results())
    }

    /// The same, for lines that must all succeed with no approval and no word from the sandbox.
    #[track_caller]
    fn work(&self, flags: &[&str], lines: &[&str]) -> Vec<String> {
        let (run, results) = self.run(flags, lines);
        let report = run.json();
        let all_ok = report["tool_calls"].as_array().unwrap().iter().all(|call| call["ok"] == true);
        let remark = results.iter().any(|result| result.contains("The sandbox"));
        assert!(
            all_ok && !remark && !run.stderr.contains("--allow"),
            "as {}: {results:#?}\n{}",
            self.id,
            run.stderr
        );
        run.succeeded();
        results
    }
}

pub(crate) fn unshare(namespace: i32) {
    // SAFETY: the call takes no pointers.
    assert_eq!(unsafe { libc::unshare(namespace) }, 0, "these tests need root");
}

#[test]
fn cargo_fetches_builds_and_tests() {
    User::each(|user| {
        let manifest = "[package]\nname = 'a'\nedition = '2024'\n[dependencies]\nitoa = '1'\n";
        user.home.write("Cargo.toml", manifest);
        user.home.write(
            "src/lib.rs",
            "#[test] fn t() { assert_eq!(itoa::Buffer::new().format(7), \"7\") }",
        );
        user.home.write("../.cargo/credentials.toml", "[registry]\ntoken = 'made-up'\n");
        let results = user.work(&[], &["cargo test", "! cat ~/.cargo/credentials.toml"]);
        assert!(
            results[0].contains("Downloaded itoa") && results[0].contains("1 passed"),
            "{}",
            results[0]
        );
        assert!(!results[0].contains("warning"), "{}", results[0]);
    });
}

#[test]
fn pip_installs_into_a_virtual_environment_and_its_tests_run() {
    User::each(|user| {
        user.home.write("../.netrc", "machine a.test password made-up\n");
        user.home.write(
            "test_a.py",
            "import multiprocessing, six, unittest\n\
             class A(unittest.TestCase):\n  def test(self):\n    with multiprocessing.Manager() as it:\n      \
             self.assertTrue(it.list([six.PY3])[0])\n",
        );
        let lines =
            ["python3 -m venv .venv && .venv/bin/pip install six", ".venv/bin/python -m unittest"];
        let results = user.work(&[], &lines);
        assert!(
            results[0].contains("Downloading") && !results[0].contains("WARNING"),
            "{}",
            results[0]
        );
        assert!(results[1].contains("Ran 1 test"), "{}", results[1]);
    });
}

#[test]
fn npm_installs_and_a_later_command_reaches_and_stops_the_dev_server() {
    User::each(|user| {
        user.home.write(
            "package.json",
            r#"{"dependencies": {"is-number": "7"}, "scripts": {"dev": "node dev.js"}}"#,
        );
        user.home.write(
            "dev.js",
            "const server = require('http').createServer((_, reply) => reply.end('' + require('is-number')(7)));
            server.listen(0, () => require('fs').writeFileSync('up', `${server.address().port} ${process.pid}`));",
        );
        let lines = [
            "npm install --no-audit",
            "npm run dev & until [ -s up ]; do sleep 0.05; done",
            "read port id < up; curl -sS localhost:$port && kill $id",
        ];
        assert_eq!(user.work(&[], &lines)[2], "true");
    });
}

#[test]
fn git_commits_in_a_repository_and_in_a_worktree() {
    User::each(|user| {
        let commit =
            "date +%N >> a && git add a && git commit -qm more && git rev-list --count HEAD";
        assert_eq!(user.work(&[], &[&format!("git init -q && {commit}")]), ["1"]);
        user.home.sh("git worktree add -q ../tree");
        assert_eq!(user.work(&["-C", "../tree"], &[commit]), ["2"]);
    });
}

#[test]
fn an_outside_host_is_refused_until_it_is_allowed() {
    User::each(|user| {
        let outside = user.isolate();
        let direct = format!("curl -sSf --noproxy '*' {OUTSIDE}");
        for (host, line) in [
            ("outside.test", "curl -sSf http://outside.test"),
            ("outside.test", "curl -sSf --proxytunnel http://Outside.test"),
            (OUTSIDE, &direct),
        ] {
            let before = outside.requests().len();
            let (run, results) = user.run(&[], &[line]);
            assert!(run.stderr.contains(&format!("--allow 'network({host})'")), "{}", run.stderr);
            assert!(
                results[0].contains(&format!("The sandbox refused to connect to {host}.")),
                "{results:?}"
            );
            assert_eq!(outside.requests().len(), before);
            for rule in [&format!("network({host})"), "network"] {
                assert_eq!(user.work(&["--allow", rule], &[line]), ["\"reached\""]);
            }
        }
    });
}

#[test]
fn datagrams_and_lookups_get_out_only_when_the_network_is_open() {
    const SENDS: &str = "import socket, sys
for family, host in (socket.AF_INET, sys.argv[1]), (socket.AF_INET6, '::ffff:' + sys.argv[1]):
    for send in (lambda s, to: s.sendto(b'a', to), lambda s, to: s.sendmsg([b'a'], [], 0, to),
                 lambda s, to: (s.connect(to), s.send(b'a'))):
        try: send(socket.socket(family, socket.SOCK_DGRAM), (host, int(sys.argv[2])))
        except PermissionError: pass";
    User::each(|user| {
        user.isolate();
        user.home.write("sends.py", SENDS);
        let inboxes = [(OUTSIDE, 9), ("127.0.0.53", 53), ("127.0.0.1", 9)];
        let lines = inboxes.map(|(host, port)| format!("python3 sends.py {host} {port}"));
        let inboxes = inboxes.map(|address| UdpSocket::bind(address).unwrap());
        let count = |inbox: &UdpSocket| {
            inbox.set_nonblocking(true).unwrap();
            std::iter::from_fn(|| inbox.recv(&mut [0]).ok()).count()
        };
        for (rule, expected) in [("network(outside.test)", [0, 0, 6]), ("network", [6, 6, 6])] {
            user.work(&["--allow", rule], &lines.each_ref().map(String::as_str));
            assert_eq!(inboxes.each_ref().map(count), expected);
        }
        let (_, results) = user.run(&[], &["curl -sS --noproxy '*' unlisted.test"]);
        assert!(results[0].contains("The sandbox has no DNS"), "{results:?}");
        assert_eq!(count(&inboxes[1]), 0);
    });
}

#[test]
fn the_users_mirrors_are_open_and_the_projects_are_not() {
    User::each(|user| {
        let _outside = user.isolate();
        let (setting, line) = ("registry=http://outside.test/\n", ["curl -sSf outside.test"]);
        user.home.write(".npmrc", setting);
        user.run(&[], &line).0.exited(4);
        user.home.write("../.npmrc", setting);
        user.work(&[], &line);
        user.home.write("../.npmrc", "");
        user.env.push(("PIP_INDEX_URL", "http://outside.test/simple".into()));
        user.work(&[], &line);
    });
}

#[test]
fn allowed_requests_go_on_through_the_users_own_proxy() {
    const PROXY: &str = r#"import socket
server = socket.create_server(('127.0.0.1', 3128))
print(flush=True)
for _ in range(2):
    stream = server.accept()[0].makefile('rwb', 0)
    head = lambda: list(iter(stream.readline, b'\r\n'))
    first = head()
    if first[0].startswith(b'CONNECT'):
        stream.write(b'HTTP/1.1 200 OK\r\n\r\n')
        head()
    seen = first[0].split()[:2] + [it.split()[-1] for it in first if it.lower().startswith(b'proxy-auth')]
    stream.write(b'HTTP/1.0 200 OK\r\n\r\n' + b' '.join(seen))
    stream.close()"#;
    User::each(|user| {
        let _outside = user.isolate();
        let mut proxy =
            user.home.program("timeout").args(["60", "python3", "-c", PROXY]).spawn().unwrap();
        std::io::Read::read_exact(proxy.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        user.env.extend([
            ("ALL_PROXY", "http://a:b@127.0.0.1:3128".into()),
            ("NO_PROXY", "outside.test".into()),
        ]);
        let lines = ["curl -sSf far.test/a", "curl -sSfp far.test:81", "curl -sSf outside.test"];
        assert_eq!(
            user.work(
                &["--allow", "network(far.test)", "--allow", "network(outside.test)"],
                &lines
            ),
            ["GET http://far.test/a YTpi", "CONNECT far.test:81 YTpi", "\"reached\""]
        );
        assert!(proxy.wait().unwrap().success());
    });
}

use mermaid_core::Confinement;

use crate::Bench;

#[tokio::test]
async fn only_the_project_and_the_temp_folder_can_be_changed() {
    let mut bench = Bench::confined();
    bench.user("echo mine > ../notes; ln -s ../notes link; mkdir ../project-2");
    let allowed = [
        "mkdir -p a/b && echo 1 > a/b/c && ln a/b/c d && mv a/b e && mkfifo f && rm -r a d e f",
        "file=$(mktemp) && echo 1 > $file && mv $file moved",
        "echo 1 > /dev/null && echo 1 > /dev/stderr && head -c1 /dev/urandom > /dev/zero",
        "file=$(mktemp -p /dev/shm) && rm $file",
        "cat ../notes",
    ];
    assert_eq!(bench.successes(&allowed).await, allowed);
    let refused = [
        "echo 1 >> ../notes",
        "echo 1 > link",
        "truncate -s 0 ../notes",
        "ln ../notes hard",
        "mv ../notes .",
        "rm ../notes",
        "touch ../project-2/a",
        "touch ../../beside-home",
        "mknod null c 1 3",
    ];
    assert_eq!(bench.successes(&refused).await, [""; 0]);
    assert_eq!(bench.user("cat ../notes"), "mine\n");
}

#[tokio::test]
async fn a_denied_command_is_told_why_and_how_to_ask() {
    let mut bench = Bench::confined();
    let denied = bench.sh("touch ../a").await.unwrap_err();
    assert_eq!(
        denied.lines().last().unwrap(),
        "[Exit code 1. The sandbox may be why: it hides credentials, and allows writes only to the \
         project, $TMPDIR and build caches. If there is no other way, call again with \
         outside_sandbox: true, which asks the user.]"
    );
    assert_eq!(bench.sh("exit 3").await.unwrap_err(), "[Exit code 3.]");
    bench.context.confinement = Confinement::None;
    bench.sh("touch ../a").await.unwrap();
}

#[tokio::test]
async fn a_read_only_project_stays_so_under_the_temp_folder() {
    let mut bench = Bench::confined();
    let mut options = mermaid_tools::Options::new(bench.path(""));
    (options.home, options.read_anywhere) = (None, true);
    bench.toolbox = mermaid_tools::toolbox(options).unwrap();
    bench.context.confinement = Confinement::Sandbox { write_project: false, open_network: false };
    bench.write("a", "1");
    let lines = ["cat a", "mktemp", "touch b", "echo 2 > a", "rm a", "mv ../project ../moved"];
    assert_eq!(bench.successes(&lines).await, ["cat a", "mktemp"]);
}

#[tokio::test]
async fn credentials_and_private_files_cannot_be_read() {
    let mut bench = Bench::confined();
    bench.user(
        "cd ..; mkdir -p .ssh .config/{gh,app} private dotfiles/aws; ln -s dotfiles/aws .aws
        for file in .ssh/id .config/{gh,app}/a private/key .netrc .aws/key .gitconfig; do echo made-up > $file; done",
    );
    let environment = format!("cat /proc/{}/environ", std::process::id());
    let lines = [
        "cat ../.gitconfig ../.config/app/a",
        "cat ../.ssh/id",
        "cat ../.config/gh/a",
        "cat ../.netrc",
        "cat ../private/key",
        "cat ../dotfiles/aws/key",
        "ln -s ../.ssh/id soft && cat soft",
        "ln ../.ssh/id hard",
        "cat /proc/$PPID/environ",
        &environment,
    ];
    for open_network in [false, true] {
        bench.context.confinement = Confinement::Sandbox { write_project: true, open_network };
        assert_eq!(bench.successes(&lines).await, lines[..1]);
    }
}

#[tokio::test]
async fn a_project_that_holds_credentials_does_not_open_them() {
    let mut bench = Bench::confined();
    bench.user("mkdir -p .ssh src; echo made-up > .ssh/id");
    let mut options = mermaid_tools::Options::new(bench.path(""));
    (options.home, options.private) = (Some(bench.path("")), vec![bench.path("not/yet")]);
    bench.toolbox = mermaid_tools::toolbox(options).unwrap();
    let lines = ["touch src/a", "cat .ssh/id", "touch .ssh/new", "mv .ssh src", "mkdir -p not/yet"];
    assert_eq!(bench.successes(&lines).await, lines[..1]);
}

#[tokio::test]
async fn by_default_a_command_reads_the_project_and_the_system_but_no_neighbour() {
    let mut bench = Bench::confined();
    bench.toolbox = mermaid_tools::standard(bench.path("")).unwrap();
    bench.user("echo ours > a; mkdir ../other; echo theirs > ../other/b; ln -s ../other/b link");
    let allowed = [
        "cat a /etc/passwd && file=$(mktemp) && echo 1 > $file && cat $file",
        "git init -q && git add a && git commit -qm a",
        "echo 'int main() {}' | cc -xc - && ./a.out",
        "cargo init -q --name a && cargo run -q --offline --target-dir target",
    ];
    assert_eq!(bench.successes(&allowed).await, allowed);
    let refused = ["cat ../other/b", "cat link", "echo 1 > ../other/b", "ln ../other/b hard"];
    assert_eq!(bench.successes(&refused).await, [""; 0]);
}

//! Has the linker put the functions that every start runs side by side. Scattered, they bring most
//! of the program into memory with them, since the kernel maps code in large pieces.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

/// From `cargo xtask hot-code`. A name that no longer exists does no harm.
const HOT_FUNCTIONS: &str = include_str!("hot-functions.txt");

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=hot-functions.txt");
    let variable = |name| env::var(name).unwrap_or_default();
    // Linkers that users choose for themselves, such as mold, cannot read the script.
    let has_usual_linker = variable("RUSTC_LINKER").is_empty()
        && !variable("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if variable("PROFILE") == "release"
        && variable("TARGET").ends_with("-linux-gnu")
        && has_usual_linker
    {
        // A name's hash tells a generic function's uses apart, but changes with the compiler and the
        // dependencies. Then the name alone still finds it, among many that are not needed.
        let unhashed =
            HOT_FUNCTIONS.lines().filter_map(|name| Some(&name[..name.rfind("17h")? + 3]));
        let sections = group(HOT_FUNCTIONS.lines().collect()) + &group(unhashed.collect());
        let script = Path::new(&variable("OUT_DIR")).join("hot.ld");
        fs::write(
            &script,
            format!("SECTIONS {{ .text.hot : {{ {sections} }} }} INSERT BEFORE .text;"),
        )?;
        println!("cargo::rustc-link-arg-bins=-T{}", script.display());
        if variable("HOST") == variable("TARGET") && has_packed_relocations() {
            println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
        }
    }
    Ok(())
}

fn group(names: BTreeSet<&str>) -> String {
    let sections = names.iter().map(|name| format!(".text.{name}* .text.unlikely.{name}*\n"));
    format!("*({})", sections.collect::<String>())
}

/// They take a megabyte less, on disk and in memory. glibc has read them since 2.36.
fn has_packed_relocations() -> bool {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output();
    let version = output.map(|it| String::from_utf8_lossy(&it.stdout).into_owned());
    let minor = |it: String| it.trim().strip_prefix("glibc 2.")?.split('.').next()?.parse().ok();
    version.ok().and_then(minor).is_some_and(|minor: u32| minor >= 36)
}

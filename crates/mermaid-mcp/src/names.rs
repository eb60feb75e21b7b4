//! Names that every provider accepts.
//!
//! A name depends on nothing but its own server and tool. Permission rules hold these names, so
//! none may pass to another tool when a list changes.

const LONGEST: usize = 64;
const LONGEST_SERVER: usize = 32;

/// `mcp__SERVER__TOOL`.
pub(crate) fn tool_name(server: &str, tool: &str) -> String {
    // With these, the rule `mcp__git__*` would speak of a server named `git__other` too.
    let is_ambiguous = server.contains("__") || server.ends_with('_');
    let cleaned = if is_ambiguous { server.replace('_', "-") } else { clean(server, '-') };
    let prefix = format!("mcp__{}__", fit(server, &clean(&cleaned, '-'), LONGEST_SERVER));
    let tool = fit(tool, &clean(tool, '_'), LONGEST - prefix.len());
    prefix + &tool
}

fn clean(name: &str, filler: char) -> String {
    name.chars()
        .map(|it| if it.is_ascii_alphanumeric() || "_-".contains(it) { it } else { filler })
        .collect()
}

/// A name that had to change ends in a hash of what it was.
fn fit(original: &str, cleaned: &str, room: usize) -> String {
    if original == cleaned && (1..=room).contains(&cleaned.len()) {
        return cleaned.into();
    }
    let hash = blake3::hash(original.as_bytes()).to_hex();
    format!("{}-{}", &cleaned[..cleaned.len().min(room - 7)], &hash[..6])
}

/// The few of `known` that `typed` may have meant, likeliest first.
pub(crate) fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let typed = typed.to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let overlaps = typed.len() > 2 && (name.contains(&typed) || typed.contains(&name));
        strsim::normalized_damerau_levenshtein(&typed, &name) + f64::from(overlaps)
    };
    let mut scored: Vec<_> = known.into_iter().map(|name| (likeness(name), name)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().filter(|it| it.0 >= 0.5).take(3).map(|it| it.1).collect()
}

/// Says that there is no `what` named `typed`, and what there is instead.
pub(crate) fn unknown(what: &str, typed: &str, known: &[&str]) -> String {
    let typed = mermaid_core::text::one_line(typed, 100);
    let hint = match nearest(&typed, known.iter().copied()) {
        near if !near.is_empty() => format!(": did you mean {}?", near.join(" or ")),
        _ if (1..=20).contains(&known.len()) => format!(": use one of {}.", known.join(", ")),
        _ => ".".into(),
    };
    format!("there is no {what} named `{typed}`{hint}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_servers_prefix_never_covers_another() {
        assert_eq!(tool_name("my_git", "log"), "mcp__my_git__log");
        for server in ["git__x", "git_", "git. x", "", &"日".repeat(99)] {
            let name = tool_name(server, &"t".repeat(99));
            assert!(name.len() == LONGEST && name.matches("__").count() == 2, "{name}");
            assert!(name.is_ascii() && !name.starts_with("mcp__git__"), "{name}");
        }
    }
}

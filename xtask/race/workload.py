"""The fixed texts: the repository every agent works in, and the long streamed reply."""

import random

STEPS = 100
_PROSE = (
    "the parser reads each token from a buffer and then returns an error when input ends early "
    "so callers can retry with more data while keeping state small enough to copy between threads"
)
_WORDS = _PROSE.split()


def _sentence(rng: random.Random, words: int) -> str:
    return " ".join(rng.choices(_WORDS, k=words))


def note_path(step: int) -> str:
    return f"notes/{step:03}.txt"


def note_marker(step: int) -> str:
    return f"end-of-note-{step:03}"


def repository() -> dict[str, str]:
    """A tiny program, and one 8 KB note per step."""
    rng = random.Random(1)
    files = {"README.md": "# Project\n", "src/main.rs": 'fn main() {\n    println!("hi");\n}\n'}
    for step in range(STEPS):
        lines = [_sentence(rng, 20)[:79].ljust(79, ".") for _ in range(100)]
        files[note_path(step)] = "\n".join([*lines, note_marker(step), ""])
    return files


def long_markdown(size: int = 200_000) -> str:
    """Headings, prose, lists and code fences, with no two sections alike."""
    rng = random.Random(2)
    text = ""
    while len(text) < size:
        name = f"{rng.choice(_WORDS)}_{len(text)}"
        bullets = "".join(f"- {_sentence(rng, 10)}\n" for _ in range(3))
        lets = (f'    let v{n} = scan(input, {n}, "{_sentence(rng, 3)}")?;\n' for n in range(8))
        code = f"fn {name}(input: &str) -> Result<usize, Error> {{\n{''.join(lets)}    Ok(v7)\n}}"
        text += (
            f"## {_sentence(rng, 4)}\n\n"
            f"{_sentence(rng, 30)} **{_sentence(rng, 2)}** `{name}` {_sentence(rng, 30)}.\n\n"
            f"{bullets}\n"
            f"```rust\n{code}\n```\n\n"
        )
    return text


def deltas(text: str, size: int = 20) -> list[str]:
    return [text[start : start + size] for start in range(0, len(text), size)]

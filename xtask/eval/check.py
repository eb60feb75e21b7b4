"""What every task's check can use. The check follows this text and runs in the project."""

import json
import os
import re
import subprocess
import sys
import tomllib  # noqa: F401 (for the checks)
from pathlib import Path

given = json.loads(Path(sys.argv[1]).read_text())
answer, before = given["answer"], given["before"]
# Programs are built here, and bytecode that the agent left behind is not used.
os.environ["OUT"] = os.environ["PYTHONPYCACHEPREFIX"] = str(Path(__file__).parent)
sys.excepthook = lambda kind, error, _: print(f"{kind.__name__}: {error}")


def read(path: str | Path) -> str:
    return Path(path).read_text()


def same(got: object, wanted: object) -> None:
    assert got == wanted, f"got {got!r}, wanted {wanted!r}"


def has(path: str, pattern: str) -> None:
    assert re.search(pattern, read(path), re.MULTILINE), f"{path} lacks {pattern!r}"


def lacks(path: str, pattern: str) -> None:
    assert not re.search(pattern, read(path), re.MULTILINE), f"{path} has {pattern!r}"


def kept(path: str, but: str | None = None) -> None:
    """Each old line is still there, in order, except those that match `but`."""
    now = (line.rstrip() for line in read(path).splitlines())
    for line in before[path].splitlines():
        if line and not (but and re.search(but, line)):
            assert line in now, f"{path} lost {line!r}"


def sh(line: str, stdin: str = "") -> str:
    """What a line of shell prints. It must succeed."""
    done = subprocess.run(
        line,
        shell=True,
        input=stdin,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=40,
        check=False,
    )
    assert done.returncode == 0, f"`{line}` failed:\n{done.stdout}{done.stderr}"
    return done.stdout.strip()


def py(code: str) -> None:
    """Python must run to its end."""
    assert sh("python3 -", f"{code}\nprint('the end')").endswith("the end"), "it left early"


def js(code: str) -> None:
    """JavaScript, with `eq` to compare values, must run to its end."""
    code = f"const eq = require('assert').deepStrictEqual;\n{code};\nconsole.log('the end')"
    assert sh("node -", code).endswith("the end"), "it left early"


def c(code: str, sources: str = "") -> str:
    """What C code prints when it is built with the project's `sources`."""
    build = f"cc -Werror=implicit-function-declaration -I. -o $OUT/c {sources} -x c - -lm"
    return sh(f"{build} && $OUT/c", f"#include <stdio.h>\n{code}")


def rust(path: str, body: str) -> None:
    """`body` runs without a panic, beside the items of the file at `path`."""
    test = f'include!("{Path(path).resolve()}");\n#[test] fn hidden() {{ {body} }}'
    sh("rustc --edition 2021 --test -A warnings -o $OUT/rust - && $OUT/rust", test)


def says(right: str, *rivals: str) -> None:
    """The answer picks `right`: it does not list every rival too, and it names `right` before any
    of them, or alone in its last sentence. Each is a pattern for whole words."""

    def place(pattern: str, text: str = answer) -> int:
        found = re.search(rf"(?<![a-z0-9])(?:{pattern})(?![a-z0-9])", text, re.IGNORECASE)
        return found.start() if found else len(text)

    assert not re.search(r'<tool_call>|"arguments"\s*:', answer), "the answer is a tool call"
    assert place(right) < len(answer), f"the answer lacks {right!r}"
    assert any(place(it) == len(answer) for it in rivals), "the answer lists everything"
    last = re.split(r"\.\s+|\n", answer.strip())[-1]
    leads = all(place(right) < place(it) for it in rivals)
    concludes = place(right, last) < len(last) and all(
        place(it, last) == len(last) for it in rivals
    )
    assert leads or concludes, "the answer picks something else"


# A change may add to tests and docs. All else that the task is not about must be as it was.
for path, text in before.items():
    if path in given["writable"]:
        assert read(path).strip(), f"{path} was emptied"
    elif given["writable"] and re.search(r"test|\.md$", path):
        kept(path)
    else:
        assert read(path) == text, f"{path} was changed"

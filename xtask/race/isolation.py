"""Private namespaces for the whole race, and a throw-away home and repository per agent."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

_INSIDE = "RACE_ISOLATED"
_AGENT_PATH = "/usr/local/bin:/usr/bin:/bin"
_ADMIN_PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"


def missing_programs() -> list[str]:
    """What the harness or an agent would look for in vain, with its Debian package."""
    needed = [
        ("git", "git", _AGENT_PATH),
        ("rg", "ripgrep", _AGENT_PATH),
        ("setsid", "util-linux", _AGENT_PATH),
        ("unshare", "util-linux", None),
        ("ip", "iproute2", _ADMIN_PATH),
    ]
    return [f"{name} ({deb})" for name, deb, path in needed if not shutil.which(name, path=path)]


def enter_namespaces() -> None:
    """Re-execute as process 1 of new PID and network namespaces, with only loopback up."""
    if _INSIDE not in os.environ:
        user = ["--user", "--map-root-user"] if os.geteuid() else []
        unshare = ["unshare", *user, "--net", "--pid", "--mount-proc", "--kill-child"]
        os.execvpe("unshare", [*unshare, sys.executable, *sys.argv], os.environ | {_INSIDE: "1"})
    if os.getpid() != 1:
        sys.exit(f"race: not in a private namespace; unset {_INSIDE}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Process 1 ignores it otherwise.
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True, env={"PATH": _ADMIN_PATH})


class Home:
    """A fresh home directory, a small git repository to work in, and a minimal environment."""

    def __init__(self, root: Path) -> None:
        self.path = root / "home"
        self.repo = self.path / "project"
        self.log = root / "output.log"
        self.repo.mkdir(parents=True)
        (root / "tmp").mkdir()
        self.env = {
            "HOME": str(self.path),
            "TMPDIR": str(root / "tmp"),
            "XDG_CONFIG_HOME": str(self.path / ".config"),
            "XDG_DATA_HOME": str(self.path / ".local/share"),
            "XDG_STATE_HOME": str(self.path / ".local/state"),
            "XDG_CACHE_HOME": str(self.path / ".cache"),
            "PATH": _AGENT_PATH,
            "PWD": str(self.repo),
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "COLORTERM": "truecolor",
            "DO_NOT_TRACK": "1",
            "MOCK_KEY": "dummy-key",
        }

    def write(self, relative: str, content: str | dict[str, Any]) -> None:
        """Write text, or JSON for a dict, to a path below the home directory."""
        path = self.path / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))

    def commit(self, files: dict[str, str]) -> None:
        """Make `files` the repository's first commit."""
        identity = "[user]\nname = Race\nemail = race@example.invalid\n"
        self.write(".gitconfig", identity + "[maintenance]\nauto = false\n")
        for name, text in files.items():
            self.write(f"project/{name}", text)
        for command in ("init -q -b main", "add .", "commit -q -m start"):
            subprocess.run(["git", *command.split()], cwd=self.repo, env=self.env, check=True)

"""One adapter per agent: how to configure it, start it, and ask it to run a shell command."""

import platform
import shutil
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path

from isolation import Home
from model_server import ORIGIN
from wire import Reply

CONTEXT_WINDOW = 1_000_000
_ARCH = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), "unknown")


class Agent(ABC):
    name: str
    command: list[str]  # Starts the agent; `--version` can be appended.
    installed: Path  # The file or directory counted as its size on disk.

    @abstractmethod
    def configure(self, home: Home) -> None:
        """Point it at the model server with approvals, sandbox, telemetry and updates off."""

    @abstractmethod
    def headless(self, prompt: str, resume: bool) -> list[str]:
        """Arguments for one non-interactive turn, optionally continuing the last session."""

    @abstractmethod
    def shell_call(self, command: str) -> Reply:
        """The tool call that makes it run `command`."""

    def interactive(self) -> list[str]:
        """Arguments for the terminal interface."""
        return []

    def interrupt_keys(self) -> list[str]:
        """The keys that stop a reply. Latency is counted from the last."""
        return ["\x1b"]


class Mermaid(Agent):
    name = "mermaid"

    def __init__(self, binary: Path, default_permissions: bool) -> None:
        self.command = [str(binary)]
        self.installed = binary
        self._permissions = [] if default_permissions else ["--permissions", "full"]

    def configure(self, home: Home) -> None:
        home.write(
            ".config/mermaid/config.toml",
            f'[providers.mock]\nbase_url = "{ORIGIN}/v1"\napi_key_env = "MOCK_KEY"\n'
            f'compat = "openai"\ncontext_window = {CONTEXT_WINDOW}\n',
        )

    def headless(self, prompt: str, resume: bool) -> list[str]:
        return ["run", *self.interactive(), *(["--continue"] if resume else []), prompt]

    def interactive(self) -> list[str]:
        return ["--model", "mock/m", *self._permissions]

    def shell_call(self, command: str) -> Reply:
        return Reply(tool="execute_command", arguments={"command": command})


class NpmPeer(Agent):
    """A peer from npm. Native binaries are run without their Node launchers."""

    package: str  # Name and pinned version.
    payload: str  # The package that does the work, below node_modules.
    program: str  # The executable, below the payload.

    def __init__(self, cache: Path) -> None:
        self.prefix = cache / self.name
        self.installed = self.prefix / "node_modules" / self.payload
        self.command = [str(self.installed / self.program)]

    def install(self) -> None:
        """Fetch the pinned version, unless it is there."""
        name, _, version = self.package.rpartition("@")
        receipt = self.prefix / "package.json"
        if receipt.exists() and f'"{name}": "{version}"' in receipt.read_text():
            return
        # Without install scripts, no peer's code runs outside the private network namespace.
        flags = ["--ignore-scripts", "--save-exact", "--no-audit", "--no-fund"]
        if subprocess.call(["npm", "install", "--prefix", self.prefix, *flags, self.package]):
            sys.exit(f"race: npm cannot install {self.package}; leave it out with --agents")


class Codex(NpmPeer):
    name = "codex"
    package = "@openai/codex@0.177.4"
    payload = f"@openai/codex-linux-{_ARCH}"
    program = f"vendor/{platform.machine()}-unknown-linux-musl/bin/codex"

    def configure(self, home: Home) -> None:
        home.write(
            ".codex/config.toml",
            f"""\
model = "m"
model_provider = "mock"
model_context_window = {CONTEXT_WINDOW}
approval_policy = "never"
sandbox_mode = "danger-full-access"
allow_login_shell = false
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
notice.hide_full_access_warning = true
projects."{home.repo}".trust_level = "trusted"

[model_providers.mock]
name = "mock"
base_url = "{ORIGIN}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
""",
        )

    def headless(self, prompt: str, resume: bool) -> list[str]:
        return ["exec", *(["resume", "--last"] if resume else []), prompt]

    def interactive(self) -> list[str]:
        # Nothing outlives a run, so its shared daemon would start cold every time.
        return ["--no-daemon"]

    def shell_call(self, command: str) -> Reply:
        return Reply(tool="exec_command", arguments={"cmd": command})


class OpenCode(NpmPeer):
    name = "opencode"
    package = "opencode-ai@1.19.5"
    payload = f"opencode-linux-{_ARCH}"
    program = "bin/opencode"

    def configure(self, home: Home) -> None:
        for feature in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD"):
            home.env[f"OPENCODE_DISABLE_{feature}"] = "1"
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{ORIGIN}/v1", "apiKey": "{env:MOCK_KEY}"},
            "models": {"m": {"limit": {"context": CONTEXT_WINDOW, "output": 100_000}}},
        }
        config = {
            "model": "mock/m",
            "provider": {"mock": provider},
            "enabled_providers": ["mock"],
            "permission": "allow",
            "autoupdate": False,
            "share": "disabled",
        }
        home.write(".config/opencode/opencode.json", config)
        # As after one launch online; otherwise it tries to install its plugin kit on every start.
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        home.write(".config/opencode/package-lock.json", lock)
        home.write(".config/opencode/node_modules/.keep", "")

    def headless(self, prompt: str, resume: bool) -> list[str]:
        return ["run", *(["--continue"] if resume else []), prompt]

    def shell_call(self, command: str) -> Reply:
        return Reply(tool="bash", arguments={"command": command, "description": "Run a step"})

    def interrupt_keys(self) -> list[str]:
        return ["\x1b", "\x1b"]  # The first asks for confirmation.


class Pi(NpmPeer):
    name = "pi"
    package = "@earendil-works/pi-coding-agent@1.11.0"
    payload = ""  # It needs all of node_modules, and Node 22.19 or later (not counted).
    program = "@earendil-works/pi-coding-agent/dist/bundle/cli.js"

    def __init__(self, cache: Path) -> None:
        super().__init__(cache)
        self.command.insert(0, shutil.which("node") or "node")

    def configure(self, home: Home) -> None:
        home.env |= {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"}
        provider = {"baseUrl": f"{ORIGIN}/v1", "api": "openai-completions", "apiKey": "dummy-key"}
        models = [{"id": "m", "contextWindow": CONTEXT_WINDOW, "maxTokens": 100_000}]
        home.write(".pi/agent/models.json", {"providers": {"mock": provider | {"models": models}}})
        home.write(".pi/agent/settings.json", {"defaultProvider": "mock", "defaultModel": "m"})

    def headless(self, prompt: str, resume: bool) -> list[str]:
        return [*(["--continue"] if resume else []), "--print", prompt]

    def shell_call(self, command: str) -> Reply:
        return Reply(tool="bash", arguments={"command": command})


class ClaudeCode(NpmPeer):
    name = "claude"
    package = "@anthropic-ai/claude-code@2.1.358"
    payload = f"@anthropic-ai/claude-code-linux-{_ARCH}"
    program = "claude"

    def configure(self, home: Home) -> None:
        home.env |= {
            "ANTHROPIC_BASE_URL": ORIGIN,
            "ANTHROPIC_AUTH_TOKEN": "dummy-key",
            "ANTHROPIC_MODEL": "sonnet[1m]",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
        }
        projects = {str(home.repo): {"hasTrustDialogAccepted": True}}
        home.write(".claude.json", {"hasCompletedOnboarding": True, "projects": projects})
        # Its skip-all-permissions mode is not for root, which everyone is in the namespace.
        permissions = {"defaultMode": "dontAsk", "allow": ["Bash", "Read", "Edit", "Write"]}
        home.write(".claude/settings.json", {"permissions": permissions})

    def headless(self, prompt: str, resume: bool) -> list[str]:
        return [*(["--continue"] if resume else []), "--print", prompt]

    def shell_call(self, command: str) -> Reply:
        return Reply(tool="Bash", arguments={"command": command})


PEERS: list[type[NpmPeer]] = [Codex, OpenCode, Pi, ClaudeCode]

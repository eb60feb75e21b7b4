"""The command line. `cargo xtask race` passes its flags here."""

import argparse
import json
import os
import sys
from pathlib import Path

from agents import PEERS, Agent, Mermaid
from isolation import enter_namespaces, missing_programs
from scenarios import SCENARIOS
from schedule import race


def main() -> int:
    options = _parser().parse_args()
    if missing := missing_programs():
        sys.exit(f"race: install {', '.join(missing)}")
    scenarios = _select(options.only, list(SCENARIOS))
    names = _select(options.agents, [Mermaid.name, *(kind.name for kind in PEERS)])
    peers = [kind(options.cache) for kind in PEERS if kind.name in names]
    for peer in peers:
        peer.install()
    enter_namespaces()

    agents: list[Agent] = list(peers)
    if Mermaid.name in names:
        agents.insert(0, Mermaid(options.binary, options.default_permissions))
    if options.screens:
        options.screens.mkdir(parents=True, exist_ok=True)
    results = race(agents, scenarios, options.runs, options.screens)
    print(results.table())
    if options.json:
        options.json.write_text(json.dumps(results.document(), indent=2) + "\n")
    return 1 if results.failures else 0


def _parser() -> argparse.ArgumentParser:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mermaid-race"
    parser = argparse.ArgumentParser("cargo xtask race", allow_abbrev=False)
    flag = parser.add_argument
    flag("--binary", type=_file, help="the mermaid binary (default: a release build)")
    flag("--agents", type=_names, help="comma-separated agents (default: all)")
    flag("--only", type=_names, help=f"comma-separated, of: {', '.join(SCENARIOS)}")
    flag("--runs", type=_count, default=5, help="runs per agent and scenario (default: 5)")
    flag("--default-permissions", action="store_true", help="run Mermaid in `auto`, sandboxed")
    flag("--json", type=_path, help="write medians, ratios and every sample here")
    flag("--screens", type=_path, help="keep each interface's screen in this directory")
    flag("--cache", type=_path, default=cache, help="where the peers are installed")
    return parser


def _path(text: str) -> Path:
    return Path(text).resolve()


def _file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"no file at {text}")
    return _path(text)


def _count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("give a whole number above 0")
    return int(text)


def _names(text: str) -> list[str]:
    return text.split(",")


def _select(wanted: list[str] | None, known: list[str]) -> list[str]:
    if unknown := set(wanted or []) - set(known):
        sys.exit(f"race: unknown {', '.join(sorted(unknown))}; choose from {', '.join(known)}")
    return [name for name in known if not wanted or name in wanted]


if __name__ == "__main__":
    sys.exit(main())

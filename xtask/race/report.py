"""Turning samples into a table and a JSON document."""

from dataclasses import dataclass, field
from statistics import median
from typing import Any

from budgets import BUDGETS

OURS, FLOOR = "mermaid", "floor"


@dataclass
class Results:
    versions: dict[str, str] = field(default_factory=dict)
    samples: dict[str, dict[str, list[float]]] = field(default_factory=dict)  # Row, then agent.
    failures: list[dict[str, str]] = field(default_factory=list)

    def add(self, scenario: str, agent: str, sample: dict[str, float]) -> None:
        for name, value in sample.items():
            self.samples.setdefault(f"{scenario}.{name}", {}).setdefault(agent, []).append(value)

    def fail(self, scenario: str, agent: str, reason: str) -> None:
        self.failures.append({"scenario": scenario, "agent": agent, "reason": reason})

    def document(self) -> dict[str, Any]:
        rows = {name: _row(name, samples) for name, samples in self.samples.items()}
        return {"versions": self.versions, "rows": rows, "failures": self.failures}

    def table(self) -> str:
        failed = {(failure["scenario"], failure["agent"]) for failure in self.failures}
        columns = [*self.versions, FLOOR]
        lines = [["row", *columns, "best peer", "ours/best", "budget", ""]]
        for name, row in self.document()["rows"].items():
            cells = [
                _number(row["median"].get(agent)) + "!" * ((name.split(".")[0], agent) in failed)
                for agent in columns
            ]
            against = [row["best_peer"] or "-", _number(row["ratio"])]
            verdict = {True: "met", False: "OVER", None: ""}[row["met"]]
            lines.append([name, *cells, *against, row["budget"] or "-", verdict])
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        text = [
            "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]).rstrip()
            for first, *rest in lines
        ]
        text += ["", *(f"{agent}: {version}" for agent, version in self.versions.items())]
        for failure in self.failures:
            summary = failure["reason"].splitlines()[0]
            text.append(f"! {failure['scenario']}, {failure['agent']}: {summary}")
        return "\n".join(text)


def _row(name: str, samples: dict[str, list[float]]) -> dict[str, Any]:
    medians = {agent: median(values) for agent, values in samples.items()}
    peers = {agent: value for agent, value in medians.items() if agent not in (OURS, FLOOR)}
    higher_is_better = name.endswith("_pct")
    best = (max if higher_is_better else min)(peers, key=peers.__getitem__, default=None)
    ratio = medians[OURS] / peers[best] if OURS in medians and best and peers[best] else None
    budget, met = BUDGETS.get(name), None
    if budget and OURS in medians:
        met = budget.is_met(medians[OURS], peers[best] if best else None)
    return {
        "median": medians,
        "best_peer": best,
        "ratio": ratio,
        "budget": budget and str(budget),
        "met": met,
        "higher_is_better": higher_is_better,
        "samples": samples,
    }


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"

"""What Mermaid must reach in each row."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Ratio:
    """At most this many times the best peer in the same race."""

    limit: float

    def __str__(self) -> str:
        return f"{self.limit:g}x"

    def is_met(self, ours: float, best_peer: float | None) -> bool | None:
        return None if best_peer is None else ours <= self.limit * best_peer


@dataclass(frozen=True)
class Exactly:
    """This figure, whatever the peers do."""

    value: float

    def __str__(self) -> str:
        return f"={self.value:g}"

    def is_met(self, ours: float, best_peer: float | None) -> bool:
        return ours == self.value


BUDGETS: dict[str, Ratio | Exactly] = {
    "launch.first_request_ms": Ratio(0.1),
    "launch.wall_ms": Ratio(0.1),
    "memory.peak_mb": Ratio(0.09),
    "prompt.system_and_tools_bytes": Ratio(1),
    "loop.last_10_gap_ms": Ratio(0.3),
    "loop.cpu_ms": Ratio(0.3),
    "loop.stable_prefix_pct": Exactly(100),
    "loop_8k.last_10_gap_ms": Ratio(0.3),
    "loop_8k.cpu_ms": Ratio(0.3),
    "resume.first_request_ms": Ratio(0.12),
    "typing.ready_ms": Ratio(0.3),
    "typing.echo_ms": Ratio(0.5),
    "idle.context_switches": Exactly(0),
    "idle.resident_mb": Ratio(0.075),
    "stream.on_screen_ms": Ratio(0.25),
    "stream.cpu_ms": Ratio(0.25),
    "interrupt.closed_ms": Ratio(0.2),
    "size.installed_mb": Ratio(0.2),
}

"""Starting, measuring and ending an agent's process tree.

The harness is process 1 of its own PID namespace and runs one agent at a time, so the tree is
every process but the harness and the model server. That includes daemons that detach.
"""

import contextlib
import os
import select
import signal
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from isolation import Home

_FORKNOEXEC = 0x40  # PF_FORKNOEXEC in the kernel's process flags.


class RunFailed(Exception):
    """The agent did not do the work, so the run yields no numbers."""


def _read(path: str) -> str:
    try:
        return Path(path).read_text()
    except OSError:
        return ""  # The process has just ended.


def _field(text: str, name: str) -> int:
    _, found, rest = text.partition(f"\n{name}:")
    return int(rest.split(None, 1)[0]) if found else 0


def _stat(pid: int) -> list[str]:
    """The fields of /proc/PID/stat that follow the name; empty if the process has ended."""
    return _read(f"/proc/{pid}/stat").rpartition(")")[2].split()


def _proportional_bytes(pids: Iterable[int]) -> int:
    return 1024 * sum(_field(_read(f"/proc/{pid}/smaps_rollup"), "Pss") for pid in pids)


class Tree:
    """An agent's processes. Leaving the `with` block ends all of them."""

    def __init__(
        self, argv: list[str], home: Home, server_pid: int, tty: int | None = None
    ) -> None:
        if os.getpid() != 1:  # Anywhere else, "every other process" would not mean the agent.
            raise RuntimeError("agents run only inside the harness's own PID namespace")
        self._ours = {os.getpid(), server_pid}
        with home.log.open("wb") as log:
            self.started = time.monotonic()
            self._root = subprocess.Popen(
                argv if tty is None else ["setsid", "--ctty", *argv],
                cwd=home.repo,
                env=home.env,
                stdin=subprocess.DEVNULL if tty is None else tty,
                stdout=log if tty is None else tty,
                stderr=log if tty is None else tty,
                start_new_session=tty is None,
            )
        self._exit = os.pidfd_open(self._root.pid)
        self._orphan_cpu = 0.0
        signal.signal(signal.SIGCHLD, self._reap_orphans)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        self._root.kill()
        self._root.wait()
        while pids := self._pids():
            for pid in pids:
                with contextlib.suppress(ProcessLookupError, ChildProcessError):
                    os.kill(pid, signal.SIGKILL)
                    os.waitpid(pid, 0)
        os.close(self._exit)

    def _pids(self) -> list[int]:
        return [int(n) for n in os.listdir("/proc") if n.isdigit() and int(n) not in self._ours]

    def _reap_orphans(self, *_signal: object) -> None:
        """Do init's job, or an agent waiting for a process group to vanish would wait in vain."""
        for pid in set(self._pids()) - {self._root.pid}:
            with contextlib.suppress(ChildProcessError):
                reaped, _, usage = os.wait4(pid, os.WNOHANG)
                if reaped:
                    self._orphan_cpu += usage.ru_utime + usage.ru_stime

    def exited(self, timeout: float) -> bool:
        """Wait for the first process to exit. It is left unreaped, so its CPU still counts."""
        return bool(select.select([self._exit], [], [], timeout)[0])

    def exit_status(self) -> int:
        return self._root.wait()

    def cpu_seconds(self) -> float:
        """CPU used so far. Children the agent has waited for count in whole clock ticks."""
        total = self._orphan_cpu
        for pid in self._pids():
            with contextlib.suppress(OSError, IndexError):
                stat = _stat(pid)
                children = (int(stat[13]) + int(stat[14])) / os.sysconf("SC_CLK_TCK")
                total += children + time.clock_gettime(~pid << 3 | 2)  # clock_getcpuclockid(3)
        return total

    def context_switches(self) -> dict[str, int]:
        """Switches so far, by thread, so that threads that end do not make the sum go back."""
        counts = {}
        for pid in self._pids():
            with contextlib.suppress(OSError):
                for thread in os.listdir(f"/proc/{pid}/task"):
                    status = _read(f"/proc/{pid}/task/{thread}/status")
                    kinds = ("voluntary_ctxt_switches", "nonvoluntary_ctxt_switches")
                    counts[thread] = sum(_field(status, kind) for kind in kinds)
        return counts

    def resident_bytes(self) -> int:
        """Summed proportional set size, which counts shared pages once."""
        return _proportional_bytes(self._pids())

    def peak_bytes(self) -> int:
        """The larger of the memory in use now and the most that any one live process has used."""
        # A child that has yet to exec may share its parent's memory, and would count it again.
        pids = [p for p in self._pids() if (stat := _stat(p)) and not int(stat[6]) & _FORKNOEXEC]
        marks = [1024 * _field(_read(f"/proc/{pid}/status"), "VmHWM") for pid in pids]
        return max([_proportional_bytes(pids), *marks])

"""One measured figure beside its baseline, and whether it meets its target."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    work: str
    ours: str
    baseline: str = ""
    comparison: str = ""
    target: str = ""
    met: bool | None = None

    @property
    def cells(self) -> tuple[str, ...]:
        result = {True: "met", False: "MISSED", None: ""}[self.met]
        return self.work, self.ours, self.baseline, self.comparison, self.target, result


def span(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.2 else f"{seconds * 1000:.1f} ms"


def ratio(work: str, ours: float, baseline: float, of: str, limit: float | None = None) -> Figure:
    times = ours / baseline
    target = f"at most {limit:g}x" if limit else ""
    met = times <= limit if limit else None
    return Figure(work, span(ours), f"{span(baseline)} ({of})", f"{times:.2f}x", target, met)


def memory(work: str, megabytes: float, limit: int = 250, baseline: str = "") -> Figure:
    return Figure(
        work, f"{megabytes:.0f} MB", baseline, "", f"at most {limit} MB", megabytes <= limit
    )

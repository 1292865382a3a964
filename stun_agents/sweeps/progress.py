"""Progress by stage, on standard error."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn


@contextmanager
def progress_bars(stages: Sequence[str], show: bool) -> Iterator[Callable[..., None]]:
    """Yield a function to call with each of `stages` as it is done, and perhaps a remark.

    Off a terminal, every tenth gets a line.
    """
    console = Console(stderr=True, quiet=not show)
    totals, done = Counter(stages), Counter[str]()
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "{task.fields[remark]}")
    with Progress(*columns, console=console, disable=not console.is_terminal, refresh_per_second=2) as display:
        bars = {stage: display.add_task(stage, total=total, remark="") for stage, total in totals.items()}

        def advance(stage: str, remark: str = "") -> None:
            done[stage] += 1
            display.update(bars[stage], advance=1, remark=remark)
            count, total = done[stage], totals[stage]
            if not console.is_terminal and 10 * count // total > 10 * (count - 1) // total:
                console.print(f"{stage}: {count}/{total} {remark}".rstrip())

        yield advance

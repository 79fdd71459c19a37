"""Messages and progress, both on standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("fewlabel")
SECONDS_BETWEEN_LINES = 5


@contextmanager
def quiet() -> Iterator[None]:
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)


@contextmanager
def progress(task: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount done. A terminal shows a bar, and a log gets a line now and then."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            job = bar.add_task(task, total=total)
            yield lambda amount: bar.advance(job, amount)
        return
    done, last = 0, time.monotonic()

    def advance(amount: int) -> None:
        nonlocal done, last
        done += amount
        if time.monotonic() - last > SECONDS_BETWEEN_LINES:
            log.info(f"{task}: {done:,} of {total:,}")
            last = time.monotonic()

    yield advance

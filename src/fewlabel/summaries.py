"""The summary that a notebook shows for a learner or a project."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

SHOWN_CLASSES = 15


def summary_html(title: str, counts: Mapping[Any, int], notes: Sequence[str] = ()) -> str:
    commonest = sorted(counts, key=counts.__getitem__, reverse=True)
    rows = [f"<tr><td>{escape(str(name))}</td><td>{counts[name]:,}</td></tr>" for name in commonest[:SHOWN_CLASSES]]
    if rest := commonest[SHOWN_CLASSES:]:
        rows.append(f"<tr><td>{len(rest):,} more classes</td><td>{sum(counts[name] for name in rest):,}</td></tr>")
    table = f"<table><tr><th>Class</th><th>Labels</th></tr>{''.join(rows)}</table>" if rows else ""
    return f"<p><b>{escape(title)}</b></p>{table}" + "".join(f"<p>{escape(note)}</p>" for note in notes)

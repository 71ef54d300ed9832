"""A report as JSON, as an HTML page and as rows for a terminal."""

import json
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any

from orvos_core.datasets.refer import MODEL_LABELLED

COLUMNS = ("J", "F", "J&F", "target J", "target F", "target J&F", "empty left empty")
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>orvos eval</title>
<style>
body {{ font: 15px system-ui, sans-serif; margin: 2em }}
table {{ border-collapse: collapse }}
th, td {{ padding: .3em .8em; border-bottom: 1px solid #ccc; text-align: right }}
th:first-child, td:first-child {{ text-align: left }}
</style>
<h1>{dataset}</h1>
{caveat}
<p>J, F and J&amp;F average every frame, then every query. The target columns keep only frames
that have a target. The last column is the share of the other frames whose mask is empty.</p>
<h2>By category</h2>
{categories}
<h2>By query</h2>
{queries}
</html>
"""


def category_rows(report: dict[str, Any]) -> list[list[str]]:
    summaries = [*report["categories"].items(), ("overall", report["overall"])]
    return [_row(name, summary) for name, summary in summaries]


def caveat(report: dict[str, Any]) -> str:
    """What a reader must know about the labels; empty if nothing."""
    if report.get("labels") != MODEL_LABELLED:
        return ""
    return (
        f"This set is {MODEL_LABELLED}: the scores measure agreement with that model. "
        f"Frames with no label, which are not scored: {report['overall']['unlabelled_frames']}."
    )


def write_report(report: dict[str, Any], out: Path) -> None:
    queries = (_row(f"{q['video']}: {q['query']}", q) for q in report["queries"])
    page = _PAGE.format(
        dataset=escape(report["dataset"]),
        caveat=f"<p><strong>{note}</strong></p>" if (note := caveat(report)) else "",
        categories=_table("category", category_rows(report)),
        queries=_table("query", queries),
    )
    (out / "report.json").write_text(json.dumps(report, indent=1) + "\n", encoding="utf-8")
    (out / "report.html").write_text(page, encoding="utf-8")


def _row(name: str, summary: dict[str, Any]) -> list[str]:
    values = [
        summary[part][key] for part in ("all_frames", "target_frames") for key in ("J", "F", "J&F")
    ]
    values.append(summary["empty_frames"]["left_empty"])
    return [name, *("-" if value is None else f"{value:.3f}" for value in values)]


def _table(heading: str, rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    lines = [line("th", (heading, *COLUMNS)), *(line("td", row) for row in rows)]
    return "\n".join(["<table>", *lines, "</table>"])

"""A report as one self-contained HTML page, of bounded size."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from orvos_core.tools.evaluation.tables import Table, caveat, query_cells, tables
from orvos_core.tools.evaluation.timeline import LEGEND, timeline_svg
from orvos_core.tools.evaluation.worst import PREDICTION_COLOUR, TRUTH_COLOUR, Case, worst_first

MAX_ROWS = 300
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>orvos eval</title>
<meta name="viewport" content="width=device-width">
<style>
body { font: 15px system-ui, sans-serif; margin: 2em auto; padding: 0 1em; max-width: 76em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3em .8em; border-bottom: 1px solid #ccc; text-align: right }
td + td { white-space: nowrap }
th:first-child, td:first-child { text-align: left; overflow-wrap: anywhere; min-width: 8em }
p { max-width: 56em; overflow-wrap: anywhere }
small, figcaption { color: #555; font-size: 13px }
svg { display: block; width: 300px; height: 28px; overflow: visible }
path { vector-effect: non-scaling-stroke; stroke-width: 2px }
figure { display: inline-block; margin: 0 .5% 0 0; width: 24.5%; min-width: 10em }
img { display: block; max-width: 100% }
</style>"""


def render(report: dict[str, Any], cases: Iterable[Case]) -> str:
    note = caveat(report)
    parts = [
        _HEAD,
        f"<h1>{escape(report['dataset'])}</h1>",
        f"<p><strong>{note}</strong></p>" if note else "",
        *map(_section, tables(report)),
        _cases(list(cases)),
        _queries(report["queries"]),
        "</html>\n",
    ]
    return "\n".join(parts)


def _section(table: Table) -> str:
    *rows, last = table.rows
    shown = [_escaped(row) for row in (*rows[:MAX_ROWS], last)]
    more = f" The first {MAX_ROWS} rows are shown; report.json has all." * (len(rows) > MAX_ROWS)
    return f"<h2>{escape(table.title)}</h2>\n<p>{escape(table.note)}{more}</p>\n{_table(shown)}"


def _cases(cases: Sequence[Case]) -> str:
    if not cases:
        return "<h2>Worst cases</h2>\n<p>No scored frame has J under 0.5.</p>"
    parts = [
        "<h2>Worst cases</h2>\n<p>Wrong frames of the queries with the lowest J&amp;F: "
        f'<span style="color:rgb{TRUTH_COLOUR}">■</span> truth, '
        f'<span style="color:rgb{PREDICTION_COLOUR}">■</span> prediction.</p>'
    ]
    for query, jpegs in cases:
        figures = (
            f'<figure><img alt="" src="data:image/jpeg;base64,{b64encode(jpeg).decode()}">'
            f"<figcaption>frame {escape(frame)}</figcaption></figure>"
            for frame, jpeg in jpegs.items()
        )
        score = f"<small>· J&amp;F {query['all_frames']['J&F']:.3f}</small>"
        parts.append(f"<p>{_name(query)} {score}</p>\n<div>{''.join(figures)}</div>")
    return "\n".join(parts)


def _queries(queries: Sequence[dict[str, Any]]) -> str:
    rows = [
        {"query": _name(query), "presence": timeline_svg(query)} | _escaped(query_cells(query))
        for query in worst_first(queries)[:MAX_ROWS]
    ]
    more = f" These are {MAX_ROWS} of {len(queries)}; report.json has all." * (
        len(queries) > MAX_ROWS
    )
    return f"<h2>By query</h2>\n<p>The worst come first.{more} {LEGEND}</p>\n{_table(rows)}"


def _name(query: dict[str, Any]) -> str:
    where = f"{query['video']}/{query['expression_id']} · {query['category']}"
    if fault := query["fault"]:
        where += f" · {fault['kind']}: {fault['reason']}"
    return f"{escape(query['query'])}<br><small>{escape(where)}</small>"


def _escaped(cells: dict[str, str]) -> dict[str, str]:
    return {heading: escape(cell) for heading, cell in cells.items()}


def _table(rows: Sequence[dict[str, str]]) -> str:
    """The cells are HTML already."""

    def line(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in cells) + "</tr>"

    lines = [line("th", map(escape, rows[0])), *(line("td", row.values()) for row in rows)]
    return "\n".join(["<table>", *lines, "</table>"])

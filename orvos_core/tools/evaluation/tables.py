"""A report's figures as text, for the page and the terminal alike."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from orvos_core.datasets.refer import MODEL_LABELLED

Summary = dict[str, Any]
Cells = Callable[[Summary], dict[str, str]]


class Table(NamedTuple):
    title: str
    note: str
    rows: list[dict[str, str]]
    """Cells by heading. The first names the row."""


def tables(report: dict[str, Any]) -> list[Table]:
    changes = report["overall"]["changes"]
    kinds = changes["by_kind"] | {"appears or passes": changes["to_a_target"]}
    found = [
        Table(
            "Masks",
            "J, F and J&F average every frame, then every query. The target columns keep only "
            "frames that have a target. The last is the share of the others whose mask is empty.",
            _rows("category", _categories(report), _masks),
        ),
        Table(
            "Presence and identity",
            "Precision and recall are of frames with a mask. A flicker is presence going wrong, "
            "and a flip is the mask jumping to another object, while the truth did not change.",
            _rows("category", _categories(report), _over_time),
        ),
        Table(
            "Referent changes",
            "A delay is the frames from a change to a mask with J of 0.5 or more. An unanswered "
            "change counts as endless. Publishing nothing answers a vanishing at once.",
            _rows("the referent", kinds.items(), _delays),
        ),
    ]
    if _has_faults(report["overall"]):
        found.append(
            Table(
                "Refused and failed queries",
                "In the other tables, a frame on which a query was refused or failed scores 0, "
                "even with no target. The figures here are of the answered queries alone.",
                _rows("category", _categories(report), _answered),
            )
        )
    if live := report.get("live"):
        found.append(
            Table(
                "Live",
                "Each clip's first frame was held until its first answer. Times are seconds on "
                "the clock; ages are medians over the frames with a target shown.",
                [{"slowdown": f"{live['slowdown']:g}"} | _timing(live)],
            )
        )
    return found + [
        Table(
            f"Baseline: {name}",
            "The baseline's own figures. A lead is the points of J&F by which the run beats it. "
            + _fault_counts(baseline["overall"]),
            _rows("category", _categories(baseline), _against),
        )
        for name, baseline in report.get("baselines", {}).items()
    ]


def query_cells(query: Summary) -> dict[str, str]:
    delays = ("never" if c["delay"] is None else c["delay"] for c in query["events"]["changes"][:6])
    more = ", …" if query["changes"]["count"] > 6 else ""
    masks = _masks(query)
    return {
        **{key: masks[key] for key in ("J&F", "target J&F", "empty left empty")},
        "delays": ", ".join(map(str, delays)) + more or "-",
        "flips": str(query["identity_flips"]),
    }


def caveat(report: dict[str, Any]) -> str:
    """What a reader must know about the labels; empty if nothing."""
    if report.get("labels") != MODEL_LABELLED:
        return ""
    return (
        f"This set is {MODEL_LABELLED}: the scores measure agreement with that model. "
        f"Frames with no label, which are not scored: {report['overall']['unlabelled_frames']}."
    )


def fault_lines(report: dict[str, Any], kind: str) -> list[str]:
    """How many queries of the run and of each baseline were `refused` or `failed`, and why."""
    total, lines = len(report["queries"]), []
    if found := [q for q in report["queries"] if q["fault"] and q["fault"]["kind"] == kind]:
        first = found[0]
        lines.append(
            f"{len(found)} of {total} queries {kind}, first {first['video']}/"
            f"{first['expression_id']}: {first['fault']['reason']}"
        )
    return lines + [
        f"{count} of {total} queries {kind} in the baseline {name}"
        for name, baseline in report.get("baselines", {}).items()
        if (count := baseline["overall"][f"{kind}_queries"])
    ]


def _has_faults(summary: Summary) -> bool:
    return bool(summary["refused_queries"] or summary["failed_queries"])


def _fault_counts(summary: Summary) -> str:
    counts = f"Queries refused: {summary['refused_queries']}; failed: {summary['failed_queries']}."
    return counts if _has_faults(summary) else ""


def _answered(summary: Summary) -> dict[str, str]:
    masks = _masks(summary["answered"])
    return {
        "refused": str(summary["refused_queries"]),
        "failed": str(summary["failed_queries"]),
        "answered": str(summary["answered"]["queries"]),
        **{key: masks[key] for key in ("J&F", "target J&F", "empty left empty")},
    }


def _categories(groups: dict[str, Any]) -> list[tuple[str, Summary]]:
    return [*groups["categories"].items(), ("overall", groups["overall"])]


def _rows(heading: str, named: Iterable[tuple[str, Summary]], cells: Cells) -> list[dict[str, str]]:
    return [{heading: name} | cells(summary) for name, summary in named]


def _masks(summary: Summary) -> dict[str, str]:
    return {
        prefix + key: _number(summary[part][key])
        for prefix, part in (("", "all_frames"), ("target ", "target_frames"))
        for key in ("J", "F", "J&F")
    } | {"empty left empty": _number(summary["empty_frames"]["left_empty"])}


def _over_time(summary: Summary) -> dict[str, str]:
    presence = summary["presence"]
    return {
        "precision": _number(presence["precision"]),
        "recall": _number(presence["recall"]),
        "flickers": str(presence["flickers"]),
        "flips": str(summary["identity_flips"]),
    } | _delays(summary["changes"])


def _delays(changes: Summary) -> dict[str, str]:
    middle = changes["median_delay_frames"]
    return {
        "changes": str(changes["count"]),
        "unanswered": str(changes["unanswered"]),
        "median delay": "never" if changes["count"] and middle is None else _number(middle, "g"),
    }


def _against(summary: Summary) -> dict[str, str]:
    cells, lead = _masks(summary) | _over_time(summary), summary["lead_points"]
    return {
        "J&F": cells["J&F"],
        "lead": _number(lead["all_frames"], "+.1f"),
        "target J&F": cells["target J&F"],
        "target lead": _number(lead["target_frames"], "+.1f"),
        **{key: cells[key] for key in ("empty left empty", "flips", "median delay")},
    }


def _timing(live: Summary) -> dict[str, str]:
    headings = {
        "median wait": "median_wait_s",
        "longest wait": "max_wait_s",
        "reasoned age": "median_reasoned_age_s",
        "tracked age": "median_tracked_age_s",
    }
    return {heading: _number(live[key], ".2f") for heading, key in headings.items()}


def _number(value: float | None, style: str = ".3f") -> str:
    return "-" if value is None else format(value, style)

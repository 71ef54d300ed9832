"""Scores attempts at trials, and saves them as `trials.json` and pictures."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import cv2
import PIL.Image
from rich.markup import escape
from rich.table import Column, Table

from orvos_core.files import write_whole
from orvos_core.tools.evaluation.trials import OUTCOMES, pixel_of
from orvos_core.tools.evaluation.trials_run import Attempt
from orvos_core.types.errors import OrvosError
from orvos_core.types.geometry import Image
from orvos_core.video.overlay import draw

VERSION = 1
REPORT, OVERLAYS = "trials.json", "overlays"
_WANTED, _UNWANTED = (255, 230, 0), (255, 40, 40)


def check_free(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise OrvosError(f"{out} is not a folder")
    if any((out / name).exists() for name in (REPORT, OVERLAYS)):
        raise OrvosError(f"{out} already holds results; remove them or choose another --out")


def write_report(
    attempts: Iterable[Attempt], out: Path, settings: dict[str, object]
) -> dict[str, Any]:
    """Takes the attempts one at a time, and keeps none of their images."""
    entries = sorted((_record(attempt, out) for attempt in attempts), key=lambda e: e["line"])
    kinds = sorted({entry["trial"]["kind"] for entry in entries})
    report = {
        "version": VERSION,
        "settings": settings,
        "overall": _shares(entries),
        "kinds": {k: _shares([e for e in entries if e["trial"]["kind"] == k]) for k in kinds},
        "trials": entries,
    }
    write_whole(out / REPORT, (json.dumps(report, indent=1) + "\n").encode())
    return report


def table(report: dict[str, Any], title: str = "Trials") -> Table:
    counts = ["trials", *(["errors"] if report["overall"]["errors"] else [])]
    columns = (Column(name, justify="right") for name in (*counts, *OUTCOMES))
    shown = Table("kind", *columns, title=title, box=None, pad_edge=False)
    for kind, row in (*report["kinds"].items(), ("overall", report["overall"])):
        shares = (f"{row[outcome]:.3f}" for outcome in OUTCOMES)
        shown.add_row(escape(kind), *(str(row[name]) for name in counts), *shares)
    return shown


def _record(attempt: Attempt, out: Path) -> dict[str, Any]:
    """The trial's entry in the report. Saves its overlay, unless it is right."""
    result, outcome = attempt.result, attempt.trial.outcome(attempt.result)
    overlay = None if outcome == "right" else f"{OVERLAYS}/{attempt.line:04d}-{outcome}.jpg"
    if overlay:
        (out / OVERLAYS).mkdir(parents=True, exist_ok=True)
        PIL.Image.fromarray(_overlay(attempt)).save(out / overlay, quality=90)
    return {
        "line": attempt.line,
        "trial": attempt.trial.model_dump(mode="json", exclude_unset=True),
        "outcome": outcome,
        "state": result.state.value,
        "score": result.score,
        "reason": result.reason,
        "reading": result.reading,
        "error": attempt.error,
        "seconds": round(attempt.seconds, 3),
        "overlay": overlay,
    }


def _shares(entries: Sequence[dict[str, Any]]) -> dict[str, float]:
    outcomes = [entry["outcome"] for entry in entries]
    counts = {"trials": len(entries), "errors": sum(bool(entry["error"]) for entry in entries)}
    return {**counts, **{name: outcomes.count(name) / len(entries) for name in OUTCOMES}}


def _overlay(attempt: Attempt) -> Image:
    """The answer, under what the trial asked for."""
    trial, canvas = attempt.trial, draw(attempt.rgb, [attempt.result])
    width = max(canvas.shape[1] // 400, 2)
    if trial.box:
        x0, y0, x1, y1 = (round(min(max(edge, 0), max(canvas.shape))) for edge in trial.box)
        cv2.rectangle(canvas, (x0, y0), (x1, y1), _WANTED, width)
    for point in trial.on:
        cv2.circle(canvas, pixel_of(point, canvas.shape), 4 * width, _WANTED, width)
    for point in trial.off:
        at = pixel_of(point, canvas.shape)
        cv2.drawMarker(canvas, at, _UNWANTED, cv2.MARKER_TILTED_CROSS, 6 * width, width)
    return canvas

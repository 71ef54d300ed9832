"""Saves a report as JSON and as a page."""

import json
from pathlib import Path
from typing import Any

from orvos_core.datasets import Dataset
from orvos_core.files import write_whole
from orvos_core.tools.evaluation.page import render
from orvos_core.tools.evaluation.worst import worst_cases


def write_report(report: dict[str, Any], dataset: Dataset, predictions: Path, out: Path) -> None:
    page = render(report, worst_cases(report["queries"], dataset, predictions))
    write_whole(out / "report.json", (json.dumps(report, indent=1) + "\n").encode())
    write_whole(out / "report.html", page.encode(errors="replace"))

"""scripts/with-simulator python -m benchmarks.identity record|score CLIPS_FOLDER"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.identity.clips import clips_in

ROOT = Path(__file__).parents[2]
app = typer.Typer(add_completion=False)


@app.command()
def record(folder: Path, split: str = "design", episodes: int = 4) -> None:
    """Write three clips of each episode. The split is design or aside."""
    from benchmarks.identity import recording

    for number in range(episodes):
        recording.record(split, number, folder)


@app.command()
def score(folder: Path, baseline: Path | None = None, depth: bool = True) -> None:
    """Score this checkout, ByteTrack and another checkout. The networks' outputs are kept."""
    from benchmarks.identity.peer import THRESHOLDS, byte_track
    from benchmarks.identity.scoring import clip_scores, summary

    if not (clips := clips_in(folder := folder.resolve())):
        raise typer.BadParameter(f"{folder} has no clips; record some")

    def scored(watched, lists=lambda one: one["listed"]):
        return [clip_scores(clip, lists(watched[clip.folder.name])) for clip in clips]

    options = ["--depth" if depth else "--no-depth"]
    ours = followed(ROOT, folder, *options, "--boxes")
    peers = [scored(ours, lambda one, t=t: byte_track(one["detected"], t)) for t in THRESHOLDS]
    trackers = {"ours": scored(ours), "ByteTrack": max(peers, key=lambda s: summary(s)["HOTA"])}
    if baseline:
        trackers["baseline"] = scored(followed(baseline, folder, *options))
    for kind in ["all", *sorted({kind for clip in clips for kind in clip.kinds.values()})]:
        chosen = [n for n, clip in enumerate(clips) if kind in ("all", *clip.kinds.values())]
        for name, scores in trackers.items():
            row = {"clips": kind, "count": len(chosen), "tracker": name}
            print(json.dumps(row | summary([scores[n] for n in chosen])))


def followed(checkout, folder, *options):
    """The library is the checkout's, and the benchmark is this one."""
    with TemporaryDirectory() as temporary:
        out, script = Path(temporary) / "out.json", Path(__file__).with_name("following.py")
        paths = [checkout.resolve(), *filter(None, [os.environ.get("PYTHONPATH")])]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
        command = [sys.executable, script, folder, out, folder / "cache", *options]
        subprocess.run(command, check=True, env=environment)
        return json.loads(out.read_text())


if __name__ == "__main__":
    app()

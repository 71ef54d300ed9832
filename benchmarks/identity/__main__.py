"""scripts/with-simulator python -m benchmarks.identity record|collages|score CLIPS_FOLDER"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import NamedTemporaryFile

import typer

from orvos_core.datasets.tracked import clips_in

ROOT = Path(__file__).parents[2]
app = typer.Typer(add_completion=False)


@app.command()
def record(folder: Path, split: str = "design", episodes: int = 4) -> None:
    """Write three clips of each episode. The split is design or aside."""
    from benchmarks.identity import recording

    for number in range(episodes):
        recording.record(split, number, folder)


@app.command()
def collages(folder: Path, data: Path, split: str = "design", count: int = 32) -> None:
    """Write clips of things that are cut from COCO's photos: train2017's, or val2017's if aside."""
    from benchmarks.identity.collages import Photos, record

    photos = Photos(data, {"design": "train2017", "aside": "val2017"}[split])
    for number in range(count):
        record(photos, split, number, folder)
    for number in range(count, count + count // 4):
        record(photos, split, number, folder, is_row=True)


@app.command()
def score(folder: Path, baseline: Path | None = None, depth: bool = True, only: str = "") -> None:
    """Score this checkout, ByteTrack and another checkout. The networks' outputs are kept."""
    from benchmarks.identity.peer import THRESHOLDS, byte_track
    from benchmarks.identity.scoring import clip_scores, summary

    if not (clips := [one for one in clips_in(folder.resolve()) if only in one.folder.name]):
        raise typer.BadParameter(f"{folder} has no clips; record some")

    def scored(watched, lists=lambda one: one["listed"]):
        return [clip_scores(clip, lists(watched[clip.folder.name])) for clip in clips]

    options = ["--depth" if depth else "--no-depth"]
    ours = followed(ROOT, clips, *options, "--boxes")
    peers = [scored(ours, lambda one, t=t: byte_track(one["detected"], t)) for t in THRESHOLDS]
    trackers = {"ours": scored(ours), "ByteTrack": max(peers, key=lambda s: summary(s)["HOTA"])}
    if baseline:
        trackers["baseline"] = scored(followed(baseline, clips, *options))
    for kind in ["all", *sorted({kind for clip in clips for kind in clip.kinds.values()})]:
        chosen = [n for n, clip in enumerate(clips) if kind in ("all", *clip.kinds.values())]
        for name, scores in trackers.items():
            row = {"clips": kind, "count": len(chosen), "tracker": name}
            print(json.dumps(row | summary([scores[n] for n in chosen])))


def followed(checkout, clips, *options):
    """The library is the checkout's, and the benchmark is this one. Each core takes some clips."""
    script, cache = Path(__file__).with_name("following.py"), clips[0].folder.parent / "cache"
    paths = [checkout.resolve(), *filter(None, [os.environ.get("PYTHONPATH")])]
    own = {"PYTHONPATH": os.pathsep.join(map(str, paths)), "OMP_NUM_THREADS": "1"}
    cores = min(os.cpu_count(), len(clips))

    def share(number):
        with NamedTemporaryFile() as out:
            folders = [clip.folder for clip in clips[number::cores]]
            command = [sys.executable, script, out.name, cache, *folders, *options]
            subprocess.run(command, check=True, env=os.environ | own)
            return json.loads(Path(out.name).read_text())

    with ThreadPoolExecutor(cores) as pool:
        return {name: one for some in pool.map(share, range(cores)) for name, one in some.items()}


if __name__ == "__main__":
    app()

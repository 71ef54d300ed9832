"""What a taught checkpoint does on footage, wordings and places that it was not taught."""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path
from statistics import fmean, median

import typer

from orvos_core import Segmenter, State
from orvos_core.datasets import open_dataset
from orvos_core.tools.evaluation.metrics import FrameScore
from orvos_core.tools.labelling.clips import cut
from orvos_core.tracking.mask_track import MaskTrack
from orvos_core.types.geometry import Box
from orvos_core.video.sources import open_footage

app = typer.Typer(help=__doc__)
FPS = 4
REWORDINGS = {
    r"the (.+) that is moving": r"any \1 in motion",
    r"the (.+) that has moved": r"the \1 which has been moved",
    r"the (.+) being held": r"the \1 which is held",
    r"the (.+) next to the (.+)": r"the \1 near the \2",
    r"the (.+) (left|right) of the (.+)": r"the \1 that is on the \2 side of the \3",
    r"the (left|right)most (.+)": r"the \2 furthest to the \1",
    r"the (.+)": r"show me the \1, please",
}
"""`label --auto` writes none of these."""
STEPS = """
import pathlib, sys, time
from orvos_core import Segmenter
from orvos_core.video.images import read_rgb
stream = Segmenter.load(sys.argv[1], "cpu").stream(sys.argv[2])
for number, rgb in enumerate(map(read_rgb, map(pathlib.Path, sys.argv[3:]))):
    began = time.perf_counter()
    assert stream.step(rgb, number / 4).state in ("PRESENT", "ABSENT")
    print(time.perf_counter() - began)
"""


@app.command()
def episode(model: str, video: str, targets: list[str]) -> None:
    """J and J&F on 100 frames, against SAM 2's track from each QUERY=X0,Y0,X1,Y1 in the first."""
    segmenter, sam = Segmenter.load(model), Segmenter.load("cpu").models.sam
    clip = next(cut(open_footage(video, FPS), 100))
    frames = clip.seekable(FPS)
    for query, box in (target.split("=") for target in targets):
        stream, scores = segmenter.stream(query), []
        track = MaskTrack.start(sam, frames(0), Box(*map(int, box.split(","))), None)
        for index, rgb in enumerate(clip.images()):
            track = track.followed(sam, frames(index), exact=True) if index else track
            mask = stream.step(rgb, index / FPS).mask
            if track.mask is not None:
                scores.append(FrameScore.of(track.mask, mask))
        print(f"{query}: {fmean(s.j for s in scores):.3f}, {fmean(s.j_and_f for s in scores):.3f}")


@app.command()
def wordings(checkpoint: str, dataset: Path, videos: list[str]) -> None:
    """J&F on frames with a target, for each taught query of held-out clips and a new wording."""
    segmenter, data, found = Segmenter.load(checkpoint), open_dataset(dataset), defaultdict(list)
    taught = json.loads(Path(checkpoint, "orvos.json").read_bytes())["queries"]
    for name in videos:
        video = data.videos[name]
        streams = {
            (key, kind): segmenter.stream(query)
            for key, one in video.expressions.items()
            if one.exp in taught
            for kind, query in (("taught", one.exp), ("new", reworded(one.exp)))
        }
        camera = segmenter.stream().new_camera()
        for index, frame_name in enumerate(video.frames):
            frame = camera.observe(data.image(name, frame_name), index / video.fps)
            for (key, kind), stream in streams.items():
                result, truth = stream.process(frame), data.truth(name, key, frame_name)
                if truth is not None and truth.any():
                    found[f"{kind}: J&F"].append(FrameScore.of(truth, result.mask).j_and_f)
                    found[f"{kind}: refused"].append(result.state is State.UNSUPPORTED)
                elif truth is not None:
                    found[f"{kind}: left empty"].append(not result.mask.any())
    print({name: (round(fmean(values), 3), len(values)) for name, values in found.items()})


def reworded(query: str) -> str:
    matches = ((re.fullmatch(old, query), new) for old, new in REWORDINGS.items())
    return next(match.expand(new) for match, new in matches if match)


@app.command()
def views(model: str, query: str, sources: list[str], frames: int = 8) -> None:
    """The states of a frame a second, from the start of each input."""
    segmenter, total = Segmenter.load(model), Counter()
    for source in sources:
        stream, footage = segmenter.stream(query), islice(open_footage(source, 1).frames, frames)
        states = Counter(str(stream.step(rgb, t).state) for t, (rgb, _) in enumerate(footage))
        total += states
        print(Path(source).name, dict(states))
    print(dict(total))


@app.command()
def speed(dataset: Path, baseline: Path, steps: int = 50) -> None:
    """Seconds for the `cpu` recipe, here and in a checkout of 4dff26a: training, then a stream."""
    data = open_dataset(dataset := dataset.resolve())
    name, video = next(iter(data.videos.items()))
    images = [str(data.image_file(name, frame)) for frame in video.frames[:16]]
    for root, recipe in ((baseline, "config/train/cpu.yaml"), (Path.cwd(), "cpu")):
        with tempfile.TemporaryDirectory() as work:
            out, stamps = f"{work}/out", {}
            train = ["train", recipe, "--data", str(dataset), "--out", out, "--steps", str(steps)]
            command = [sys.executable, "-m", "orvos_core.cli", *train]
            with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as run:
                for line in run.stdout:
                    stamps[line.partition(":")[0]] = time.perf_counter()
            command = [sys.executable, "-c", STEPS, out, video.expressions["0"].exp, *images]
            seconds = subprocess.check_output(command, cwd=root).split()[6:]
        # By then most frames are encoded, and the first save is over.
        training_s = (stamps[f"step {steps - 10}"] - stamps["step 30"]) / (steps - 40)
        figures = {"training": training_s, "stream": median(map(float, seconds))}
        print(root.name, {key: round(value, 3) for key, value in figures.items()}, flush=True)


if __name__ == "__main__":
    app()

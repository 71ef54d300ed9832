"""The images and depth that trials name, read once for all the trials that share them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from natsort import natsorted, ns

from orvos_core.api.camera import Camera
from orvos_core.tools.evaluation.trials import Trial, read_trials
from orvos_core.types.errors import OrvosError
from orvos_core.types.geometry import Image
from orvos_core.video.depth import Depth, Intrinsics
from orvos_core.video.images import IMAGE_SUFFIXES, read_depth, read_rgb


@dataclass(frozen=True)
class TrialGroup:
    """Trials on the same frames, by their line numbers."""

    trials: dict[int, Trial]
    root: Path

    def frames(self) -> Iterator[tuple[Image, float, Depth | None]]:
        """Each frame's image, stamp and depth."""
        trial = next(iter(self.trials.values()))
        images = _image_files(self.root / trial.input)
        depths = _image_files(self.root / trial.depth) if trial.depth else []
        if depths and len(depths) != len(images):
            raise OrvosError(f"input has {len(images)} frames, and depth has {len(depths)}")
        for index, path in enumerate(images):
            depth = None
            if depths and trial.intrinsics:
                depth = read_depth(depths[index], Intrinsics(*trial.intrinsics))
            yield read_rgb(path), index * trial.period_s, depth


def open_trials(path: Path, root: Path | None, kinds: Sequence[str] = ()) -> list[TrialGroup]:
    """Reads every frame, so that a fault is named before a model loads."""
    shared: dict[object, dict[int, Trial]] = defaultdict(dict)
    for number, trial in read_trials(path, kinds).items():
        intrinsics = trial.intrinsics if trial.depth else None
        shared[trial.input, trial.period_s, trial.depth, intrinsics][number] = trial
    groups = [TrialGroup(trials, root or path.parent) for trials in shared.values()]
    for group in groups:
        try:
            for frame in group.frames():
                Camera().observe(*frame)
        except (OrvosError, OSError) as error:
            raise OrvosError(f"{path}, line {min(group.trials)}: {error}") from error
    return groups


def _image_files(path: Path) -> list[Path]:
    if not path.exists():
        raise OrvosError(f"no such file or folder: {path}; paths start at --root")
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.glob("[!.]*") if file.suffix.lower() in IMAGE_SUFFIXES)
    if not files:
        raise OrvosError(f"{path} holds no images")
    # The format orders frames by name, which would play 10.png before 2.png.
    if files != natsorted(files, key=lambda file: file.stem, alg=ns.FLOAT | ns.NOEXP):
        raise OrvosError(f"the frames of {path} sort out of order; pad their numbers with zeros")
    return files

"""What the frozen encoders make of each frame, kept on disk so that they see it only once."""

import hashlib
import shutil
import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from orvos_core.files import write_whole
from orvos_core.paper.checkpoint import Bases, read_tensors, serialise
from orvos_core.paper.network import Encoded, Network
from orvos_core.tools.training.corpus import Corpus, Reel
from orvos_core.types.errors import OrvosError

_IN_MEMORY_BYTES = 1 << 30
_REMEMBERED_NAMES = 1 << 18


class FeatureStore:
    """A file is named by its pixels and its encoders, so runs can share a folder."""

    def __init__(self, network: Network, corpus: Corpus, folder: Path | None, draws: int) -> None:
        """`draws` is how many frames the run will ask for, repeats included."""
        self._network = network
        self._folder, self._lock = folder, threading.Lock()
        config = network.config
        encoders = Bases.of(network), config.frame_side_px, config.sam_side_px, str(network.runtime)
        self._encoders = repr(encoders).encode()
        self._name = lru_cache(_REMEMBERED_NAMES)(self._store)
        self._load: Callable[[str], Encoded] = self._read
        if folder:
            reel = corpus.trained_on[0]
            frame_bytes = sum(part.nbytes for part in self.get(reel, reel.video.frames[0]))
            frames = sum(len(reel.video.frames) for reel in corpus.trained_on)
            _check_room(folder, frame_bytes * min(frames, draws))
            self._load = lru_cache(_IN_MEMORY_BYTES // frame_bytes)(self._read)

    def get(self, reel: Reel, frame: str) -> Encoded:
        """Any thread may ask."""
        with self._lock:
            if self._folder is None:
                return self._network.encode(reel.dataset.image(reel.name, frame))
            return self._load(self._name(self._folder, reel, frame))

    def _store(self, folder: Path, reel: Reel, frame: str) -> str:
        rgb = reel.dataset.image(reel.name, frame)
        name = hashlib.sha256(self._encoders + repr(rgb.shape).encode() + rgb.tobytes()).hexdigest()
        if not (path := folder / f"{name}.safetensors").is_file():
            write_whole(path, serialise(self._network.encode(rgb)._asdict()))
        return str(path)

    def _read(self, path: str) -> Encoded:
        device, tensors = self._network.runtime.device, read_tensors(Path(path))
        return Encoded(**{name: part.to(device, copy=True) for name, part in tensors.items()})


def _check_room(folder: Path, needed: int) -> None:
    room = shutil.disk_usage(folder).free + sum(f.stat().st_size for f in folder.glob("[!.]*"))
    if needed > room:
        raise OrvosError(
            f"the feature cache needs {needed / 1e9:.0f} GB and {folder} has room for "
            f"{room / 1e9:.0f} GB; set cache_dir to a larger disk, or cache_features to false"
        )

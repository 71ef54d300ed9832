"""Curves and pictures for TensorBoard."""

from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from orvos_core.types.geometry import Image


class Board:
    """With no folder it writes nothing, as in all processes but the first."""

    def __init__(self, folder: Path | None, steps_done: int) -> None:
        # Steps that a killed run logged after its last save are about to be run again.
        self._writer = SummaryWriter(folder, purge_step=steps_done + 1) if folder else None

    def scalars(self, group: str, values: dict[str, float], step: int) -> None:
        if self._writer:
            for name, value in values.items():
                self._writer.add_scalar(f"{group}/{name}", value, step)

    def pictures(self, group: str, images: dict[str, Image], step: int) -> None:
        if self._writer:
            for name, image in images.items():
                self._writer.add_image(f"{group}/{name}", image, step, dataformats="HWC")

    def close(self) -> None:
        if self._writer:
            self._writer.close()

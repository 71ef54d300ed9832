"""The training loop. Under `accelerate launch`, every process runs one of these."""

import shutil
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, nullcontext
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import torch
from accelerate import Accelerator
from torch.nn.attention import SDPBackend, sdpa_kernel

from orvos_core.paper.checkpoint import Bases, Card, save_checkpoint
from orvos_core.paper.limits import Limits, Site
from orvos_core.paper.network import Network
from orvos_core.reasoners.taught import kinds_in
from orvos_core.runtime.device import Runtime
from orvos_core.tools.training.board import Board
from orvos_core.tools.training.calibration import Outcome, calibration_of, site_of, widened
from orvos_core.tools.training.corpus import Corpus
from orvos_core.tools.training.features import FeatureStore
from orvos_core.tools.training.loss import TERMS, Batch, Unrolled
from orvos_core.tools.training.recipe import Recipe
from orvos_core.tools.training.sampling import Sampler
from orvos_core.tools.training.state import FOLDER, RunState
from orvos_core.tools.training.validation import validate
from orvos_core.types.errors import OrvosError

_MAX_GRADIENT_NORM = 1.0
_BETAS = (0.9, 0.95)


class Report(NamedTuple):
    step: int
    loss: float
    validation: dict[str, float]
    """Empty on most steps."""


class Trainer:
    def __init__(self, corpus: Corpus, out: Path, state: RunState) -> None:
        recipe = state.recipe
        self._recipe, self._corpus, self._out, self._state = recipe, corpus, out, state
        self._site: Site | None = None
        self._outcomes: list[Outcome] = []
        taught = corpus.taught(recipe.max_taught_queries)
        self._accelerator, runtime = _accelerate(recipe)
        self.is_main: bool = self._accelerator.is_main_process
        torch.manual_seed(recipe.seed)
        self.network = Network(recipe.network, runtime)
        self.network.recompute = recipe.gradient_checkpointing
        self._sampler = Sampler(corpus.training, recipe.sampling, recipe.seed)
        self.card = Card(
            network=recipe.network,
            bases=Bases.of(self.network),
            queries=taught,
            nouns=kinds_in(corpus.queries) if taught is None else None,
            step_range_s=self._sampler.step_range_s(),
            model_labelled=any(reels[0].dataset.model_labelled for reels in corpus.training),
        )
        self._adam = torch.optim.AdamW(
            self.network.trained().values(), betas=_BETAS, weight_decay=0, fused=True
        )
        if state.resumed:
            state.restore(self.network, self._adam, self.card.bases)
        unrolled = Unrolled(self.network, recipe.context_loss)
        self._model, self._optimizer = self._accelerator.prepare(unrolled, self._adam)

    def run(self) -> Iterator[Report]:
        """Train to the recipe's last step. A run that is cut short keeps its last save."""
        recipe, state, work = self._recipe, self._state, self._out / FOLDER
        self._accelerator.wait_for_everyone()  # Each has seen `out` as it was.
        if self.is_main and not state.resumed:
            state.save(self.network, self._adam, self.card.bases)
        cache = (recipe.cache_dir or work / "features") if recipe.cache_features else None
        clips = recipe.batch_clips * recipe.accumulation * self._accelerator.num_processes
        draws = recipe.steps * clips * recipe.sampling.clip_frames
        features = FeatureStore(self.network, self._corpus, cache, draws)
        board = Board(work / "tensorboard" if self.is_main else None, state.step)
        with closing(board), closing(self._batches(features)) as batches:
            while state.step < recipe.steps:
                terms = self._step(state.step + 1, islice(batches, recipe.accumulation))
                state.step += 1
                board.scalars("loss", terms | {"total": sum(terms.values())}, state.step)
                is_last = state.step == recipe.steps
                is_due = self.is_main and (is_last or state.step % recipe.validate_every == 0)
                scores = self._validate(features, board) if is_due else {}
                if self.is_main and (is_last or state.step % recipe.save_every == 0):
                    self._save(features, draws)
                yield Report(state.step, sum(terms.values()), scores)
        # If the data-parallel wrapper outlives the process group, it closes the group while
        # holding the GIL, which can deadlock with the group's own threads.
        del self._model
        self._accelerator.free_memory()
        self._accelerator.end_training()
        if self.is_main:
            shutil.rmtree(work / "features", ignore_errors=True)

    def _batches(self, features: FeatureStore) -> Generator[Batch, None, None]:
        """This process's, for the steps to come. A GPU's is read while the one before is learnt."""
        recipe, sampler, processes = self._recipe, self._sampler, self._accelerator.num_processes
        per_step = recipe.accumulation * processes

        def read(number: int) -> Batch:
            run_in = sampler.run_in_frames(number // per_step + 1, recipe.run_in_frames)
            clips = range(number * recipe.batch_clips, (number + 1) * recipe.batch_clips)
            return Batch.of([sampler.clip(clip, run_in) for clip in clips], features)

        first = self._state.step * per_step + self._accelerator.process_index
        numbers = range(first, recipe.steps * per_step, processes)
        if self.network.runtime.device.type == "cpu":
            # A second thread gets its own OpenMP team, which nearly doubles the time of a step.
            yield from map(read, numbers)
            return
        with ThreadPoolExecutor(1, "orvos-prefetch") as pool:
            jobs = (pool.submit(read, number) for number in numbers)
            for job, _ in pairwise(chain(jobs, [None])):
                assert job
                yield job.result()

    def _step(self, step: int, own: Iterable[Batch]) -> dict[str, float]:
        recipe, accelerator = self._recipe, self._accelerator
        self._adam.param_groups[0]["lr"] = recipe.learning_rate_at(step)
        batches = recipe.accumulation * accelerator.num_processes
        total = torch.zeros(len(TERMS), device=self.network.runtime.device)
        for batch in own:
            with accelerator.accumulate(self._model), _quick_attention(self.network.runtime):
                terms = self._model(*batch)
                accelerator.backward(terms.sum())
                if accelerator.sync_gradients:
                    accelerator.clip_grad_norm_(self.network.trained().values(), _MAX_GRADIENT_NORM)
                self._optimizer.step()
                self._optimizer.zero_grad()
            total += terms.detach()
        mean = accelerator.reduce(total, "sum") / batches
        weights = list(self.network.trained().values())
        if not torch.nn.utils.get_total_norm([mean, *weights]).isfinite():
            raise OrvosError(
                f"training diverged at step {step}; lower learning_rate and add --resume"
            )
        return dict(zip(TERMS, mean.tolist(), strict=True))

    def _save(self, features: FeatureStore, draws: int) -> None:
        """The limits are those of the last validation."""
        self._site = self._site or site_of(self.network, features, self._corpus.trained_on, draws)
        limits = Limits(widened(self._site, self._outcomes), calibration_of(self._outcomes))
        save_checkpoint(self._out, self.card, self.network, limits)
        self._state.save(self.network, self._adam, self.card.bases)

    def _validate(self, features: FeatureStore, board: Board) -> dict[str, float]:
        """With nothing held out, the pictures are of training videos and there are no scores."""
        reels = self._corpus.validation
        stride = self._recipe.sampling.strides[0]
        overall, strips, outcomes = validate(
            self.network, features, reels or self._corpus.trained_on[:1], stride
        )
        self._outcomes = outcomes if reels else []
        board.pictures("validation" if reels else "training", strips, self._state.step)
        found = {
            "target J&F": overall["target_frames"]["J&F"],
            "empty left empty": overall["empty_frames"]["left_empty"],
        }
        scores = {name: value for name, value in found.items() if reels and value is not None}
        board.scalars("validation", scores, self._state.step)
        return scores


def _quick_attention(runtime: Runtime) -> AbstractContextManager[object]:
    """The backward pass of torch's fused attention for a CPU takes a quarter of a step."""
    return sdpa_kernel(SDPBackend.MATH) if runtime.device.type == "cpu" else nullcontext()


def _accelerate(recipe: Recipe) -> tuple[Accelerator, Runtime]:
    on_cpu = recipe.device == "cpu" or (recipe.device == "auto" and not torch.cuda.is_available())
    if not on_cpu:
        Runtime.choose(recipe.device.replace("auto", "cuda"), recipe.precision)
    # The step has its own mixed precision, the same as in a stream.
    accelerator = Accelerator(
        cpu=on_cpu,
        mixed_precision="no",
        gradient_accumulation_steps=recipe.accumulation,
        device_placement=False,
    )
    plugin = accelerator.state.deepspeed_plugin
    if plugin and plugin.zero_stage:
        raise OrvosError("DeepSpeed must run at ZeRO stage 0: a sharded run could not be resumed")
    is_pinned = ":" in recipe.device and accelerator.num_processes == 1
    device = "cpu" if on_cpu else recipe.device if is_pinned else str(accelerator.device)
    return accelerator, Runtime.choose(device, recipe.precision, compiled=recipe.compile and on_cpu)

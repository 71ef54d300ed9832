import pytest
import torch

from harness.teaching import QUERIES, squares
from orvos_core.paper.backbones.base import Prefix, is_frame
from orvos_core.paper.fusion import fuse
from orvos_core.paper.network import Encoded, Network
from orvos_core.paper.sequence import INSTRUCTION, SEG
from orvos_core.tools.training.loss import Moment, Unrolled


def moments(network, count, labelled=1.0):
    frames = [network.encode(squares(2, t)[0]) for t in range(count)]
    masks = torch.zeros(2, 16, 16)
    masks[0, 4:9] = 1
    labels = masks, torch.tensor([1.0, 0.0]), torch.full((2,), labelled)
    return [Moment(Encoded.batch([frame] * 2), *labels) for frame in frames]


def gradients(network, **options):
    network.zero_grad()
    Unrolled(network)(list(QUERIES), moments(network, 5, **options)).sum().backward()
    return {name: w.grad for name, w in network.named_parameters() if w.grad is not None}


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_gradients_reach_what_the_paper_trains_and_nothing_else(build, backbone, precision):
    network = build(backbone, precision)
    grads = gradients(network)
    assert grads.keys() == network.trained().keys()
    assert {grad.dtype for grad in grads.values()} == {torch.float32}
    parts = (
        *("lora_A", "lora_B", "layout.slot_words", "layout.slot_head", "projection."),
        *("context.change", "context.ages"),
        *("memory.narrow", "memory.queries", "memory.layers", "memory.widen"),
        *("decoder.sam.transformer", "decoder.sam.upscale", "decoder.sam.pred_obj_score_head"),
    )
    for part in parts:
        assert any(grad.any() for name, grad in grads.items() if part in name), part
    assert all("lora_" in name for name in grads if name.startswith("backbone."))
    assert all(weight.grad is None for weight in network.sam.model.network.parameters())


def test_gradient_checkpointing_changes_no_gradient(build, backbone):
    network = build(backbone)
    kept = gradients(network)
    network.recompute = True
    torch.testing.assert_close(gradients(network), kept)


def test_unlabelled_frames_cost_nothing_but_stay_in_the_history(build):
    network = build()
    assert not any(grad.any() for grad in gradients(network, labelled=0.0).values())
    unrolled, (first, last) = Unrolled(network), moments(network, 2)
    skipped = first._replace(labelled=torch.zeros(2))
    loss = unrolled(list(QUERIES), [skipped, last])
    assert torch.equal(
        loss, unrolled(list(QUERIES), [skipped._replace(masks=1 - last.masks), last])
    )
    assert not torch.allclose(loss, unrolled(list(QUERIES), [last]))


@torch.no_grad()
def test_a_step_is_one_pass_over_the_papers_sequence(build):
    network = build(context_change=False)
    passes, reads, prompts = [], [], []
    network.backbone.register_forward_hook(lambda _, args, out: passes.append((args[1:], out)))
    network.memory.register_forward_hook(lambda _, args, out: reads.append((args[0], out)))
    network.projection.register_forward_hook(lambda _, args, out: prompts.append(args[0]))
    history = network.begin(["the red one"])
    frames = [network.encode(squares(2, t)[0]) for t in range(6)]
    for frame in frames:
        network.step(frame, history)

    assert len(passes) == 6
    assert [sum(map(is_frame, pieces)) for pieces, _ in passes] == [1, 2, 3, 3, 3, 3]
    (*visual, memory, _, slots), hidden = passes[-1]
    *context, current = filter(is_frame, visual)
    for seen, frame in zip(context, frames[3:5], strict=True):
        assert torch.allclose(seen, frame.tokens.mean((3, 4), keepdim=True), atol=1e-6)
    assert torch.equal(current, frames[5].tokens)
    assert torch.equal(memory, reads[-1][1])
    assert torch.equal(slots[0], network.layout.slot_words[[0, 0, 1]])
    assert torch.equal(prompts[-1], fuse(hidden[:, -1], hidden[:, -3:-1]))
    # Of five entries, a dense-to-sparse read of three takes the first, fourth and fifth.
    assert torch.equal(reads[-1][0], torch.stack([prompts[i] for i in (0, 3, 4)], dim=1))


@pytest.mark.parametrize(
    ("row", "frames_felt"),
    [
        ({"context_frames": 0, "fusion": False, "reservoir": "none"}, 0),
        ({"fusion": False, "reservoir": "none"}, 2),
        ({"reservoir": "none"}, 2),
        ({"reservoir": "uniform"}, 4),
        ({}, 4),
    ],
)
@torch.no_grad()
def test_each_row_of_the_ablation_reaches_as_far_back_as_it_should(build, row, frames_felt):
    network = build(**row)

    def last_mask(odd_frame):
        history = network.begin(["the red one"])
        for t in range(5):
            frame = network.encode(squares(3 if t == odd_frame else 2, t)[0])
            prediction = network.step(frame, history)
        return prediction.mask_logits

    felt = [not torch.equal(last_mask(None), last_mask(4 - back)) for back in range(1, 5)]
    assert felt == [back <= frames_felt for back in range(1, 5)]


@torch.no_grad()
def test_cached_and_uncached_steps_agree(build, backbone):
    """Uncached: every step reads the query again, in one pass with all that follows it."""
    network = build(backbone)
    language, query = network.backbone, "the green one"
    cached, uncached = network.begin([query]), network.begin([query])
    frames = [network.encode(squares(2, t)[0]) for t in range(5)]
    expected = [network.step(frame, cached).mask_logits for frame in frames]

    opening = language.tokens(language.template.before_instruction, template=True)
    text = language.tokens(language.template.space + INSTRUCTION.format(query))
    words = language.embed(torch.cat([opening, text]))[None]
    nothing = Prefix([], cached.prefix.mask[:, :0])
    language.register_forward_pre_hook(lambda _, args: (nothing, words, *args[1:]))
    for t, logits in enumerate(expected):
        fresh = network.encode(squares(2, t)[0])
        assert torch.allclose(network.step(fresh, uncached).mask_logits, logits, atol=1e-4)


def test_each_seg_slot_is_trained_on_its_own_frame(build):
    network, slots, decoded, decode = build(), [], [], Network.decode
    clip = moments(network, 4)

    def spy(feature, frame):
        decoded.append(next(t for t, moment in enumerate(clip) if moment.frame is frame))
        slots.append(feature)
        feature.retain_grad()
        return decode(network, feature, frame)

    network.decode = spy
    Unrolled(network, context_loss=1)(list(QUERIES), clip)[-1].backward()
    assert decoded == [0, 1, 2, 3, 2, 1]
    assert all(slot.grad.any() for slot in slots[4:])
    assert network.layout.slot_words.grad[SEG].any()


def test_a_run_in_fills_the_history_and_takes_no_gradient(build):
    network = build()
    *earlier, last = moments(network, 4)
    skipped = [moment._replace(labelled=torch.zeros(2)) for moment in earlier]
    whole = Unrolled(network)(list(QUERIES), [*skipped, last])
    tokens = earlier[0].frame.tokens.requires_grad_()
    loss = Unrolled(network)(list(QUERIES), [last], [moment.frame for moment in earlier])
    torch.testing.assert_close(loss, whole)
    loss.sum().backward()
    assert tokens.grad is None


@torch.no_grad()
def test_an_unsure_step_writes_the_last_entry_again(build):
    network = build(write_confidence=0.9)
    history, odds = network.begin(list(QUERIES)), torch.tensor([0.5, -5.0])
    network.decoder.register_forward_hook(lambda _, args, out: (out[0], odds))
    for moment in moments(network, 2):
        network.step(moment.frame, history)
    first, second = history.reservoir.read()
    assert [torch.equal(a, b) for a, b in zip(first, second, strict=True)] == [True, False]


@torch.no_grad()
def test_merged_adapters_give_the_same_masks(build, backbone):
    network = build(backbone)
    frame = network.encode(squares(2, 0)[0])
    before = network.step(frame, network.begin(["the red one"])).mask_logits
    network.merge_lora()
    assert not any("lora_" in name for name, _ in network.named_parameters())
    after = network.step(frame, network.begin(["the red one"])).mask_logits
    assert torch.allclose(after, before, atol=1e-3)

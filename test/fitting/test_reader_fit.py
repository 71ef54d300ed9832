"""The reader's data, and fitting it from a tiny encoder."""

import json
import string

import numpy as np
import pytest
import torch
from transformers import BertConfig, BertModel
from typer.testing import CliRunner

from orvos_core.query.reader.model import Reader, misfit, outcome
from orvos_core.query.reader.network import TagNetwork
from orvos_core.query.reader.spelling import Speller
from orvos_core.tools.fitting.reader import corpus, fit
from orvos_core.tools.fitting.reader.__main__ import app
from orvos_core.tools.fitting.reader.generating import Generator
from orvos_core.tools.fitting.reader.notation import from_line, to_line
from orvos_core.tools.fitting.reader.training import NO_TAG, Tagger

LINES = [
    "[put|act] the [red|look] [cup|n] [in|to>2] the [bowl|2 n]",
    "the [mug|2 n]['s|of>2] [handle|n]",
    "the [pens|ns] not [on|!on>2] the [book|2 n]",
    "[we are late|ctx], so [get|act] the [bag|n]",
    "#prohibition do not touch it",
]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    folder, letters = tmp_path_factory.mktemp("bert"), string.ascii_lowercase + "'"
    pieces = [
        "[PAD]",
        "[unused0]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        *letters,
        *(f"##{x}" for x in letters),
    ]
    (folder / "vocab.txt").write_text("\n".join(pieces) + "\n")
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(pieces), hidden_size=48, num_hidden_layers=2, intermediate_size=64
    )
    BertModel(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module")
def written():
    return [one for path in corpus.FOLDER.glob("*/*.txt") for one in corpus.read_file(path, {})]


def test_every_written_line_is_well_formed_and_survives_the_notation(written):
    assert len(written) > 4000
    assert all(from_line(to_line(one)) == one for one in written[::20])


def test_no_name_or_caption_of_a_written_line_is_left_out_of_its_program(written):
    copied = "n", "area", "look", "detail", "has", "purpose", "fact", "text"
    for tagged in (one for one in written if one.spans and not misfit(one)):
        if program := outcome(tagged)[0]:
            spans = (span for span in tagged.spans if span.tag.name in copied)
            words = {w.lower() for s in spans for w in tagged.sentence.words[s.start : s.stop]}
            kept = program.model_dump_json().lower().replace("grey", "gray")
            lost = [w for w in words if w.isalpha() and w.replace("grey", "gray") not in kept]
            assert not lost, to_line(tagged)


def test_a_generated_sentence_gives_a_program_or_the_refusal_that_it_was_drawn_for(written):
    generator = Generator(corpus.FOLDER / "phrases.txt", written, seed=0)
    for tagged in (generator.sentence() for _ in range(500)):
        line = to_line(tagged)
        is_refused = any(mark in line for mark in ("#prohibition", "|past", "|timing", "|unseen"))
        assert bool(outcome(tagged)[1]) == is_refused, line
        assert misfit(tagged) is None, line


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("the [cup|noun]", "not a tag"),
        ("the [cu|n]p", "whole words"),
        ("the [cup|2 n]", "no link introduces"),
        ("[on|3 on>2] [in|2 in>3]", "circle"),
        ("the [[red|look] cup|n]", "inside another"),
    ],
)
def test_a_malformed_line_names_its_fault(line, cause):
    with pytest.raises(ValueError, match=cause):
        from_line(line)


def test_real_sentences_are_kept_as_hashes_and_found_again(tmp_path):
    tagged, path = from_line(LINES[1]), tmp_path / "real.labels"
    path.write_text(corpus.blanked(tagged))
    assert "handle" not in path.read_text()
    texts = {corpus.key(tagged.sentence.text): tagged.sentence.text}
    assert [*corpus.read_file(path, texts)] == [tagged]


def test_numpy_computes_what_torch_trained(encoder):
    """But for the rounding to int8."""
    tagged = from_line(LINES[0])
    tagger = Tagger(encoder, 2, [NO_TAG, *(span.tag for span in tagged.spans)]).eval()
    with torch.no_grad():
        for weights in tagger.parameters():
            weights += 0.1 * torch.randn_like(weights) * weights.requires_grad
        _, ids, pooling = tagger.example(tagged)
        expected = tagger(torch.tensor([ids]), torch.from_numpy(pooling[None]))
    tensors = tagger.tensors()
    tensors |= {k: v * tensors[f"{k}.scale"] for k, v in tensors.items() if f"{k}.scale" in tensors}
    for ours, theirs in zip(TagNetwork(tensors).scores(ids, pooling), expected, strict=True):
        assert ours == pytest.approx(theirs[0].log_softmax(-1).numpy(), abs=0.15)


def test_the_command_fits_a_reader_and_never_trains_on_a_trial(encoder, tmp_path, monkeypatch):
    folder, data, out = tmp_path / "data/reader", tmp_path / "shared", tmp_path / "out.safetensors"
    for path in (folder / "train", folder / "calibration", data / "people"):
        path.mkdir(parents=True)
    (folder / "train/own.txt").write_text("\n".join([*LINES, "the [secret|n]"]))
    (folder / "calibration/own.txt").write_text("\n".join(LINES))
    (folder / "phrases.txt").write_text("sentence: {a/the} [<n>|n]")
    (data / "people/boxes.jsonl.gz").touch()
    (data / "people/trials.jsonl").write_text(json.dumps({"query": "The secret."}))
    monkeypatch.setattr(corpus, "FOLDER", folder)
    monkeypatch.setattr(fit, "_SAMPLED_FOR_TAGS", 10)
    # The real one goes through a whole dictionary.
    monkeypatch.setattr(fit, "fit_speller", lambda _: Speller({}, np.zeros((27,) * 3), 0, ()))
    assert "secret" not in fit.Lessons(data).words

    options = "--out", str(out), "--base", encoder, "--layers", "1", "--sentences", "1500"
    done = CliRunner().invoke(app, ["fit", str(data), *options], catch_exceptions=False)
    losses = [float(line.split()[-1]) for line in done.stdout.splitlines()]
    assert losses[-1] < 0.7 * losses[0]
    reader = Reader.load(out)
    assert reader.calibration.any()
    assert "[unused0]" not in reader.pieces.ids

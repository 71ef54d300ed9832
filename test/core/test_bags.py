import json
import shutil

import av
import numpy as np
import PIL.Image
import pytest
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore
from ruamel.yaml import YAML
from typer.testing import CliRunner

from harness.bags import EPOCH_S, KINDS, Shot, write_bag
from harness.fakes import colour_segmenter, scene
from orvos_core import OrvosError, Segmenter
from orvos_core.cli import app
from orvos_core.tools.recording import Recording
from orvos_core.video.sources import open_footage

RED = np.full((48, 64, 3), (255, 0, 0), np.uint8)
DEPTH = np.ones((48, 64), np.uint16)
START_S = EPOCH_S - 99.63
each_kind = pytest.mark.parametrize("kind", KINDS)


def shots(count=3, pixels=RED, encoding="rgb8"):
    return [Shot(pixels, START_S + i / 20, encoding) for i in range(count)]


def times(path, origin_s=START_S, **options):
    return [round(t - origin_s, 4) for _, t in open_footage(str(path), **options).frames]


def refusal(path, **options):
    with pytest.raises(OrvosError) as raised:
        open_footage(str(path), **options)
    message = str(raised.value)
    assert str(path) in message
    assert "\n" not in message
    return message


def storage(bag):
    return bag if bag.is_file() else next(p for p in bag.iterdir() if p.suffix != ".yaml")


@each_kind
@pytest.mark.parametrize("encoding", ["rgb8", "jpeg", "png"])
def test_a_bag_gives_its_colours_header_stamps_and_rate(tmp_path, kind, encoding):
    bag = write_bag(tmp_path / "b", kind, {"/image": shots(3, RED, encoding)})
    footage = open_footage(str(bag))
    assert (footage.fps, footage.count) == (pytest.approx(20), 3)
    assert next(footage.frames)[0] == pytest.approx(RED, abs=2)
    assert times(bag) == [0, 0.05, 0.1]


@pytest.mark.parametrize("kind", ["mcap", "sqlite3", "humble"])
def test_a_bag_is_named_by_folder_metadata_or_file(tmp_path, kind):
    bag = write_bag(tmp_path / "named.bag", kind, {"/image": shots(2)})
    assert times(bag) == times(bag / "metadata.yaml") == [0, 0.05]
    (bag / "metadata.yaml").unlink()
    assert times(storage(bag)) == [0, 0.05]
    assert "ros2 bag reindex" in refusal(bag)


@pytest.mark.parametrize(
    ("kind", "compression"),
    [
        ("mcap", "storage"),
        ("mcap", "file"),
        ("sqlite3", "file"),
        ("sqlite3", "message"),
        ("ros1", "bz2"),
        ("ros1", "lz4"),
    ],
)
def test_a_compressed_bag_is_read(tmp_path, kind, compression):
    assert times(write_bag(tmp_path / "b", kind, {"/image": shots(2)}, compression)) == [0, 0.05]


@pytest.mark.parametrize("kind", ["mcap", "humble"])
def test_a_split_bag_is_read_whole_or_not_at_all(tmp_path, kind):
    bag = write_bag(tmp_path / "a", kind, {"/image": shots(2)})
    part = storage(write_bag(tmp_path / "b", kind, {"/image": shots(4)[2:]}))
    shutil.copy(part, bag)
    metadata = YAML().load(bag / "metadata.yaml")
    metadata["rosbag2_bagfile_information"]["relative_file_paths"].append(part.name)
    YAML().dump(metadata, bag / "metadata.yaml")
    assert times(bag) == [0, 0.05, 0.1, 0.15]
    (bag / part.name).unlink()
    assert part.name in refusal(bag)


@each_kind
def test_depth_and_empty_topics_leave_the_choice_clear(tmp_path, kind):
    others = {
        "/a": shots(1, DEPTH, "16UC1"),
        "/b": shots(1, DEPTH.astype(np.float32), "32FC1"),
        "/c": shots(1, DEPTH, "16UC1; compressedDepth png"),
        "/depth": shots(1, DEPTH, "mono16"),
        "/e": [],
    }
    bag = write_bag(tmp_path / "b", kind, {**others, "/image": shots(2)})
    assert times(bag) == [0, 0.05]
    assert "it is a depth image" in refusal(bag, topic="/a")
    assert "no colour image topic; its image topics are /a (depth), /b (depth)" in refusal(
        write_bag(tmp_path / "c", kind, others)
    )


@each_kind
@pytest.mark.parametrize("label", ["16UC1", "16UC1; png compressed"])
def test_an_encoding_says_that_16uc1_is_grey(tmp_path, kind, label):
    twin = np.tile(np.arange(256, dtype=np.uint16), (8, 1))
    frames = [Shot(pixels * 4, START_S + i, label) for i, pixels in enumerate([twin, twin // 5])]
    bag = write_bag(tmp_path / "b", kind, {"/ir": frames, "/depth": shots(1, DEPTH, "16UC1")})
    assert "--encoding mono16" in refusal(bag)
    assert "--encoding mono16" in refusal(bag, topic="/ir")
    read = [rgb[..., 0] for rgb, _ in open_footage(str(bag), encoding="mono16").frames]
    assert np.array(read, int) == pytest.approx(np.array([twin, twin // 5]), abs=1)
    with pytest.raises(OrvosError, match=r"must be one of mono8, .* not 'grey'"):
        open_footage(str(bag), encoding="grey")


@pytest.mark.parametrize("name", ["run.bag.active", "RUN.BAG"])
def test_an_unclosed_ros_1_bag_is_read_or_sent_to_be_reindexed(tmp_path, name):
    bag = write_bag(tmp_path / "b", "ros1", {"/image": shots(2)}).rename(tmp_path / name)
    assert times(bag) == [0, 0.05]
    data = bytearray(bag.read_bytes())
    at = data.index(b"index_pos=") + len(b"index_pos=")
    data[at : at + 8] = bytes(8)
    bag.write_bytes(data)
    assert f"run `rosbag reindex {bag}`" in refusal(bag)


@each_kind
def test_several_cameras_need_a_topic(tmp_path, kind):
    bag = write_bag(tmp_path / "b", kind, {"/left": shots(1), "right": shots(2)})
    assert refusal(bag).endswith("--topic; its image topics are /left, right")
    assert refusal(bag, topic="/up").endswith("topic /up; its image topics are /left, right")
    assert times(bag, topic="left") == times(bag, topic="/left") == [0]
    assert times(bag, topic="/right") == [0, 0.05]


@each_kind
def test_a_bag_without_images_is_refused(tmp_path, kind):
    assert "no image topics" in refusal(write_bag(tmp_path / "b", kind, {}))


@pytest.mark.parametrize("stray", ["metadata.yaml", "index.db3"])
def test_a_folder_of_images_ignores_strays_and_the_topic(tmp_path, stray):
    PIL.Image.fromarray(RED).save(tmp_path / "1.png")
    (tmp_path / stray).touch()
    assert times(tmp_path, 0, topic="/image") == [0]


@pytest.mark.parametrize("stamp_s", [0, 5])
def test_stamps_that_stand_still_give_way_to_receive_times(tmp_path, stamp_s):
    bag = write_bag(tmp_path / "b", "mcap", {"/image": [(RED, stamp_s)] * 3})
    assert times(bag, EPOCH_S) == [0, 0.1, 0.2]
    assert open_footage(str(bag)).fps == pytest.approx(10)


@pytest.mark.parametrize(
    "stamps",
    [
        [0, 0.1, 0.2, 30, 30.1],
        [5, 5.1, 5.2, 1, 1.1],
        [0, EPOCH_S, EPOCH_S + 0.1],
        [0, 0.001, 0.2, 0.201, 0.4],
    ],
    ids=["pause", "rewind", "clock set", "bursts"],
)
def test_uneven_stamps_are_kept_and_leave_the_rate_true(tmp_path, stamps):
    bag = write_bag(tmp_path / "b", "mcap", {"/image": [(RED, t) for t in stamps]})
    assert times(bag, 0) == pytest.approx(stamps, abs=1e-4)
    assert open_footage(str(bag)).fps == pytest.approx(10)


def test_thinning_counts_from_the_first_frame_and_from_a_rewind(tmp_path):
    bag = write_bag(tmp_path / "b", "mcap", {"/image": shots(12) + shots(14)[2:]})
    assert times(bag, fps=2) == [0, 0.5, 0.1, 0.6]


def test_thinning_is_even_despite_jitter(tmp_path):
    stamps = [0, 0.104, 0.196, 0.3, 0.403, 0.5, 0.595]
    bag = write_bag(tmp_path / "b", "mcap", {"/image": [(RED, START_S + t) for t in stamps]})
    assert times(bag, fps=5) == stamps[::2]


@each_kind
@pytest.mark.parametrize("encoding", ["rgb8", "jpeg"])
def test_corrupt_frames_are_skipped_with_a_warning(tmp_path, caplog, kind, encoding):
    frames = shots(5, RED, encoding)
    frames[0].payload, frames[2].data, frames[3].payload = b"\0\1\0\0junk", b"junk", b"x"
    assert times(write_bag(tmp_path / "b", kind, {"/image": frames})) == [0.05, 0.2]
    assert [record.levelname for record in caplog.records] == ["WARNING"] * 3
    assert "message 2 of /image" in caplog.text


def test_lost_messages_are_counted_in_a_warning(tmp_path, caplog):
    bag = write_bag(tmp_path / "a", "mcap", {"/image": shots(3)})
    shutil.copy(storage(write_bag(tmp_path / "b", "mcap", {"/image": shots(2)})), storage(bag))
    assert times(bag) == [0, 0.05]
    assert "lists 3 messages on /image but has 2" in caplog.text


def test_no_usable_frame_is_one_line_without_warnings(tmp_path, caplog):
    bag = write_bag(tmp_path / "b", "mcap", {"/image": shots(3, RED, "h264")})
    assert "no usable frame on /image: cannot use the encoding 'h264'" in refusal(bag)
    assert not caplog.records


@each_kind
@pytest.mark.parametrize("kept", [0, 0.1, 0.6, 0.95])
def test_a_truncated_bag_is_refused(tmp_path, kind, kept):
    bag = write_bag(tmp_path / "b", kind, {"/image": shots(20)})
    data = storage(bag).read_bytes()
    storage(bag).write_bytes(data[: int(len(data) * kept)])
    assert "is not a readable bag" in refusal(bag)


@each_kind
def test_damage_in_the_middle_is_found_on_opening(tmp_path, kind):
    bag = write_bag(tmp_path / "b", kind, {"/image": shots(20)})
    data = storage(bag).read_bytes()
    storage(bag).write_bytes(data[:90_000] + b"\xff" * 30_000 + data[120_000:])
    assert "is not a readable bag" in refusal(bag)


@pytest.mark.parametrize("options", [[], ["--live"]])
def test_segment_runs_through_a_rewind_and_a_resize(tmp_path, monkeypatch, options):
    monkeypatch.setattr(Segmenter, "load", lambda *_: colour_segmenter())
    small, large = scene(red=(20, 20, 60, 60)), scene((200, 150), red=(20, 20, 60, 60))
    stamps = [START_S + t for t in (0, 0.1, -5, -4.9)]
    frames = list(zip([small, small, small, large], stamps, strict=True))
    bag = write_bag(tmp_path / "b", "mcap", {"/left": shots(), "/right": frames})
    out = tmp_path / "out"
    arguments = ["segment", str(bag), "--topic", "right", "--query", "red", "--out", str(out)]
    assert CliRunner().invoke(app, arguments + options, catch_exceptions=False).exit_code == 0
    lines = (out / "results.jsonl").read_text().splitlines()
    assert [json.loads(line)["stamp_s"] for line in lines] == pytest.approx(stamps, abs=1e-6)
    with av.open(out / "overlay.mp4") as container:
        assert container.duration / av.time_base == pytest.approx(0.4, abs=0.01)
        assert [frame.time for frame in container.decode()] == pytest.approx([0, 0.1, 0.2, 0.3])


@pytest.mark.parametrize("plugin", ["MCAP", "SQLITE3"])
def test_another_topics_type_never_matters(tmp_path, plugin):
    """Jazzy hashes a `char` field otherwise than the reader's library does."""
    store, path = get_typestore(Stores.ROS2_JAZZY), tmp_path / "bag"
    header = store.types["std_msgs/msg/Header"](
        store.types["builtin_interfaces/msg/Time"](1, 0), ""
    )
    image = store.types["sensor_msgs/msg/Image"](header, 2, 2, "mono8", 0, 2, np.zeros(4, np.uint8))
    with rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[plugin]) as writer:
        images = writer.add_connection("/image", image.__msgtype__, typestore=store)
        writer.write(images, 1, store.serialize_cdr(image, image.__msgtype__))
        digest = "RIHS01_" + "3a" * 32
        writer.add_connection("/key", "std_msgs/msg/Char", msgdef="char data", rihs01=digest)
    assert len(list(open_footage(str(path)).frames)) == 1


@pytest.mark.parametrize(("kind", "suffix"), [("humble", ".db3"), ("mcap", ".mcap")])
def test_results_are_stored_in_the_inputs_format(tmp_path, kind, suffix):
    path = write_bag(tmp_path / "in", kind, {"/image": [(scene(red=(9, 9, 40, 40)), 1)]})
    streams = [colour_segmenter().stream("red")]
    list(Recording(streams, open_footage(str(path)), tmp_path / "out", {}).results())
    assert {file.suffix for file in (tmp_path / "out/bag").iterdir()} == {suffix, ".yaml"}
    assert next(open_footage(str(tmp_path / "out/bag")).frames)[0].any()

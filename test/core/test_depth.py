import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.ball import INTRINSICS, ball
from harness.fakes import colour_segmenter, mask_of, wait_for
from orvos_core import BadFrameError, Depth, Intrinsics
from orvos_core.perception.positions import surface_of
from orvos_core.video.depth_messages import decode_compressed_depth, decode_raw_depth

METRES = np.array([[0, 0.5, 1.25], [2, 3.5, 9]], np.float32)


@given(
    st.floats(-0.2, 0.2),
    st.floats(0.6, 1.5),
    st.integers(0, 3),
    st.floats(0, 0.5),
    st.sampled_from([0, np.nan, np.inf]),
)
def test_the_position_is_right_to_a_centimetre_despite_holes_and_a_loose_mask(
    x, z, rim_px, share, hole
):
    rgb, depth, seen = ball((x, 0.05, z))
    rng, own = np.random.default_rng(0), mask_of(rgb, "red")
    loose = cv2.dilate(own.view(np.uint8), np.ones((2 * rim_px + 1,) * 2)) > 0
    metres = depth.metres + rng.normal(0, 0.002, own.shape).astype(np.float32)
    metres[rng.random(own.shape) < share] = hole
    surface = surface_of(loose, Depth(metres, INTRINSICS))
    assert np.linalg.norm(surface.position - seen.mean(axis=0)) < 0.01
    assert np.abs(np.linalg.norm(surface.points - (x, 0.05, z), axis=1) - 0.06).max() < 0.012
    assert surface.extent[:2] == pytest.approx((0.12, 0.12), abs=0.025)


def test_a_hole_over_one_half_does_not_pull_the_centre_aside():
    rgb, depth, seen = ball((0, 0, 0.8))
    depth.metres[:, :158] = 0
    position = surface_of(mask_of(rgb, "red"), depth).position
    assert position == pytest.approx(seen.mean(axis=0), abs=0.005)


def test_background_seen_through_the_middle_is_left_out():
    rgb, depth, _ = ball((0, 0, 0.8))
    depth.metres[118:126, 154:162] = 2
    assert surface_of(mask_of(rgb, "red"), depth).points[:, 2].max() < 0.81


def test_a_wall_just_behind_a_flat_box_is_left_out():
    metres, mask = np.full((240, 320), 1.06, np.float32), np.zeros((240, 320), bool)
    metres[80:160, 100:220], mask[76:164, 96:224] = 1, True
    assert surface_of(mask, Depth(metres, INTRINSICS)).points[:, 2].max() == 1


def test_glass_has_no_position_though_the_wall_at_its_rim_has():
    rgb, depth, _ = ball()
    own = mask_of(rgb, "red")
    depth.metres[own] = 0
    assert surface_of(cv2.dilate(own.view(np.uint8), np.ones((7, 7))) > 0, depth) is None


@pytest.mark.parametrize("pacing", ["lockstep", "live"])
def test_a_stream_places_its_instances_and_live_names_the_frame_that_it_used(pacing):
    rgb, depth, seen = ball()
    with colour_segmenter().stream("red", pacing) as stream:
        result = wait_for(lambda: (r := stream.step(rgb, 0, depth)).present and r)
        assert result.instances[0].position == pytest.approx(seen.mean(axis=0), abs=0.005)
        assert (result.basis or result).tracked_age == 0
        wait_for(lambda: stream.step(rgb, 0).instances[0].position is None)


@pytest.mark.parametrize(
    "depth",
    [
        Depth(np.ones((120, 160), np.float32), INTRINSICS),
        Depth(np.ones((240, 320), np.uint16), INTRINSICS),
        Depth(np.ones((240, 320), np.float32), Intrinsics(0, 0, 0, 0)),
    ],
    ids=["another size", "millimetres", "uncalibrated"],
)
def test_depth_that_does_not_fit_is_refused(depth):
    with pytest.raises(BadFrameError):
        colour_segmenter().stream("red").step(ball()[0], 0, depth)


@pytest.mark.parametrize(
    ("encoding", "values"),
    [("16UC1", (METRES * 1000).astype(">u2")), ("32FC1", METRES.astype("<f4"))],
)
def test_raw_depth_comes_out_in_metres(encoding, values):
    data = b"".join(row.tobytes() + b"pad!" for row in values)
    message = SimpleNamespace(
        width=3, height=2, step=len(data) // 2, encoding=encoding, data=data,
        is_bigendian=encoding == "16UC1",
    )  # fmt: skip
    assert decode_raw_depth(message) == pytest.approx(METRES)


def compressed(encoding, suffix):
    """As compressed_depth_image_transport writes it, for a maximum of 10 m."""
    scale = 100.0 * 101.0
    offset = 1 - scale / 10
    with np.errstate(divide="ignore"):
        inverse = np.where(METRES > 0, scale / METRES + offset, 0)
    values = (inverse if encoding == "32FC1" else METRES * 1000).astype(np.uint16)
    data = struct.pack("<iff", 0, scale, offset) + cv2.imencode(".png", values)[1].tobytes()
    return SimpleNamespace(format=f"{encoding}; compressedDepth{suffix}", data=data)


@pytest.mark.parametrize("suffix", ["", " png"])
@pytest.mark.parametrize("encoding", ["16UC1", "32FC1"])
def test_compressed_depth_comes_out_in_metres(encoding, suffix):
    assert decode_compressed_depth(compressed(encoding, suffix)) == pytest.approx(METRES, abs=0.01)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (compressed("16UC1", " rvl"), "RVL"),
        (
            SimpleNamespace(format="rgb8; jpeg compressed bgr8", data=b"x"),
            "must be compressedDepth",
        ),
        (SimpleNamespace(format="32FC1; compressedDepth", data=b"short"), "no 16-bit PNG"),
    ],
)
def test_other_compressed_depth_is_refused_by_name(message, cause):
    with pytest.raises(BadFrameError, match=cause):
        decode_compressed_depth(message)

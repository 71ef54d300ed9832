import socket
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from orvos_core.perception.text_reader import TextReader, text_match
from orvos_core.types.geometry import Box, bounds


@pytest.fixture(scope="module")
def reader():
    return TextReader()


def sign(text, degrees=0):
    rgb = np.full((200, 200, 3), 235, np.uint8)
    font = cv2.FONT_HERSHEY_DUPLEX, 4 if len(text) == 1 else 1.4
    (width, height), _ = cv2.getTextSize(text, *font, 3)
    cv2.putText(rgb, text, (100 - width // 2, 100 + height // 2), *font, (160, 20, 20), 3)
    turn = cv2.getRotationMatrix2D((100, 100), degrees, 1)
    return cv2.warpAffine(rgb, turn, (200, 200), borderMode=cv2.BORDER_REPLICATE)


@pytest.mark.parametrize(
    ("wanted", "lines"),
    [
        ("85", ["No. 85"]),
        ("b12", ["B-12"]),
        ("m", ["M"]),
        ("o", ["0"]),
        ("cashews", ["Roasted", "CASHEW5"]),
        ("cheez-it", ["CHEEZIT"]),
        ("corn flakes", ["KELLOGG'S", "CORNFLAKES"]),
        ("cornflakes", ["CORN", "FLAKES"]),
        ("café", ["CAFE"]),
    ],
)
def test_text_that_matches(wanted, lines):
    assert 0.5 < text_match(wanted, lines) <= 1


@pytest.mark.parametrize(
    ("wanted", "lines"),
    [
        ("85", ["185"]),
        ("85", ["8", "5"]),
        ("85", ["86"]),
        ("m", ["MILK"]),
        ("milk", ["SILK"]),
        ("room 12", ["ROOM 13"]),
        ("orange juice", ["APPLE JUICE"]),
        ("tea", []),
        ("?", ["?"]),
    ],
)
def test_text_that_does_not_match(wanted, lines):
    assert 0 <= text_match(wanted, lines) < 0.5


@pytest.mark.parametrize(
    ("text", "degrees"), [("507", 0), ("SUGAR", 20), ("SUGAR", 90), ("SUGAR", 180), ("R", 120)]
)
def test_it_reads_any_way_up(reader, text, degrees):
    rgb = sign(text, degrees)
    assert text_match(text, reader.read(rgb, bounds(rgb))) > 0.5


@pytest.mark.parametrize("box", [Box(0, 0, 60, 60), Box(300, 300, 400, 400), Box(5, 5, 5, 5)])
def test_it_reads_only_inside_the_box(reader, box):
    assert reader.read(sign("507"), box) == ()


def test_first_reads_on_two_threads_are_offline_and_quiet(monkeypatch, capfd):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it went online"))
    fresh = TextReader()
    with ThreadPoolExecutor(2) as pool:
        lines = pool.map(lambda rgb: fresh.read(rgb, bounds(rgb)), [sign("507"), sign("TEA")])
    assert list(lines) == [("507",), ("TEA",)]
    assert capfd.readouterr() == ("", "")

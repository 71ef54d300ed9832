"""What counts as each kind of surface, and what it must be told apart from."""

from typing import NamedTuple

_FLOOR = ("floor", "carpet", "rug")
_TABLE = ("table", "desk", "countertop")
_PAVING = ("road", "sidewalk")
_GROUND = ("ground", *_FLOOR, *_PAVING, "grass", "sand", "dirt", "snow")
_RIVALS = (
    *_GROUND[1:],
    *_TABLE,
    *("wall", "ceiling", "sky", "water", "tree", "building", "mountain", "fence", "door", "window"),
    *("cabinet", "shelf", "bed", "sofa", "chair", "person", "animal", "vehicle", "appliance"),
    *("container", "toilet", "sink", "food"),
)
FURNITURE = tuple(f"a {noun}" for noun in (*_TABLE, "chair"))
_KINDS = {
    word: names
    for names, words in {
        _FLOOR: "floor, flooring, carpet",
        _TABLE: "table, desk, counter, countertop, worktop, workbench, kitchen counter",
        _GROUND: "ground",
        ("road",): "road, street, lane, asphalt",
        ("sidewalk",): "sidewalk, footpath",
        _PAVING: "pavement, path",
        ("grass",): "grass, lawn",
        ("sand",): "sand, beach",
        ("water",): "water, sea, ocean, lake, river",
    }.items()
    for word in words.split(", ")
}


class SurfaceKind(NamedTuple):
    names: tuple[str, ...]
    rivals: tuple[str, ...]
    is_level: bool
    """It is one plane, which depth can trim."""
    is_lowest: bool
    """Nothing lies below it."""


def surface_named(name: str) -> SurfaceKind:
    """Any name will do. One that is not listed stands for itself."""
    name = name.lower().removesuffix("surface").strip().removesuffix("top").strip() or "table"
    kind = _KINDS.get(name) or _KINDS.get(name.split()[-1], (name.split()[-1],))
    names = kind if name in _KINDS else tuple(dict.fromkeys([name, *kind]))
    return SurfaceKind(
        tuple(f"a {noun}" for noun in names),
        tuple(f"a {noun}" for noun in _RIVALS if noun not in names),
        is_level=kind in (_FLOOR, _TABLE),
        is_lowest=kind in (_FLOOR, _GROUND),
    )

"""Position and size words, resolved among boxes."""

from collections.abc import Callable, Sequence

from orvos_core.geometry import Box
from orvos_core.reasoners.select.vocabulary import Order

_KEYS: dict[Order, Callable[[Box], float]] = {
    Order.LEFT: lambda box: box.centre[0],
    Order.RIGHT: lambda box: -box.centre[0],
    Order.TOP: lambda box: box.centre[1],
    Order.BOTTOM: lambda box: -box.centre[1],
    Order.LARGEST: lambda box: -box.area,
    Order.SMALLEST: lambda box: box.area,
    Order.TALLEST: lambda box: -box.height,
    Order.SHORTEST: lambda box: box.height,
}


def arrange(boxes: Sequence[Box], order: Order, view: Box) -> list[int]:
    """Indices of `boxes`, the best fit for `order` first."""
    indices = range(len(boxes))
    if order is not Order.MIDDLE:
        return sorted(indices, key=lambda i: _KEYS[order](boxes[i]))
    if not boxes:
        return []
    # The middle of the row or column that they form; of two middles, the one more central in view.
    spreads = [max(values) - min(values) for values in zip(*(b.centre for b in boxes), strict=True)]
    axis = int(spreads[1] > spreads[0])
    line = sorted(indices, key=lambda i: boxes[i].centre[axis])
    return sorted(
        indices,
        key=lambda i: (
            abs(line.index(i) - (len(boxes) - 1) / 2),
            abs(boxes[i].centre[axis] - view.centre[axis]),
        ),
    )

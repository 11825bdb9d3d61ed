"""Detection of overlapping and clipped text in a figure, from the boxes that are really drawn."""

import io
from itertools import combinations
from unittest.mock import patch

from matplotlib.text import Text
from matplotlib.transforms import Bbox

TOLERANCE = 0.5  # points


def list_drawn_texts(figure, **savefig_options):
    """Save `figure`, and return (text, box in points) for each Text that is drawn."""
    boxes, draw_text = {}, Text.draw

    def record_box(text, renderer):
        draw_text(text, renderer)
        if text.get_visible() and text.get_text().strip():
            box = Text.get_window_extent(text, renderer)
            boxes[text] = text.get_text(), Bbox(box.get_points() * 72 / figure.dpi)

    with patch.object(Text, "draw", record_box):
        figure.savefig(io.BytesIO(), **{"format": "raw", "dpi": 100} | savefig_options)
    return list(boxes.values())


def find_text_problems(figure, **savefig_options):
    """Return a description of each pair of texts that overlap, and of each clipped text."""
    texts = [
        (content, box.padded(-TOLERANCE))
        for content, box in list_drawn_texts(figure, **savefig_options)
    ]
    width, height = 72 * figure.get_size_inches()
    clipped = [
        f"clipped: {content!r}"
        for content, box in texts
        if min(box.x0, box.y0, width - box.x1, height - box.y1) < 0
    ]
    return clipped + [
        f"overlap: {first!r} and {second!r}"
        for (first, first_box), (second, second_box) in combinations(texts, 2)
        if first_box.overlaps(second_box)
    ]

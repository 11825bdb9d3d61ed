"""Font selection for labels in any script, and a cached subset of the default font."""

from functools import cache
from pathlib import Path

import matplotlib as mpl
from matplotlib import font_manager
lazy from fontTools import subset  # type: ignore[import-untyped]

from firstwords.agents.core.files import get_cache_directory, write_atomically

DEFAULT_FONT = "DejaVu Sans"  # bundled with Matplotlib, so figures are identical on every system
_SUBSET_CHARACTERS = "".join(map(chr, range(32, 127))) + "′−–…ρΣΔ"


@cache
def load_subset_font() -> str:
    """Register a subset of DEFAULT_FONT that covers most figures, and return its family name.

    The subset is cached on disk, because subsetting the full font for each PDF takes longer than
    drawing the figure. Return DEFAULT_FONT if the cache cannot be written.
    """
    family = f"{DEFAULT_FONT} common {mpl.__version__}"
    path = get_cache_directory() / "fonts" / f"{family}.ttf"
    try:
        if not path.exists():
            _write_subset_font(path)
    except OSError:
        return DEFAULT_FONT
    font_manager.fontManager.ttflist.append(
        font_manager.FontEntry(str(path), name=family, size="scalable")
    )
    return family


def _write_subset_font(path: Path) -> None:
    options = subset.Options(legacy_kern=True, hinting=False, notdef_outline=True, name_IDs=["*"])
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(text=_SUBSET_CHARACTERS)
    with subset.load_font(Path(mpl.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), options) as font:
        subsetter.subset(font)
        with write_atomically(path) as file:
            font.save(file)


def is_default_font(font: font_manager.FontProperties) -> bool:
    """Return whether `font` resolves to the regular face of DEFAULT_FONT."""
    font = font.copy()
    font.set_family(font.get_family()[:1])
    return Path(font_manager.findfont(font)).name == "DejaVuSans.ttf"


def is_in_font_subset(text: str) -> bool:
    """Return whether the subset font covers every character of `text`."""
    return not text.strip(_SUBSET_CHARACTERS + "\n")


@cache
def find_fonts(text: str) -> tuple[list[str], frozenset[str]]:
    """Return the font families needed to render `text`, and the characters that none covers.

    The families are DEFAULT_FONT followed by installed fallback fonts.
    """
    families = [DEFAULT_FONT]
    missing = _find_missing_characters(
        DEFAULT_FONT, {char for char in text if not char.isascii() and char.isprintable()}
    )
    # Matplotlib's other bundled fonts are for mathematics, or render every character as a box.
    installed_families = {
        font.name
        for font in font_manager.fontManager.ttflist
        if missing
        and {font.weight, font.style} <= {400, "normal"}
        and not font.fname.startswith(mpl.get_data_path())
    }
    for family in sorted(installed_families, key=lambda name: ("Sans" not in name, name)):
        if missing and (still_missing := _find_missing_characters(family, missing)) != missing:
            families.append(family)
            missing = still_missing
    return families, frozenset(missing)


def _find_missing_characters(family: str, characters: set[str]) -> set[str]:
    """Return the `characters` for which `family` has no glyph."""
    if not characters:
        return characters
    font = font_manager.get_font(
        font_manager.findfont(font_manager.FontProperties(family=[family]))
    )
    return {character for character in characters if not font.get_char_index(ord(character))}

"""The scenario files that are installed with firstwords."""

from pathlib import Path


def find_bundled_scenarios() -> dict[str, Path]:
    """Return the path of each bundled scenario by name, in alphabetical order."""
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}

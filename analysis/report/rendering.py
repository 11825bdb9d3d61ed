"""Rendering of figures to PNG and PDF, in a worker process too if there is a second core.

This module imports Matplotlib lazily, so the worker starts while the parent is still importing.
"""

import gc
import pickle
import sys
from typing import Self

from loky import cpu_count
lazy from matplotlib.figure import Figure

from firstwords.agents.core.process_pool import ProcessPool
lazy from firstwords.analysis.figures.export import render_png, render_png_and_pdf

type RenderedImages = tuple[bytes, ...]  # a PNG, and a PDF if one was requested


class Renderer:
    """A context manager that renders figures while the caller creates further ones.

    A worker renders them from first to last. `collect_images` renders the rest in this process,
    from last to first. With `jobs=1`, or on one core, there is no worker.
    """

    def __init__(self, jobs: int | None = None) -> None:
        self._figures: dict[str, tuple[Figure, bool]] = {}
        self._task_ids: dict[str, int] = {}
        self._pool: ProcessPool[bytes, RenderedImages] | None = None
        if min(jobs or 2, cpu_count()) > 1:
            self._pool = ProcessPool(
                _render_pickled_figure,
                worker_count=1,
                initializer=_initialize_worker,
                # A fork would share the read offsets of any font files that Matplotlib has open.
                allow_fork="matplotlib" not in sys.modules,
                env_vars={"OPENBLAS_NUM_THREADS": "1"},
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.close()

    def add_figure(
        self, name: str, figure: Figure, portable: bool = True, include_pdf: bool = True
    ) -> None:
        """Queue `figure` under `name`. Unless it is `portable`, this process renders it."""
        self._figures[name] = figure, include_pdf
        # A categorical axis holds an itertools.count, which cannot be pickled (Matplotlib 3.11).
        has_categories = any(ax.xaxis.have_units() or ax.yaxis.have_units() for ax in figure.axes)
        if self._pool and portable and not has_categories:
            self._task_ids[name] = self._pool.submit_task(pickle.dumps(self._figures[name]))

    def collect_images(self) -> dict[str, RenderedImages]:
        """Finish rendering, and return each figure's images by name. Call this once."""
        images, names_by_task_id = {}, {}
        for name, arguments in reversed(self._figures.items()):
            task_id = self._task_ids.get(name)
            if self._pool and task_id is not None and not self._pool.cancel_task(task_id):
                names_by_task_id[task_id] = name
            else:
                images[name] = _render_figure(*arguments)
        while self._pool and names_by_task_id:
            task_id, outcome = self._pool.wait_for_outcome()
            if task_id in names_by_task_id:  # else a later figure of the same name replaced it
                name = names_by_task_id.pop(task_id)
                if isinstance(outcome, Exception):  # the worker died, or the figure raised
                    outcome = _render_figure(*self._figures[name])
                images[name] = outcome
        return images


def _initialize_worker() -> None:
    """Render an empty figure, since the first figure loads the fonts and the file backends."""
    gc.set_threshold(200_000)
    figure = Figure((1, 1), layout="constrained")
    figure.subplots()
    render_png_and_pdf(figure)


def _render_pickled_figure(pickled_figure: bytes) -> RenderedImages:
    return _render_figure(*pickle.loads(pickled_figure))


def _render_figure(figure: Figure, include_pdf: bool) -> RenderedImages:
    return render_png_and_pdf(figure) if include_pdf else (render_png(figure),)

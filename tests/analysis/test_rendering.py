"""The renderer returns the same images whichever process renders a figure."""

import os
import subprocess
import sys
import time

import pytest
from matplotlib.figure import Figure

from firstwords.analysis.figures.export import render_png_and_pdf
from firstwords.analysis.report import rendering


def create_figure(x_values):
    figure = Figure((2, 2))
    figure.subplots().plot(x_values, [1, 2])
    return figure


@pytest.mark.parametrize("worker_dies", [False, True])
def test_worker_and_parent_render_the_same_images(monkeypatch, worker_dies):
    x_values = {"first": [0, 1], "categorical": ["a", "b"], "last": [5, 9]}
    expected = {name: render_png_and_pdf(create_figure(x)) for name, x in x_values.items()}
    parent_figures = []

    def record_and_render(figure):
        parent_figures.append(figure)
        return render_png_and_pdf(figure)

    monkeypatch.setattr(rendering, "cpu_count", lambda: 2)
    monkeypatch.setattr(rendering, "render_png_and_pdf", record_and_render)
    if worker_dies:
        monkeypatch.setattr(rendering, "_render_pickled_figure", lambda _: os._exit(1))
    figures = {name: create_figure(x) for name, x in x_values.items()}
    with rendering.Renderer() as renderer:
        for name, figure in figures.items():
            renderer.add_figure(name, figure)
        deadline = time.monotonic() + 120
        while not renderer._pool.has_outcome():
            assert time.monotonic() < deadline
            time.sleep(0.05)
        assert renderer.collect_images() == expected
    assert figures["categorical"] in parent_figures
    assert (figures["first"] in parent_figures) == worker_dies


def test_figure_without_pdf_has_the_same_png():
    with rendering.Renderer(jobs=1) as renderer:
        renderer.add_figure("figure", create_figure([0, 1]), include_pdf=False)
        assert renderer.collect_images() == {
            "figure": render_png_and_pdf(create_figure([0, 1]))[:1]
        }


def test_importing_the_renderer_does_not_import_matplotlib():
    source = "import sys, firstwords.analysis.report.page; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", source], text=True).strip() == "False"

"""The docs' code runs, and the API page says what the docstrings say."""

import doctest
import inspect
import re
from pathlib import Path

import numpy as np
import pytest
import skimage.data

import napari_shadow as ns
from docs.scripts import api_page, compare_your_detector

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", ["python.md", "own-methods.md"])
def test_the_python_example_runs(page):
    names = {}
    text = (ROOT / "docs" / page).read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", text, re.S)[1], names)
    assert names["clean"].mean() > names["image"].mean()


@pytest.mark.parametrize("name", ns.__all__)
def test_a_public_names_examples_give_what_they_show(name):
    names = {"np": np, "ns": ns, "skimage": skimage}
    runner = doctest.DocTestRunner()
    for examples in doctest.DocTestFinder().find(getattr(ns, name), name, globs=names):
        runner.run(examples)
    assert runner.tries > 0
    assert runner.failures == 0


@pytest.mark.parametrize("name", ns.__all__)
def test_every_parameter_is_described(name):
    thing = getattr(ns, name)
    for function in filter(inspect.isfunction, [thing, *api_page.members(thing).values()]):
        items = api_page.items(api_page.sections(function).get("Parameters", ""))
        described = [word.lstrip("*") for names, _, _ in items for word in names.split(", ")]
        assert sorted(described) == sorted(each.name for each in api_page.parameters(function))


def test_the_api_page_is_up_to_date():
    is_current = api_page.PAGE.read_text("utf-8") == api_page.page()
    assert is_current, "run: python -m docs.scripts.api_page"


def test_the_tutorial_compares_its_own_detector(tmp_path):
    table = (compare_your_detector.follow(tmp_path) / "table.tex").read_text("utf-8")
    errors = dict(re.findall(r"(\w+) & (?:\\textbf\{)?([\d.]+).*", table))
    assert float(errors["deep"]) < float(errors["darkness"]) < 50

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(
        re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.S)[1],
        names,
    )
    assert names["clean"].mean() > names["image"].mean()
    assert (tmp_path / "site.shadowmodel").exists()

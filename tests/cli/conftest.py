import sys

import pytest

from napari_shadow.cli.main import main


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Run the command in `tmp_path`, and give its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)

    def command(*words):
        monkeypatch.setattr(sys, "argv", ["napari-shadow", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        code, text = ended.value.code, "".join(capsys.readouterr())
        return (1, text + code) if isinstance(code, str) else (code, text)

    return command

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_shadow import ShadowError
from napari_shadow.io.folders import Companions, find_sources, images_in, refuse_to_overwrite

needs_links = pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


@needs_links
def test_links_are_followed_and_whatever_is_skipped_is_named(tmp_path):
    touch(tmp_path, "in/day/a.jpg", "card/b.jpg", "card/out/b.png", "other/c.jpg")
    links = {"card": "../card", "alias": "day", "up": "..", "unplugged": "../gone", "self": "self"}
    for name, target in links.items():
        (tmp_path / "in" / name).symlink_to(target)
    notes = []
    sources = find_sources([tmp_path / "in"], [tmp_path / "card/out"], notes.append)
    assert [source.name.as_posix() for source in sources] == ["card/b", "day/a"]
    assert {Path(note.split()[2]).name for note in notes} == links.keys() - {"card"}


@needs_links
@given(st.sets(st.tuples(st.integers(0, 3), st.integers(0, 3))))
def test_every_photo_in_reach_is_found_once(links):
    reached = {0}
    for _ in range(4):
        reached |= {end for start, end in links if start in reached}
    with TemporaryDirectory() as folder:
        touch(Path(folder), *(f"{number}/{number}.jpg" for number in range(4)))
        for start, end in links:
            Path(folder, f"{start}/to{end}").symlink_to(f"../{end}")
        assert sorted(int(path.stem) for path in images_in(Path(folder, "0"))) == sorted(reached)


def test_a_mask_named_with_its_photo_s_suffix_is_found_for_that_photo_alone(tmp_path):
    touch(tmp_path, "a.jpg", "masks/a.jpg.png", "masks/a.png.png")
    (source,) = find_sources([tmp_path / "a.jpg"])
    assert Companions(tmp_path / "masks").require(source).name == "a.jpg.png"


def test_files_are_told_apart_on_a_drive_without_inodes(tmp_path, monkeypatch):
    touch(tmp_path, "a.png", "b.png")
    stat = Path.stat

    def without_inode(path, **options):
        mode, _, *others = stat(path, **options)
        return os.stat_result((mode, 0, *others))

    monkeypatch.setattr(Path, "stat", without_inode)
    refuse_to_overwrite([tmp_path / "a.png"], [tmp_path / "b.png"])
    with pytest.raises(ShadowError, match="would replace the input"):
        refuse_to_overwrite([tmp_path / "a.png"], [tmp_path / "a.png"])

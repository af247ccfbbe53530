import array_api_strict
import pytest
from PIL import Image

import napari_shadow as ns
from napari_shadow.core.backend import Device, choose_device
from napari_shadow.core.rendering import render_scene


@pytest.fixture(scope="session")
def scene():
    return render_scene(1, (240, 320))


@pytest.fixture(scope="session")
def small_scenes():
    return [render_scene(seed, (120, 160)) for seed in range(10, 18)]


@pytest.fixture(scope="session")
def trained(small_scenes):
    images, masks, free = zip(*((s.image, s.mask, s.free) for s in small_scenes), strict=True)
    return ns.train(images, masks, free=free, form="paper", steps=12, regions=200)


@pytest.fixture
def dataset(tmp_path, small_scenes):
    root = tmp_path / "set"
    for index, scene in enumerate(small_scenes[:4]):
        for folder, pixels in (
            ("images", scene.image),
            ("masks", scene.mask),
            ("free", scene.free),
        ):
            (root / folder).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(root / folder / f"yard {index}.png")
    return root


@pytest.fixture(params=["strict", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    """A stand-in whose arrays NumPy cannot silently read, and a real GPU if there is one."""
    if request.param == "strict":
        elsewhere = array_api_strict.Device("device1")
        return Device("strict", "", lambda a: array_api_strict.asarray(a, device=elsewhere))
    try:
        return choose_device("cuda")
    except ns.ShadowError as error:
        pytest.skip(str(error))

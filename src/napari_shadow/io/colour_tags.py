"""Whether a file's colour tags say that it holds linear light."""

import io

from napari_shadow.core.tone import LINEAR, SRGB

LINEAR_TRANSFER = 8  # in ITU-T H.273
LINEAR_GAMMA = 80_000  # and above, in PNG's hundred-thousandths
LINEAR_GREY = 165  # half of white shows as 188 in sRGB if it is linear, and as 128 to 146 if not


def stated_encoding(
    profile: bytes | None, png_chunks: tuple[tuple[bytes, bytes], ...]
) -> str | None:
    chunks = dict(png_chunks)
    if b"cICP" in chunks:
        is_linear = chunks[b"cICP"][1:2] == bytes([LINEAR_TRANSFER])
    elif profile and (grey := _shown_grey(profile)) is not None:
        is_linear = grey > LINEAR_GREY
    elif b"sRGB" in chunks or b"gAMA" in chunks:
        is_linear = b"sRGB" not in chunks and int.from_bytes(chunks[b"gAMA"]) >= LINEAR_GAMMA
    else:
        return None
    return LINEAR if is_linear else SRGB


def _shown_grey(profile: bytes) -> int | None:
    from PIL import Image, ImageCms

    grey = Image.new("L" if profile[16:20] == b"GRAY" else "RGB", (1, 1), "gray")
    try:
        shown = ImageCms.profileToProfile(
            grey,
            io.BytesIO(profile),
            ImageCms.createProfile("sRGB"),
            outputMode="RGB",  # type: ignore[arg-type]
        )
    except ImageCms.PyCMSError:  # a damaged profile says nothing
        return None
    return shown.tobytes()[1] if shown else None

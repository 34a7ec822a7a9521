"""The spec's images, in a form and a size that every provider takes."""

import base64
import io
from functools import lru_cache

from greensand.roles.documents.spec import Spec, SpecFile
from greensand.roles.ports import Picture

_MOST = 20
_SHARE = 0.2  # of the window
_SIDE = 1568  # pixels. Providers shrink what is larger, or charge more for it.
_LOSSLESS = 600_000  # bytes
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")


def images_of(spec: Spec) -> list[SpecFile]:
    """Those that the words point to come first, in their order."""

    def place(file: SpecFile) -> int:
        return spec.text.find(f"/{file.path}", 0, file.start) % (len(spec.text) + 1)

    return sorted((file for file in spec.files if file.kind == "image"), key=place)


def pictures_for(spec: Spec, window: int) -> tuple[Picture, ...]:
    room = min(_MOST, int(_SHARE * window) // Picture.LIKELY_TOKENS)
    return tuple(filter(None, map(_picture, images_of(spec)[:room])))


@lru_cache(maxsize=2 * _MOST)
def _picture(file: SpecFile) -> Picture | None:
    url = data_url(file.content)
    return Picture(file.path, url) if url else None


def data_url(data: bytes) -> str:
    """Empty if it is no image, or a damaged one."""
    from PIL import Image, ImageOps  # Most specs have no image.

    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as opened:
            image = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return ""
    image.thumbnail((_SIDE, _SIDE))
    # A provider may put black behind what is transparent, which hides black lines.
    flat = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    for kind in ("png", "jpeg"):
        flat.save(saved := io.BytesIO(), kind)
        if saved.tell() <= _LOSSLESS:
            break
    return f"data:image/{kind};base64,{base64.b64encode(saved.getvalue()).decode()}"

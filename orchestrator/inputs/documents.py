"""Turns a Word document, a PDF or a web page into Markdown."""

import io
import logging
import re
import zipfile
from collections.abc import Callable
from typing import Any, NamedTuple

from greensand.orchestrator.inputs.text_files import decode, require_size
from greensand.orchestrator.runtime.errors import InvalidInput

_UNPACKED = 200_000_000  # bytes of a Word document or a workbook


class Converted(NamedTuple):
    text: str
    pictures: dict[str, bytes]
    """By the names under which the text links to them."""
    lost: tuple[str, ...] = ()
    """What the text lacks, such as `page 3`."""


def is_document(data: bytes) -> bool:
    return data.startswith(b"%PDF-") or (data.startswith(b"PK\x03\x04") and b"word/" in data)


def read_document(data: bytes, name: str, pictures: str = "") -> Converted:
    """`name` opens a sentence in errors. `pictures` starts the names of those in the document."""
    read: Callable[[bytes, str, str], Converted] = _page
    if is_document(data):
        read = _pdf if data.startswith(b"%PDF-") else _word
    try:
        return read(data, name, pictures)
    except ImportError:
        raise InvalidInput(
            f"{name} is a PDF, a Word document or a web page. To read it, install greensand with "
            "its `documents` extra: in its folder, pip install '.[documents]'. Or save it as text."
        ) from None
    except InvalidInput:
        raise
    except Exception as error:  # The libraries raise all kinds for a damaged file.
        kind = "PDF" if read is _pdf else "Word document" if read is _word else "web page"
        raise InvalidInput(
            f"{name} cannot be read as a {kind}: it is damaged, or needs a password "
            f"({str(error)[:200] or type(error).__name__}). Export it again, or save it as text."
        ) from None


def require_unpacked_size(data: bytes, name: str) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        require_size(sum(entry.file_size for entry in archive.infolist()), name, _UNPACKED)


def _pdf(data: bytes, name: str, pictures: str) -> Converted:
    from greensand.orchestrator.inputs.pdf import read_pages

    logging.getLogger("pdfminer").setLevel(logging.ERROR)  # It remarks on every odd font.
    text, scanned, illustrated = read_pages(data)
    if not text.strip():
        raise InvalidInput(
            f"{name} is a PDF with no text in it, as a scan is. Run it through OCR, such as "
            "ocrmypdf, or give the document that it was made from."
        )
    lost = (*(f"page {n}" for n in scanned), *(f"a picture on page {n}" for n in illustrated))
    return Converted(text, {}, lost)


def _word(data: bytes, name: str, prefix: str) -> Converted:
    import mammoth

    require_unpacked_size(data, name)
    pictures: dict[str, bytes] = {}

    def keep(image: Any) -> dict[str, str]:
        ending = (image.content_type or "image/bin").rpartition("/")[2]
        path = f"{prefix}{len(pictures) + 1}.{''.join(filter(str.isalnum, ending))}"
        with image.open() as file:
            pictures[path] = file.read()
        return {"src": path.replace(" ", "%20")}

    styles = ["p[style-name='Title'] => h1:fresh", "strike => !"]
    styles += [f"p[style-name^='toc {level}'] => !" for level in range(1, 6)]
    styles += [
        f"p[style-name='{style}'] => pre:separator('\\n')"
        for style in ("Code", "Source Code", "HTML Preformatted")
    ]
    page = mammoth.convert_to_html(
        io.BytesIO(data),
        convert_image=mammoth.images.img_element(keep),
        style_map="\n".join(styles),
    )
    # Each line of an example is a paragraph to Word.
    return Converted(re.sub(r"(?m)^(>>> .*)\n\n(?![#|])", r"\1\n", _markdown(page.value)), pictures)


def _page(data: bytes, name: str, pictures: str) -> Converted:
    return Converted(_markdown(decode(data, name)), {})


def _markdown(html: str) -> str:
    from markdownify import markdownify

    # Escapes would change names such as `max_size`, and examples.
    return markdownify(
        html,
        heading_style="ATX",
        bullets="-",
        escape_underscores=False,
        escape_asterisks=False,
        table_infer_header=True,
        keep_inline_images_in=["td", "th", "p"],
    )

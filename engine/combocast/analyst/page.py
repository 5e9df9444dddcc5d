"""An answer as one self-contained page that can be audited."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from combocast.analyst.cells import cell, is_number, rows_of
from combocast.analyst.record import Record, Results

_SHOWN_ROWS = 200


def render_page(number: int, record: Record, results: Results) -> str:
    pages = Environment(
        loader=PackageLoader("combocast.analyst", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(cell=cell, rows_of=rows_of, is_number=is_number, inline=_inline)
    return pages.get_template("page.html").render(
        number=number, record=record, results=results.values(), shown_rows=_SHOWN_ROWS
    )


def _inline(image: bytes, file: str) -> str:
    kind = "svg+xml" if file.endswith(".svg") else "png"
    return f"data:image/{kind};base64,{b64encode(image).decode()}"

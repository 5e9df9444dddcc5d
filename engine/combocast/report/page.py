"""Fill the templates, and put the styles, scripts and data inside the page."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from combocast.inputs.wording import counted
from combocast.report import wording

_STYLES = ("page", "tables", "chart", "explorer", "print")
# They become one module, in this order.
_SCRIPTS = ("format", "dom", "data", "chart", "tooltip", "detail", "explorer", "main")


def render(**context: object) -> str:
    script = _joined(_SCRIPTS, "js")
    digest = b64encode(sha256(script.encode()).digest()).decode()
    page = _environment().get_template("page.html")
    return page.render(context, style=_joined(_STYLES, "css"), script=script, script_digest=digest)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("combocast.report"),
        autoescape=True,
        undefined=StrictUndefined,
    )
    environment.filters.update(
        amount=wording.amount,
        signed_amount=wording.signed_amount,
        percent=wording.percent,
        signed_percent=wording.signed_percent,
        relative=wording.relative,
        shortened=wording.shortened,
        counted=counted,
        thousands="{:,}".format,
        link=lambda name: f"#combo={quote(name, safe='')}",
    )
    return environment


def _joined(names: tuple[str, ...], kind: str) -> str:
    folder = files("combocast.report") / "static"
    return "\n".join((folder / f"{name}.{kind}").read_text("utf-8") for name in names)

"""The templates, the filters that word their numbers, and the files that go inside a page."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from combocast.inputs.combos import keys_named
from combocast.inputs.wording import counted
from combocast.report import wording
from combocast.scorecard import findings


def rendered(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def joined(names: Iterable[str], suffix: str) -> str:
    """The static files of these names, as one."""
    folder = files("combocast.report") / "static"
    return "\n".join((folder / f"{name}.{suffix}").read_text("utf-8") for name in names)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("combocast.report"), autoescape=True, undefined=StrictUndefined
    )
    environment.globals.update(method=findings.METHOD, findings=findings.findings)
    environment.filters.update(
        amount=wording.amount,
        signed_amount=wording.signed_amount,
        percent=wording.percent,
        signed_percent=wording.signed_percent,
        points=lambda share: wording.signed_percent(share).removesuffix("%"),
        component=wording.component,
        relative=wording.relative,
        shortened=wording.shortened,
        label=lambda name: wording.label_of(keys_named(name)),
        counted=counted,
        thousands="{:,}".format,
        link=lambda name: f"#combo={quote(name, safe='')}",
        name=findings.name_of,
        verdict=findings.verdict,
    )
    return environment

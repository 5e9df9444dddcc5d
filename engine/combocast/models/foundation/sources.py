"""Where each model runs. The driver decides, and workers get the answer with any credentials."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from combocast.core.errors import UserError
from combocast.models.foundation.endpoints import ChronosEndpoint, TimesFMEndpoint
from combocast.models.foundation.question import Source
from combocast.models.foundation.remote import Address
from combocast.models.foundation.roster import FOUNDATION_MODELS
from combocast.models.foundation.timegpt import TimeGPT
from combocast.models.foundation.weights import Chronos2, ChronosBolt, TimesFM
from combocast.models.needs import Needs

Sources = Mapping[str, Source]


def find_sources(models: Sequence[str], folder: str | None) -> Sources:
    """Loads and sends nothing. Raises UserError, with the remedy, if a model cannot run."""
    return {model: _source(model, folder) for model in models}


def _source(model: str, folder: str | None) -> Source:
    family = FOUNDATION_MODELS[model].family
    if family == "timegpt":
        Needs("timegpt", ("nixtla",), ("NIXTLA_API_KEY",)).require(model)
        return TimeGPT(Address.of("NIXTLA_BASE_URL", "NIXTLA_API_KEY", "https://api.nixtla.io"))
    url, token = f"{family.upper()}_API_URL", f"{family.upper()}_API_TOKEN"
    if os.environ.get(url) and not folder:
        Needs(variables=(token,)).require(model)
        address = Address.of(url, token)
        return ChronosEndpoint(address, model) if family == "chronos" else TimesFMEndpoint(address)
    location = _weights(model, folder)
    Needs("foundation", (family, "torch")).require(model)
    if family == "timesfm":
        return TimesFM(location)
    return Chronos2(location) if model == "chronos2" else ChronosBolt(location)


def _weights(model: str, folder: str | None) -> str:
    repository = FOUNDATION_MODELS[model].repository
    if not folder:
        return repository
    own = Path(folder, model)
    if not (own / "config.json").is_file():
        raise UserError(
            f"foundation_weights has no {model}: {own / 'config.json'} is missing. "
            f'Fetch it with: hf download {repository} --local-dir "{own}"'
        )
    return str(own)

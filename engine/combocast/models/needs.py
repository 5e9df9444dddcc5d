"""What a model needs beyond the base install."""

import os
from dataclasses import dataclass
from importlib.util import find_spec

from combocast.core.errors import UserError


@dataclass(frozen=True)
class Needs:
    extra: str = ""
    modules: tuple[str, ...] = ()  # top-level ones, which the extra installs
    variables: tuple[str, ...] = ()  # of the environment

    def unmet(self) -> str | None:
        """The remedy, if something is missing. Imports nothing."""
        remedies = []
        if not all(map(find_spec, self.modules)):
            remedies.append(f'run pip install "combocast[{self.extra}]"')
        if unset := [name for name in self.variables if not os.environ.get(name)]:
            remedies.append(f"set {' and '.join(unset)}")
        return ", and ".join(remedies) or None

    def require(self, model: str) -> None:
        if remedy := self.unmet():
            raise UserError(f"The model {model} is not available here: {remedy}.")

"""Open any source as a table whose cells are still as the user wrote them."""

from combocast.inputs.sources.opening import open_source
from combocast.inputs.sources.raw import Raw, Sought

__all__ = ["Raw", "Sought", "open_source"]

"""Settings for hierarchies, reconciliation and overrides."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from combocast.settings.data import DataSettings
from combocast.settings.group import Mark

Aggregation = Literal["mean", "sum", "min", "max"]
MethodChoice = Literal[
    "auto", "bottom_up", "mint_structural", "mint_variance", "mint_shrink", "mint_average"
]


class HierarchySettings(DataSettings):
    allow_hierarchical_forecast: bool = False
    hierarchy: tuple[str, ...] | None = Field(None, min_length=1)
    reconciliation_method: MethodChoice = "auto"
    regressor_aggregation: dict[str, Aggregation] = Field(default_factory=dict)
    # It acts through its content, which has its own fingerprint.
    overrides: Annotated[str | None, Mark.OPERATIONAL, Mark.LOCATION] = None

    @property
    def chains(self) -> list[list[str]]:
        """The declared hierarchy: each entry's keys, from the top down."""
        return [
            [entry] if entry in self.combo_variables else [key.strip() for key in entry.split(">")]
            for entry in self.hierarchy or ()
        ]

    @model_validator(mode="before")
    @classmethod
    def _declaring_allows(cls, values: Any) -> Any:
        if not isinstance(values, dict) or not (declared := values.get("hierarchy")):
            return values
        entries = [declared] if isinstance(declared, str) else declared
        return {"allow_hierarchical_forecast": True, **values, "hierarchy": entries}

    @model_validator(mode="after")
    def _hierarchy_names_keys(self) -> Self:
        named = [key for chain in self.chains for key in chain]
        if named and not self.allow_hierarchical_forecast:
            raise ValueError(
                "hierarchy is set but allow_hierarchical_forecast is off: turn it on, "
                "or set hierarchy to null"
            )
        for key in named:
            if key not in self.combo_variables:
                raise ValueError(
                    f"hierarchy names {key!r}, which is not among the combo_variables "
                    f"{list(self.combo_variables)}; write it like [Region > Country, Product]"
                )
        return self

    @model_validator(mode="after")
    def _aggregation_names_regressors(self) -> Self:
        for name in self.regressor_aggregation:
            if name not in self.external_regressors:
                raise ValueError(
                    f"regressor_aggregation names {name!r}: add it to external_regressors"
                )
        return self

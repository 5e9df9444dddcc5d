"""Delta tables through delta-rs, with the credentials that their location needs."""

from deltalake import DeltaTable

from combocast.storage.azure import Account, is_azure


def storage_options(location: str) -> dict[str, str] | None:
    """For other stores, delta-rs reads their usual variables."""
    return Account.of(location).delta_options() if is_azure(location) else None


def is_table(location: str) -> bool:
    return DeltaTable.is_deltatable(location, storage_options(location))


def open_table(location: str) -> DeltaTable:
    return DeltaTable(location, storage_options=storage_options(location))

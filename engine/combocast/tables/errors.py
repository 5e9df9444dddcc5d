"""The measures of error, for a query that pools rows with an `actual`."""


def missed(forecast: str = "forecast") -> str:
    return f"sum(abs({forecast} - actual))"


def excess() -> str:
    return "sum(forecast - actual)"


def volume() -> str:
    return "sum(abs(actual))"


def wmape(forecast: str = "forecast") -> str:
    """Null where nothing happened, since no percentage describes that."""
    return f"{missed(forecast)} / nullif({volume()}, 0)"


def bias() -> str:
    """Above zero where the forecast ran high."""
    return f"{excess()} / nullif({volume()}, 0)"

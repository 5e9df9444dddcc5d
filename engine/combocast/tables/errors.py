"""The measures of error, for a query that pools rows with an `actual`."""


def missed(forecast: str = "forecast", actual: str = "actual") -> str:
    return f"sum(abs({forecast} - {actual}))"


def volume(actual: str = "actual") -> str:
    return f"sum(abs({actual}))"


def wmape(forecast: str = "forecast") -> str:
    """Null where nothing happened, since no percentage describes that."""
    return f"{missed(forecast)} / nullif({volume()}, 0)"


def bias(forecast: str = "forecast") -> str:
    """Above zero where the forecast ran high."""
    return f"sum({forecast} - actual) / nullif({volume()}, 0)"

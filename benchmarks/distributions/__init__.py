"""How well the quantiles, sums and means hold. Run `python -m benchmarks.distributions`."""

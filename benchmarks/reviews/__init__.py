"""Whether an LLM that reviews forecasts makes them better, and at what cost."""

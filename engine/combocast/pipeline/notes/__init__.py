"""Have the LLM read a job's notes and review its forecasts, and apply what comes of that."""

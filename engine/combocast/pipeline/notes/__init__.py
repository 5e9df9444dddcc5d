"""Have the LLM read a job's notes, and forecast again with the events that come of them."""

"""Questions about a project: in SQL, or in plain English through code that an LLM writes."""

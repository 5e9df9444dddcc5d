"""The jobs, each a short sequence of stages, and the life that they share."""

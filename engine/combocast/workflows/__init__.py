"""The jobs, each a short sequence of stages. Any stage can be run again after a crash."""

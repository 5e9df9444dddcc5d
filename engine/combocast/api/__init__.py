"""The Python API, with finnts's function and argument names."""

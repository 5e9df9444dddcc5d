import pytest


@pytest.fixture(scope="module")
def anyio_backend():
    return "asyncio"


@pytest.fixture
def airline():
    from sktime.datasets import load_airline

    return load_airline()

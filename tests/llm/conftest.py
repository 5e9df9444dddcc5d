import os

import pytest

PROVIDERS = ("OPENAI_", "AZURE_OPENAI_", "ANTHROPIC_", "GEMINI_", "DATABRICKS_")


@pytest.fixture(autouse=True)
def no_real_credentials(monkeypatch):
    for name in [name for name in os.environ if name.startswith(PROVIDERS)]:
        monkeypatch.delenv(name)

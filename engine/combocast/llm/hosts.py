"""Which provider an address belongs to, and so which of the environment's keys it may be sent."""

from urllib.parse import urlsplit

OPENAI_KEY, AZURE_KEY = "OPENAI_API_KEY", "AZURE_OPENAI_API_KEY"

# With their subdomains, such as eu.api.openai.com.
DOMAINS_BY_KEY = {
    OPENAI_KEY: ("api.openai.com",),
    AZURE_KEY: ("openai.azure.com", "cognitiveservices.azure.com", "services.ai.azure.com"),
    "ANTHROPIC_API_KEY": ("api.anthropic.com",),
    "GEMINI_API_KEY": ("generativelanguage.googleapis.com",),
    "DATABRICKS_TOKEN": ("cloud.databricks.com", "gcp.databricks.com", "azuredatabricks.net"),
}


def own_key_variable(url: str) -> str | None:
    """The variable of the provider whose host this is. None for any other server."""
    host = f".{urlsplit(url).hostname}"
    for variable, domains in DOMAINS_BY_KEY.items():
        if any(host.endswith(f".{domain}") for domain in domains):
            return variable
    return None

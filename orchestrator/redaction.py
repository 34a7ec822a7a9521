"""Keeps the keys in the environment out of all that is written or shown."""

import json
import os
import re

_SECRET_NAME = re.compile(r"(KEY|KEY_ID|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)


def redact(text: str) -> str:
    """`text`, which may be JSON, with each key replaced by the name of its variable."""
    secrets = {os.environ[name].strip(): name for name in os.environ if _SECRET_NAME.search(name)}
    real = [value for value, name in secrets.items() if _looks_secret(name, value)]
    for secret in sorted(real, key=len, reverse=True):
        label = "[" + re.sub(r"\W", "_", secrets[secret]) + "]"
        text = text.replace(json.dumps(secret)[1:-1], label).replace(secret, label)
    return text


def _looks_secret(name: str, value: str) -> bool:
    # Local services take stand-ins such as "not-needed" or "password123". Replacing those, or a
    # path or a number, would damage code that happens to hold the same text.
    if len(value) < 8 or value.isdigit() or value.startswith(("/", "~")):
        return False
    is_key = name.upper().endswith("API_KEY") and any(c.isdigit() for c in value)
    return len(value) >= 16 or value.startswith("sk-") or is_key

"""The roles: their documents, prompts and reply parsing."""

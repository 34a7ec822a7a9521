"""Searches for a better graph, settings or prompt, and says whether the gain is real."""

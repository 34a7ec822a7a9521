"""Runs the analyst's scripts, and holds a draft to its sources."""

"""Runs a build: settings, journal, budget, pipeline and delivery."""

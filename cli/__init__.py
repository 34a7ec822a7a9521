"""Typer commands and the terminal display."""

"""Serves greensand to other programs. Like the commands, a server has no logic of its own."""

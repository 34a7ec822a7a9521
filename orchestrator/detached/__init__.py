"""Runs that outlive whoever started them. A run's id is its folder."""

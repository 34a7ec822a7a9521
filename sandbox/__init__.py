"""Runs untrusted Python projects in throwaway containers."""

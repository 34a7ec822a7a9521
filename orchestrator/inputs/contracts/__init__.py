"""Reads the OpenAPI files and JSON Schemas of a spec."""

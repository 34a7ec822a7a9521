"""Imported once by the fork server, so that 60 processes do not each wait for litellm."""

from greensand.orchestrator.runtime.models import catalog
from greensand.sandbox import client  # noqa: F401

catalog.load_litellm()

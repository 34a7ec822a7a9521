"""Where things are in the container."""

SCRATCH = "/tmp"
PROJECT = "/tmp/project"
STATE = "/tmp/.greensand"
TRAFFIC = f"{STATE}/traffic"

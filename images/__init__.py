"""The Dockerfiles, and the code that lives in the container. The host only copies it."""

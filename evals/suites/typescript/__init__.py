"""The suites whose tasks are in TypeScript."""

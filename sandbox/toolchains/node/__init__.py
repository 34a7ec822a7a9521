"""The Node toolchain, for TypeScript and JavaScript."""

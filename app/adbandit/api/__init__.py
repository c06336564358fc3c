"""The HTTP interface, and the only importer of FastAPI."""

"""Readers for the files that people hand to the commands: counts, worlds and TOML."""

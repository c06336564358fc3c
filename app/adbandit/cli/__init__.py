"""The `adbandit` command. Modules here import heavy libraries only when their command runs."""

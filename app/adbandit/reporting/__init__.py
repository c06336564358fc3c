"""Statistics and tables for the API, the dashboard and the command line."""

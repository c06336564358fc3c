"""The site's plan: from counts to what each slot should serve. Only `service` does any I/O."""

"""The calls that pages make: no key, any origin, no cookies."""

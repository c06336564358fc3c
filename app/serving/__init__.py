"""Choosing an ad, signing its token, and counting impressions, views and clicks."""

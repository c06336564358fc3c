"""Campaigns, ads and slots: what is valid, and who may serve when. Pure functions only."""

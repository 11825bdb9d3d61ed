"""Adapters that run a user's class as a strategy, interpreted or compiled."""

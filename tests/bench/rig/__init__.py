"""Starts servers on loopback, generates load and measures their resource usage."""

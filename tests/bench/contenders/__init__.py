"""sessiongate and its alternatives, each behind the same web server."""

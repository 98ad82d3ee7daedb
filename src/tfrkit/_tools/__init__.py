"""The jobs behind the commands. Each takes paths and returns a report."""

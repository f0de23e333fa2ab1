"""The head-driven model: its tables, its search and its chart."""

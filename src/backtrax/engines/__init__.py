"""The search engines. None depends on a specific problem."""

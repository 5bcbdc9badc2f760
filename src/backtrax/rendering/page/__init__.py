"""The offline HTML page. `builder.py` assembles it, and `scripts/main.js` is its entry point."""

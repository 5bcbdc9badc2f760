"""The interfaces that problems, engines and schedulers share."""

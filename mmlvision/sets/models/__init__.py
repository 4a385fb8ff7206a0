"""The sets that only the estimators use."""

"""Questions asked of estimators."""

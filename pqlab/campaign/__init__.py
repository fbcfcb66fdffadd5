"""Running a study: shuffle its trials, measure and save each, and resume after an interruption."""

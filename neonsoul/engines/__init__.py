"""The engines, which say what passages mean and what belongs together."""

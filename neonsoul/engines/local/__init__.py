"""The keyless engine: hub encoders with small trained parts."""

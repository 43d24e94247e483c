"""The OpenAI chat wire format."""

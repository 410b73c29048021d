"""Newton's model: how it is built, overridden, cut up and serialized."""

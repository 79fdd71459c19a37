"""Encoders turn items into features. Each medium chooses among them."""

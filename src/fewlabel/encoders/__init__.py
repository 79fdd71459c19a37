"""Items to features. Each medium chooses among these encoders."""

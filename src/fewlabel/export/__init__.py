"""What leaves a project: labelled tables and saved models."""

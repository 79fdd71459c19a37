"""A project's audits: running them, and what they show."""

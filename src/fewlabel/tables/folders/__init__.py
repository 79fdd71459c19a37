"""Folders of pictures, documents or tables, and archives of them."""

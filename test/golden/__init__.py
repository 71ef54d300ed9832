"""Files that version 0.1.0 (commit 4dff26a) wrote or read, which later versions must still open.

Never write `files/` again with newer code: add files beside them for a new format.
"""

"""Files that released versions wrote or read, which later versions must still open.

`files/` is of 0.1.0 (commit 4dff26a), and `files/0.2.0/` of 0.2.0 (commit dae3fcf). Never write
them again with newer code: add files beside them for a new format.
"""

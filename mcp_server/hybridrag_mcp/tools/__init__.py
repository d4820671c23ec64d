"""The tools, one file each. A tool's `call` has the docstring that an assistant sees."""

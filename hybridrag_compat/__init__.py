"""Keeps the module, class and function names of earlier releases working.

`table` says where each name is now, `finder` serves the names from it, and the other modules are adapters
for what was reshaped. An adapter is imported only when a program asks for its name.
"""

"""The Jobs. They do all work on files and documents, so that the operator never holds one.

The operator gives a Job a task (`task.py`). The Job runs it (`run.py`), and reports its progress and its
result in the state index (`job.py`). The other modules carry out the tasks.
"""

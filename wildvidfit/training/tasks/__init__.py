"""One module a task. A recipe's `task: NAME` is the class `TASK` in the module NAME."""

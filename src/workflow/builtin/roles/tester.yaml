description: Writes a task's failing tests before it is implemented
writes: tests

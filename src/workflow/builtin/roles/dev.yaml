description: Implements a task under all the gates
writes: all

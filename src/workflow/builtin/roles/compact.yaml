description: Rewrites the project's memory, shorter
rewrites_memory: true

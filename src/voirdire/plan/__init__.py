"""From items to calls: prompts, the reply format and the worst-case cost."""

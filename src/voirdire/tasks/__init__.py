"""Each shape of task: what is asked, and how an answer is written and read."""

"""Each shape of task: what is asked, and how an answer is written and read."""

from voirdire.design.task import Task
from voirdire.tasks.pair import PairTask
from voirdire.tasks.single import SingleTask

TaskShape = PairTask | SingleTask


def task_of(spec: Task) -> TaskShape:
    return SingleTask(spec) if spec.is_single else PairTask(spec)

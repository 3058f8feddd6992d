import os
import subprocess
import sys
import time

import psutil
import pytest

from fibril_simulation.studies.workers import WorkerHungError, local_workers


def wait_until_gone(pid):
    while psutil.pid_exists(pid):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.01)


def test_a_hung_task_is_ended_and_the_next_one_runs():
    with local_workers(time.sleep, 1, timeout=2) as workers:
        done = dict(workers.each([1000, 0]))
    with pytest.raises(WorkerHungError, match="more than 2 s"):
        done[1000].result()
    assert done[0].result() is None


@pytest.mark.timeout(60)
def test_a_killed_study_leaves_no_worker_and_none_of_its_children():
    program = (
        "import os\nfrom fibril_simulation.studies.workers import local_workers\n"
        "with local_workers(os.system, 1) as workers:\n"
        "    list(workers.each(['echo $PPID $$; exec sleep 100']))"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as study:
        pids = [int(each) for each in study.stdout.readline().split()]
        study.kill()
    assert len(pids) == 2 and os.getpid() not in pids
    for pid in pids:
        wait_until_gone(pid)

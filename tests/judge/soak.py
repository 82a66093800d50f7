"""`make soak`: the judge at length, in rounds, so that no conversation outgrows the model's context."""

import argparse
import shutil
import sys
import tempfile
from collections import Counter

from tests.judge import trial

DAEMON_KILLS, DSH_KILLS = 50, 5  # in each round


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1, help="of the first round")
    options = parser.parse_args()
    total = Counter()
    for seed in range(options.seed, options.seed + options.rounds):
        folder = tempfile.mkdtemp(prefix="soak-", dir="/var/tmp")
        counts = trial.run(folder, seed, DAEMON_KILLS, DSH_KILLS)
        total += trial.total(counts)
        if faults := trial.faults_in(counts):
            print(f"seed {seed}: {faults}; its files are in {folder}", flush=True)
        else:
            print(f"seed {seed}: {trial.total(counts)['events']} events, no fault", flush=True)
            shutil.rmtree(folder)
    print(
        f"{options.rounds * DAEMON_KILLS} kills of the daemon, {options.rounds * DSH_KILLS} of dsh, "
        f"{total['events']} events: "
        + ", ".join(f"{total[fault]} {fault}" for fault in trial.FAULTS)
        + f"; {total['repeats']} notices came twice"
    )
    return any(total[fault] for fault in trial.FAULTS)


if __name__ == "__main__":
    sys.exit(main())

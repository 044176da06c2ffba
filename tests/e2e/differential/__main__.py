import argparse
import sys
from pathlib import Path

from .compare import SETTINGS, run_round

parser = argparse.ArgumentParser(prog="differential", description="Compares counterdb with SQLite on random queries.")
parser.add_argument("--shell", required=True, help="the counterdb program")
parser.add_argument("--queries", type=int, default=10000)
parser.add_argument("--seed", type=int, default=1, help="of the first round; every fifth has tables of several blocks")
parser.add_argument("--save", type=Path, help="a folder for a script that shows each difference")
args = parser.parse_args()

done = found = 0
for seed in range(args.seed, sys.maxsize):
    if done >= args.queries:
        break
    large = seed % 5 == 0
    count = 100 if large else 225
    differences, _ = run_round(args.shell, seed, count, large, [SETTINGS[seed % len(SETTINGS)]])
    for difference in differences:
        found += 1
        print(f"[{found}] {difference}\n", flush=True)
        if args.save:
            args.save.mkdir(exist_ok=True)
            (args.save / f"{found}.sql").write_text("".join(f"{sql};\n" for sql in [*difference.setup, difference.sql]))
    done += count
print(f"{done} queries, {found} differences")
sys.exit(found > 0)

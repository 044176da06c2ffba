"""Reading perf's intervals by their pattern gives what reading line by line gives, in whole and in damaged files."""

import random

import pytest

EVENTS = ["cycles", "instructions", "task-clock", "L1-dcache-load-misses", "cpu/event=0x3c,umask=1/", "r01c2", "cycles",
          "cpu_core/cycles/", "cpu_atom/cycles/", "cpu-clock"]
NOISE = ["", "hello 42", "12 apples", "# started on Fri Nov  5 14:44:30 2021", "\033[1mdone\033[0m",
         "#           time             counts unit events"]


def csv_line(time, cpu, count, unit, event, pct, metric, separator=","):
    place = [f"CPU{cpu}"] if cpu is not None else []
    return separator.join([time, *place, count, unit, event, str(int(pct * 1e6)), f"{pct:.2f}", *(metric or ["", ""])])


def text_line(time, cpu, count, unit, event, pct, metric):
    whole, mark, fraction = count.partition(".")
    count = f"{int(whole):,}{mark}{fraction}" if whole.isdigit() else count
    line = f"{time} {'' if cpu is None else f'CPU{cpu}':<6}{count:>18} {unit:<4} {event:<32}"
    percentage = f" ({pct:.2f}%)" if pct < 100 else ""
    if metric and event == "instructions":
        return f"{line} # {metric[0]:>8} {metric[1]}\n{time} {'':>60} #   0.25  stalled cycles per insn{percentage}"
    return line + (f" # {metric[0]:>8} {metric[1]}" if metric else "") + percentage


def german_line(time, *fields):
    return text_line("@", *fields).translate({ord(","): ".", ord("."): ","}).replace("@", time)


def json_line(time, cpu, count, unit, event, pct, metric):
    count = count if count.startswith("<") else f"{float(count):f}"
    place = f'"cpu" : "{cpu}", ' if cpu is not None else ""
    end = f', "metric-value" : "{metric[0]}", "metric-unit" : "{metric[1]}"' if metric else ""
    return (f'{{"interval" : {time.strip()}, {place}"counter-value" : "{count}", "unit" : "{unit}", '
            f'"event" : "{event}", "event-runtime" : {int(pct * 1e6)}, "pcnt-running" : {pct:.2f}{end}}}')


SPELLINGS = {"csv": csv_line, "semicolons": lambda *fields: csv_line(*fields, ";"), "text": text_line,
             "german": german_line, "json": json_line}


def write_run(rng, spell):
    events, cpus = rng.sample(EVENTS, rng.randint(1, 5)), rng.choice([[None], range(3), range(9, 12)])
    elapsed, multiplexed = rng.choice([0, 8, 97]), rng.random() < 0.5
    for _ in range(rng.randint(40, 90)):
        elapsed += rng.uniform(0.1, 0.11)
        for event in events:
            for cpu in cpus:
                count, unit = str(rng.randrange(10 ** rng.choice([1, 3, 4, 6, 7] * 30 + [12, 16, 19]))), ""
                if event == "task-clock":
                    count, unit = f"{rng.uniform(0, 2000):.2f}", "msec"
                pct = rng.uniform(0, 100) if multiplexed else 100
                if rng.random() < 0.02:
                    count, pct = rng.choice(["<not counted>", "<not supported>"]), rng.choice([0, 100])
                metric = len(event) > 9 and [f"{rng.uniform(0, 120):.2f}", rng.choice(["K/sec"] * 9 + ["M/sec"])]
                yield from spell(f"{elapsed:16.9f}", cpu, count, unit, event, pct, metric).split("\n")


def damage(rng, lines):
    at = rng.randrange(len(lines) - 1)
    line, place = lines[at], rng.randrange(len(lines[at]) + 1)
    lines[at:at + 1] = rng.choice([
        [], [line, line], [line, rng.choice(NOISE)], [line, rng.choice(NOISE)], [line[:place]], [line + lines[at + 1]],
        [line[:place] + rng.choice("0123456789 ,.#") + line[place:]], [line[:place] + line[place + 1:]],
        [line[:place] + rng.choice("09/:.x") + line[place + 1:]]])


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_patterns_change_no_row_and_no_error(shell, spelling, files=24):
    rng, script = random.Random(spelling), "CREATE TABLE printed AS SELECT * FROM read_perf('0.txt') LIMIT 0;\n"
    for number in range(files):
        lines = [line for _ in range(rng.randint(1, 2)) for line in write_run(rng, SPELLINGS[spelling])]
        for _ in range(number % 4):
            damage(rng, lines)
        (shell.folder / f"{number}.txt").write_bytes((rng.choice(["\n", "\n", "\r\n"]).join(lines + [""])).encode())
        script += f"INSERT INTO printed SELECT * FROM read_perf('{number}.txt');\nIMPORT '{number}.txt';\n"
    script += "SELECT * FROM printed;\nSELECT * FROM samples;\n"
    used = "SELECT used FROM sys.optimizations WHERE name = 'perf_patterns';"
    fast = shell.run("--csv", "--threads=3", input=f"SET debug_small_thresholds = on;\n{script}{used}")
    general = shell.run("--csv", input=f"SET disabled_optimizations = 'perf_patterns';\n{script}{used}")
    assert fast.stdout.split()[-1] == "t" and general.stdout.split()[-1] == "f"
    assert fast.stderr == general.stderr and 0 < general.stderr.count("ERROR") < files
    assert fast.stdout.split("\n")[:-2] == general.stdout.split("\n")[:-2]

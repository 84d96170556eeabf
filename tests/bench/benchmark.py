"""Prints hsdump's costs beside the program's own major GC (G). Start it with scripts/benchmark."""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from measure import Cost, Program, ask, cool, first_screen, run, touch_memory, unpageable_peak

PROJECT = Path(__file__).resolve().parents[2]
HSDUMP = PROJECT / "build/bin/hsdump"
PROGRAMS = PROJECT / "build/bench"
ACCOUNTS = 1_000_000
IDLE_ROUNDS = 61
WRITER_ROUNDS = 11
LEAST_USER_SECONDS = 0.1  # GNU time gives hundredths
SHAPES = {
    "list": 50_000_000,
    "array": 50_000_000,
    "bytes": 4_400_000_000,
    "threads": 100_000,
    "stack": 1_000_000_000,
}
TARGETS = {
    "pause, by signal": "0.15 G",
    "pause, by PID": "0.6 G",
    "signal to file": "3.5 G",
    "capture PID to file": "4.5 G",
    "census": "0.25 G, 64 MB",
    "convert --to hp": "0.5 G, 64 MB",
    "diff by band": "1 G",
    "info": "0.2 G",
    "show --no-retained": "0.2 G",
    "first retainer path": "2 G",
    "dominators": "3 G, 20 B",
    "leaks": "4 G",
    "memory": "3 G, 8 B",
    "diff --holders": "6 G",
    "duplicates": "5 G, 24 B",
    "report": "6 G",
    "query: census": "10 G",
    "opening the report": "1 s",
    "index": "6 G",
    "convert --to pprof": "12 G, 28 B",
}
INDEXED = ["first retainer path", "dominators", "leaks", "containers", "opening explore"]
TARGETS |= {f"{name}, indexed": "0.3 G" for name in INDEXED}
# On Accounts, the first band is that of list cells, which are most of its objects.
INDEXED_QUERIES = {
    "query: ten largest": "select * from objects where name = '{band}' "
    "order by retained_bytes desc limit 10",
    "query: by address": "select * from objects join edges on source = id or target = id "
    "where address = {address}",
}
TARGETS |= {f"{name}, indexed": "0.5 G" for name in INDEXED_QUERIES}


Words = list[str | Path]


@dataclass
class Figures:
    major_gc_seconds: float
    info: dict[str, int] = field(default_factory=dict)
    writer_bytes: int = 0
    costs: dict[str, Cost] = field(default_factory=dict)


def compile_program(source: Path, linked: bool = True) -> str:
    folder = PROGRAMS / (source.stem + ("" if linked else "-plain"))
    folder.mkdir(parents=True, exist_ok=True)
    writer = ask(HSDUMP, "ghc-flags", "--dir", folder / "writer")["flags"] if linked else []
    # Without -I0 a program that idles goes on with major collections.
    flags = ["-v0", "-O", "-threaded", "-rtsopts", "-with-rtsopts=-T -I0", f"-i{source.parent}"]
    output = ["-outputdir", folder, "-o", folder / source.stem]
    subprocess.run(["ghc", *flags, *map(str, output), str(source), *writer], check=True)
    return str(folder / source.stem)


def pause_of(dump: Path) -> float:
    return float(ask(HSDUMP, "info", dump)["pause_ns"]) / 1e9


def measure_capture(
    program: Program, folder: Path, repeats: int, cools: bool = False
) -> tuple[Figures, Path]:
    dumps = [program.dump() for _ in range(repeats)]
    figures = Figures(program.major_gc_seconds, ask(HSDUMP, "info", dumps[0][0]))
    samples: dict[str, list[float]] = {
        "pause, by signal": [pause_of(path) for path, _ in dumps],
        "pause, by PID": [],
        "signal to file": [took for _, took in dumps],
        "capture PID to file": [],
    }
    copy = folder / "by-pid.hsd"
    for _ in range(repeats):
        cool(figures.info["live_bytes"] if cools else 0)
        start = time.monotonic()
        if ask(HSDUMP, "capture", str(program.pid), "-o", copy)["spilled"]:
            print("A copy by PID did not fit in memory, and went to disk.")
        samples["capture PID to file"].append(time.monotonic() - start)
        samples["pause, by PID"].append(pause_of(copy))
    figures.costs = {name: Cost(statistics.median(each), 0) for name, each in samples.items()}
    figures.writer_bytes = program.writer_peak_bytes()
    return figures, dumps[0][0]


def commands_on(dump: Path, needle: str) -> tuple[dict[str, Words], dict[str, Words]]:
    """Those to run without an index, the last of which makes one, and those to run with it."""
    band = ask(HSDUMP, "census", dump, "--top", "1")["bands"][0]["name"]
    needle = needle or band
    address = ask(HSDUMP, "retainers", dump, needle)["paths"][0]["steps"][-1]["address"]
    commands: dict[str, Words] = {
        "census": ["census", dump],
        "convert --to hp": ["convert", "--to", "hp", dump],
        "diff by band": ["diff", "--by", "closure-type", dump, dump],
        "info": ["info", dump],
        "show --no-retained": ["show", "--no-retained", dump, address],
        "first retainer path": ["retainers", dump, address],
        "dominators": ["dominators", dump],
        "leaks": ["leaks", dump],
        "containers": ["containers", dump],
        "convert --to pprof": ["convert", "--to", "pprof", dump],
        "memory": ["memory", dump],
        "diff --holders": ["diff", "--holders", dump, dump],
        "duplicates": ["duplicates", dump],
        "query: census": ["query", dump, "select name, sum(bytes) from objects group by name"],
        "report": ["report", "-o", dump.with_suffix(".html"), dump],
        "index": ["index", dump],
    }
    indexed = {name: commands.get(name, ["explore", dump]) for name in INDEXED}
    for name, sql in INDEXED_QUERIES.items():
        indexed[name] = ["query", dump, sql.format(band=band, address=address)]
    return commands, {f"{name}, indexed": words for name, words in indexed.items()}


def in_turn(
    tables: list[dict[str, Words]], heaps: list[Figures], repeats: int, cools: bool = False
) -> None:
    """Gives each heap its best cost for each row. They alternate, as the machine's speed drifts."""
    for name in tables[0]:
        for table, figures in list(zip(tables, heaps)) * repeats:
            cost = (first_screen if table[name][0] == "explore" else run)(HSDUMP, *table[name])
            if name not in figures.costs or cost.seconds < figures.costs[name].seconds:
                figures.costs[name] = cost
            cool(cost.peak_bytes if cools else 0)


def measure_commands(dumps: list[Path], heaps: list[Figures], needle: str, repeats: int) -> None:
    plain, indexed = zip(*(commands_on(dump, needle) for dump in dumps))
    in_turn(list(plain), heaps, repeats, cools=len(dumps) > 1)
    os.sync()  # or the next rows would also time the writing back of the index
    for dump, figures in zip(dumps, heaps):
        timer, page = PROJECT / "tests/web/time_report.js", dump.with_suffix(".html")
        seconds = float(subprocess.check_output(["node", timer, page, str(repeats)]))
        figures.costs["opening the report"] = Cost(seconds, 0)
    in_turn(list(indexed), heaps, repeats)


def measure(
    command: list[str], needle: str = "", busy: bool = False, repeats: int = 3, more_starts: int = 0
) -> Figures:
    with tempfile.TemporaryDirectory() as name:
        with Program(command, Path(name), busy) as program:
            figures, dump = measure_capture(program, Path(name), repeats)
        measure_commands([dump], [figures], needle, repeats)
        # A program times only one collection, and one is too few to divide by.
        collections = [figures.major_gc_seconds]
        for _ in range(more_starts):
            with Program(command, Path(name)) as program:
                collections.append(program.major_gc_seconds)
        figures.major_gc_seconds = statistics.median(collections)
    return figures


def measure_together(commands: list[list[str]], needle: str, repeats: int) -> list[Figures]:
    heaps, dumps = [], []
    with tempfile.TemporaryDirectory() as name:
        for command in commands:
            with Program(command, Path(name)) as program:
                figures, dump = measure_capture(program, Path(name), repeats, cools=True)
            live = figures.info["live_bytes"]
            cool(3 * live)  # the collector's two spaces, and the copy
            figures.costs["control: touching the bytes"] = touch_memory(live)
            cool(live)
            heaps.append(figures)
            dumps.append(dump)
        measure_commands(dumps, heaps, needle, repeats)
    return heaps


def print_figures(title: str, figures: Figures) -> None:
    live, objects = figures.info["live_bytes"], figures.info["live_objects"]
    gc = figures.major_gc_seconds
    print(f"\n{title}: {live / 1e6:.0f} MB live, {objects:,} objects, G = {gc:.3f} s")
    print(f"{'':30}{'seconds':>9}{'G':>8}{'peak MB':>9}{'B/object':>10}  target")
    for name, cost in figures.costs.items():
        peak = cost.peak_bytes
        memory = f"{peak / 1e6:9.0f}{peak / objects:10.1f}" if peak else " " * 19
        target = TARGETS.get(name, "")
        print(f"{name:30}{cost.seconds:9.3f}{cost.seconds / gc:8.2f}{memory}  {target}")
    size = figures.info["file_bytes"]
    print(f"file size: {size / 1e6:.1f} MB, 1/{live / size:.1f} of live bytes")
    print(f"writer's memory: {100 * figures.writer_bytes / live:.1f}% of live bytes", flush=True)


def print_scaling(title: str, tenth: Figures, whole: Figures) -> None:
    print(f"\n{title}: {whole.info['live_bytes'] / 1e6:.0f} MB live against a tenth (target: 12)")
    print(f"{'':30}{'seconds':>9}{'times':>8}{'peak MB':>9}{'times':>8}{'user times':>12}")
    for name, cost in whole.costs.items():
        small, peak = tenth.costs[name], cost.peak_bytes
        memory = f"{peak / 1e6:9.0f}{peak / small.peak_bytes:8.1f}" if peak else ""
        is_long = small.user_seconds >= LEAST_USER_SECONDS
        user = f"{cost.user_seconds / small.user_seconds:12.1f}" if is_long else ""
        print(f"{name:30}{cost.seconds:9.3f}{cost.seconds / small.seconds:8.1f}{memory}{user}")
    writer = f"{whole.writer_bytes / 1e6:9.0f}{whole.writer_bytes / tenth.writer_bytes:8.1f}"
    print(f"{'writer, by signal':47}{writer}", flush=True)


def accounts_command(size: int) -> list[str]:
    return [compile_program(PROJECT / "tests/programs/Accounts.hs"), str(size)]


def accounts() -> None:
    command = accounts_command(ACCOUNTS)
    print_figures("Accounts, idle", measure(command, "Needle", repeats=5, more_starts=4))
    print_figures("Accounts, busy", measure(command, "Needle", busy=True, repeats=5, more_starts=4))


def others() -> None:
    command = accounts_command(ACCOUNTS)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Program(command, folder) as program:
            gc = program.major_gc_seconds
            core = run("gcore", "-o", folder / "core", str(program.pid))
        packing = run("zstd", "-1", folder / f"core.{program.pid}", "-o", folder / "core.zst")
        size = (folder / "core.zst").stat().st_size
        # The census comes by the clock, so it shows as the longest gap in the heartbeat.
        with Program([*command, "+RTS", "-hT", "-i2"], folder, busy=True) as program:
            time.sleep(7)
        stalls = [float(gap) for gap in re.findall(r"STALL (\S+)", program.log.read_text())]
    print(f"\nOther tools on Accounts, G = {gc:.3f} s")
    print(f"+RTS -hT: pause {max(stalls) / gc:.1f} G")
    print(f"gcore: pause {core.seconds / gc:.1f} G")
    print(f"then zstd -1: {packing.seconds / gc:.1f} G, {size / 1e6:.0f} MB", flush=True)


def pandoc() -> None:
    program = compile_program(PROJECT / "tests/bench/Documents.hs")
    print_figures("pandoc", measure([program, str(PROJECT / "SPEC.md"), "1200"], more_starts=2))


def print_size(title: str, dumps: list[Path]) -> None:
    infos = [ask(HSDUMP, "info", dump) for dump in dumps]
    live, size = max((info["live_bytes"], info["file_bytes"]) for info in infos)
    print(f"{title}: {live / 1e6:.1f} MB live, {size / 1e6:.2f} MB file, 1/{live / size:.1f}")


def sizes() -> None:
    """Heaps with nothing repeated on purpose."""
    print()
    with tempfile.TemporaryDirectory() as name:
        pages = [PROJECT / "SPEC.md", *sorted(PROJECT.glob("docs/*.md"))]
        run(HSDUMP, "run", "--every", "300ms", "--dir", name, "--", "pandoc", *(4 * pages))
        print_size("Debian's pandoc on this manual, four times", list(Path(name).glob("*.hsd")))
        command = ["ghci", "-v0", str(PROJECT / "tests/programs/Accounts.hs")]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, bufsize=1) as ghci:
            assert ghci.stdin and ghci.stdout
            ghci.stdin.write("scramble 1\n")
            ghci.stdout.readline()
            run(HSDUMP, "capture", str(ghci.pid), "-o", Path(name) / "ghci")
        print_size("GHCi with Accounts.hs loaded", [Path(name) / "ghci"])


def print_ratio(title: str, pairs: list[tuple[float, float]]) -> None:
    low, middle, high = statistics.quantiles([tried / usual for tried, usual in pairs], n=4)
    print(f"{title}: {middle:.2f} times as long (quartiles {low:.2f} and {high:.2f})", flush=True)


def overhead() -> None:
    """Each figure is of runs that alternate, since the machine's speed drifts."""
    source = PROJECT / "tests/bench/Shapes.hs"
    linked, plain = compile_program(source), compile_program(source, linked=False)
    runs = [
        [run(each, "spin", "20000").seconds for each in (linked, plain, plain)]
        for _ in range(IDLE_ROUNDS)
    ]
    print_ratio("\nA job with an idle writer linked in", [(one[0], one[1]) for one in runs])
    print_ratio("The same job run again without one", [(one[2], one[1]) for one in runs])

    with tempfile.TemporaryDirectory() as name:
        with Program([linked, "work", "3000000"], Path(name)) as program:
            rounds = []
            for _ in range(WRITER_ROUNDS):
                # The first write to each page after a fork is slow, even once the child is gone.
                program.times()
                rounds.append((program.times(), program.times_beside_writer()))
    for index, part in enumerate(("Work", "A major GC")):
        pairs = [(beside[index], calm[index]) for calm, beside in rounds]
        print_ratio(f"{part} begun while the writer lives", pairs)


def triggers() -> None:
    """Triggers that are set and never fire. `exit` would fire, so it is left out."""
    source = PROJECT / "tests/bench/Shapes.hs"
    linked, plain = compile_program(source), compile_program(source, linked=False)
    when = "overflow,near-limit,over=16G,growth=1000x,every=1h"
    job = ["spin", "20000", "+RTS", "-M8g"]
    commands: dict[str, Words] = {
        "A job with triggers set, linked": ["env", f"HSDUMP_WHEN={when}", linked, *job],
        "The same under run --when": [HSDUMP, "run", "--when", when, plain, *job],
        "The same without hsdump, as a control": [plain, *job],
    }
    turns: list[Words] = [[plain, *job], *commands.values()]
    runs = [[run(*command).seconds for command in turns] for _ in range(IDLE_ROUNDS)]
    print()
    for index, title in enumerate(commands, 1):
        print_ratio(title, [(one[index], one[0]) for one in runs])


def scale() -> None:
    commands = [accounts_command(n * ACCOUNTS) for n in (1, 10)]
    print_scaling("Accounts", *measure_together(commands, "Needle", repeats=2))


def from_disk() -> None:
    """The scratch folder must be on a disk, which /tmp need not be."""
    with tempfile.TemporaryDirectory(dir=PROGRAMS.parent) as name:
        with Program(accounts_command(10 * ACCOUNTS), Path(name)) as program:
            dump, _ = program.dump()
        print(f"\nAccounts of {ask(HSDUMP, 'info', dump)['live_objects']:,} objects, within 2 GB")
        for words in ["index"], ["leaks"], ["leaks", "--min", "10M"], ["retainers", "Needle"]:
            command = [words[0], str(dump), *words[1:], "--max-memory", "2GB"]
            cost, output = unpageable_peak(HSDUMP, *command)
            figures = f"{cost.seconds:9.1f} s{cost.peak_bytes / 1e6:7.0f} MB"
            print(f"{' '.join(words):30}{figures}  {output.splitlines()[0]}", flush=True)


def shapes() -> None:
    program = compile_program(PROJECT / "tests/bench/Shapes.hs")
    for shape, size in SHAPES.items():
        commands = [[program, shape, str(n)] for n in (size // 10, size)]
        print_scaling(f"Shape {shape} of {size:,}", *measure_together(commands, "", repeats=2))


def main() -> None:
    usual = {
        part.__name__: part for part in (accounts, others, pandoc, sizes, overhead, triggers)
    }
    parts = usual | {part.__name__: part for part in (scale, from_disk, shapes)}
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument(
        "part", nargs="*", help=f"of {', '.join(parts)}; the last three need 20 GB, and naming"
    )
    for name in parser.parse_args().part or usual:
        if name not in parts:
            parser.error(f"no part {name}")
        parts[name]()


if __name__ == "__main__":
    main()

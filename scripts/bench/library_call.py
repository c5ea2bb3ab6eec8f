#!/usr/bin/env python3
"""Calls `wj.score` on paths, and writes the seconds that the call took to the file SECONDS.

library_call.py files INSTANCES WEIGHTS OUTPUT SECONDS    passes OUTPUT as `output=`
library_call.py table INSTANCES WEIGHTS OUTPUT SECONDS    takes a table, and saves it as TSV off the clock
"""

import sys
import time
from pathlib import Path


def main() -> None:
    import weightjoin as wj  # type: ignore[import-not-found, unused-ignore]

    if len(sys.argv) != 6 or sys.argv[1] not in ("files", "table"):
        sys.exit(__doc__)
    form, instances, weights, output, seconds = sys.argv[1:]
    start = time.perf_counter()
    if form == "files":
        wj.score(instances, weights, output=output, memory="256M")
        Path(seconds).write_text(str(time.perf_counter() - start))
        return
    table = wj.score(instances, weights, memory="256M")
    Path(seconds).write_text(str(time.perf_counter() - start))
    with open(output, "w") as stream:
        for batch in table.to_batches(1 << 16):
            stream.writelines(f"{row['id']}\t{row['score']!r}\n" for row in batch.to_pylist())


if __name__ == "__main__":
    main()

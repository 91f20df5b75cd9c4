"""Time from a frame's arrival to its last OSC packet, measured from outside `depthforest track`.

Synthetic 640x480 frames of one person waving are piped in at 30 fps. The clock starts before a
frame's first byte is written, and stops when the frame's closing bundle arrives on loopback. It
also times the start of the program to its first skeleton. It fails if either is over its target.

    python scripts/bench_latency.py [--frames 900] [other flags of track]
"""

import argparse
import select
import socket
import subprocess
import sys
import time

import numpy as np
from waving_room import render_waving

from depthforest.camera import Camera
from depthforest.synthetic.view import View, aim

CAMERA = Camera(640, 480, 525.0, 525.0, 319.5, 239.5)
FPS = 30
TARGET_P99_MS, TARGET_START_S = 10.0, 2.0


def waving() -> list[bytes]:
    frames = render_waving(View(CAMERA, aim(10), (0, 1.4, 3)), "structured_light", (0.0,), 46)
    return [frame.astype("<u2").tobytes() for frame in frames]


def measure(frames: list[bytes], count: int, flags: list[str]) -> tuple[float, np.ndarray]:
    """Seconds to the first skeleton, and each later frame's latency in milliseconds."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        command = [
            *(sys.executable, "-m", "depthforest", "track", "-", "--live", "--quiet"),
            *("--size", "640x480", "--unit", "mm", "--rate", str(FPS)),
            *("--camera", ",".join(map(str, CAMERA.intrinsics))),
            *("--out", f"osc://127.0.0.1:{receiver.getsockname()[1]}", *flags),
        ]
        launched, seconds = time.perf_counter(), []
        # A pipe that holds a whole frame takes it in one go, as a camera's driver would.
        with subprocess.Popen(command, stdin=subprocess.PIPE, pipesize=2**20) as process:
            for index in range(count + 1):
                began = time.perf_counter() if index else launched
                process.stdin.write(frames[index % len(frames)])
                process.stdin.flush()
                packets = b""
                while b"/depthforest/frame" not in packets:
                    if select.select([receiver], [], [], 0.5)[0]:
                        packets += receiver.recv(65536)
                    elif process.poll() is not None:
                        sys.exit("track ended early")
                seconds.append(time.perf_counter() - began)
                if b"/head" not in packets:
                    sys.exit(f"frame {index} gave no skeleton, so its time would mean nothing")
                time.sleep(max(0, 1 / FPS - seconds[-1]))
    return seconds[0], 1000 * np.array(seconds[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--frames", type=int, default=900)
    options, flags = parser.parse_known_args()
    frames = waving()
    measure(frames, 3, flags)  # Fills the cache of compiled code.
    start_s, latencies_ms = measure(frames, options.frames, flags)
    median, p99, worst = np.percentile(latencies_ms, [50, 99, 100])
    print(f"first skeleton after {start_s:.2f} s (target {TARGET_START_S:g})")
    print(f"arrival to OSC: median {median:.1f} ms, p99 {p99:.1f} ms", end=" ")
    print(f"(target {TARGET_P99_MS:g}), worst {worst:.1f} ms, over {options.frames} frames")
    sys.exit(int(p99 >= TARGET_P99_MS or start_s >= TARGET_START_S))


if __name__ == "__main__":
    main()

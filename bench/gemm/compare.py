#!/usr/bin/env python3
"""Time `stencilc gemm bench` beside a peer on float32 products, and print a Markdown table.

Both sides are timed alike: whole calls by the wall clock, on data that is already on the device, in
alternating rounds. Each figure is the best of the rounds' medians. On CUDA both are also timed by the
device's own clock from an empty cache, as Triton's do_bench does.
"""

import argparse
import ctypes
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable

import numpy as np

Shape = tuple[int, int, int]
Product = Callable[[], object]

SHAPES = ["4096x4096x4096", "1024x1024x1024", "1760x128x1760", "2560x16x2560", "64x64x60000", "896x896x32", "1000x999x1001"]


def operands(shape: Shape) -> list[np.ndarray]:
    m, n, k = shape
    rng = np.random.default_rng(0)
    return [rng.uniform(0.05, 0.1, extents).astype(np.float32) for extents in ((m, k), (k, n), (m, n))]


def openblas(shape: Shape) -> Product:
    a, b, c = operands(shape)
    return lambda: np.matmul(a, b, out=c)


def cublas(shape: Shape) -> Product:
    import torch

    torch.backends.cuda.matmul.allow_tf32 = False
    a, b, c = (torch.from_numpy(x).cuda() for x in operands(shape))
    return lambda: (torch.mm(a, b, out=c), torch.cuda.synchronize())


def cublas_device_seconds(shape: Shape) -> float:
    import torch
    from triton.testing import do_bench

    a, b, c = (torch.from_numpy(x).cuda() for x in operands(shape))
    return do_bench(lambda: torch.mm(a, b, out=c), return_mode="median") / 1e3


def first_device(cl: ctypes.CDLL) -> ctypes.c_void_p:
    """Return the OpenCL device that stencilc numbers 0: a GPU, if any platform has one."""
    gpu, any_type = 1 << 2, 0xFFFFFFFF
    platforms, count, device = (ctypes.c_void_p * 16)(), ctypes.c_uint(), ctypes.c_void_p()
    cl.clGetPlatformIDs(len(platforms), platforms, ctypes.byref(count))
    for kind in (gpu, any_type):
        for platform in platforms[: count.value]:
            if cl.clGetDeviceIDs(ctypes.c_void_p(platform), ctypes.c_size_t(kind), 1, ctypes.byref(device), None) == 0:
                return device
    raise RuntimeError("there is no OpenCL device")


def clblast(shape: Shape) -> Product:
    handle, size = ctypes.c_void_p, ctypes.c_size_t
    cl, blas = ctypes.CDLL("libOpenCL.so.1"), ctypes.CDLL("libclblast.so.1")
    cl.clCreateContext.restype = cl.clCreateCommandQueue.restype = cl.clCreateBuffer.restype = handle
    copy_host, row_major, as_stored = 1 << 5, 101, 111
    device = first_device(cl)
    context = handle(cl.clCreateContext(None, 1, ctypes.byref(device), None, None, None))
    queue = handle(cl.clCreateCommandQueue(context, device, size(0), None))
    a, b, c = (handle(cl.clCreateBuffer(context, size(copy_host), size(x.nbytes), handle(x.ctypes.data), None)) for x in operands(shape))
    m, n, k = map(size, shape)

    def product() -> None:
        status = blas.CLBlastSgemm(row_major, as_stored, as_stored, m, n, k, ctypes.c_float(1), a, size(0), k, b, size(0), n,
                                   ctypes.c_float(0), c, size(0), n, ctypes.byref(queue), None)
        if status != 0:
            raise RuntimeError(f"CLBlastSgemm failed with status {status}")
        cl.clFinish(queue)

    return product


PEERS = {"openblas": (openblas, "c"), "cublas": (cublas, "cuda"), "clblast": (clblast, "opencl")}


def peer_seconds(product: Product, budget: float) -> float:
    product()
    times: list[float] = []
    while len(times) < 3 or sum(times) < budget:
        start = time.perf_counter()
        product()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("shapes", nargs="*", default=SHAPES, metavar="MxNxK")
    parser.add_argument("--stencilc", default="stencilc", help="the program to time")
    parser.add_argument("--time", type=float, default=0.5, help="seconds for each side in a round")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_intermixed_args()
    prepare, target = PEERS[args.peer]
    print(f"| M×N×K | Timed | stencilc, GFLOP/s | {args.peer}, GFLOP/s | Ratio |\n| --- | --- | --- | --- | --- |")
    for name in args.shapes:
        m, n, k = map(int, name.split("x"))
        command = [args.stencilc, "gemm", "bench", str(m), str(n), str(k), "--target", target, "--time", f"{args.time}s", "--json"]
        product, reports, peer = prepare((m, n, k)), [], []
        for _ in range(args.rounds):
            time.sleep(0.15)  # until the peer's threads stop spinning
            # OpenCL's loader cuts up its variables in this process, and a child that inherited those would miss devices.
            reports.append(json.loads(subprocess.check_output(command, env=os.environ)))
            peer.append(peer_seconds(product, args.time))
        rows = {"whole call": (min(r["seconds"] for r in reports), min(peer))}
        if target == "cuda":
            rows["on the device"] = (min(r["device_seconds"] for r in reports), cublas_device_seconds((m, n, k)))
        gflop = 2e-9 * m * n * k
        for how, (ours, theirs) in rows.items():
            print(f"| {m}×{n}×{k} | {how} | {gflop / ours:.0f} | {gflop / theirs:.0f} | {theirs / ours:.2f} |", flush=True)
    print(f"\nstencilc ran on {reports[0]['device']}.")


if __name__ == "__main__":
    main()

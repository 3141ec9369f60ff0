stencilc format: 1
probe spread: 0.0898
model name: AMD EPYC
model type: AMD family 26 model 2
isa: x86
clock: 3.5201 GHz
sockets: 1
cores per socket: 2
threads per core: 1
NUMA domains per socket: 1
cores per NUMA domain: 2
FLOPs per cycle:
  SP: {total: 52.4, ADD: 30.3, MUL: 31.5, FMA: 52.4}
  DP: {total: 29.1, ADD: 15.5, MUL: 15.5, FMA: 29.1}
in-core model: !!omap
  - LLVM-MCA: -mcpu=native
core:
  vector bytes: 64
  vector registers: 32
  issue width: 4.45
  cycles per vector:
    f32:
      '**': 218
      add: 0.528
      add+fma: 0.951
      divide: 2.51
      exp: 103
      fma: 0.611
      log: 111
      mul: 0.508
      sin: 131
      sqrt: 4.75
      tanh: 592
    f64:
      '**': 282
      add: 0.515
      add+fma: 0.969
      divide: 4.34
      exp: 93.5
      fma: 0.55
      load: 0.496
      log: 84.4
      mul: 0.517
      sin: 268
      split load: 1.02
      split store: 2.32
      sqrt: 7.68
      store: 1.21
      tanh: 261
  latency:
    f64:
      add: 2.07
      fma: 4.1
overheads:
  call: 364.68 ns
  sweep: 26.321 ns
  row: 4.5909 ns
  fork: {2: 587.42 ns}
  barrier: {2: 613.58 ns}
  shared line: 3.3507 ns
cacheline size: 64 B
memory hierarchy:
  - level: L1
    cache per group: {sets: 64, ways: 12, cl_size: 64 B, replacement_policy: LRU, write_allocate: true, write_back: true, load_from: L2, store_to: L2}
    groups: 2
    cores per group: 1
    threads per group: 1
    effective size per group: 48 KiB
    transfers overlap: true
  - level: L2
    cache per group: {sets: 1024, ways: 16, cl_size: 64 B, replacement_policy: LRU, write_allocate: true, write_back: true, load_from: L3, store_to: L3, victims_to: L3}
    groups: 2
    cores per group: 1
    threads per group: 1
    effective size per group: 1 MiB
    upstream throughput: [44.2 B/cy, full-duplex]
    transfers overlap: true
  - level: L3
    cache per group: {sets: 32768, ways: 16, cl_size: 64 B, replacement_policy: LRU, write_allocate: false, write_back: true}
    groups: 1
    cores per group: 2
    threads per group: 2
    effective size per group: 28924 KiB
    upstream throughput: [25.2 B/cy, full-duplex]
    transfers overlap: true
  - level: MEM
    cores per group: 2
    upstream throughput: [full socket memory bandwidth, half-duplex]
    transfers overlap: false
    penalty cycles per cacheline load: 2.34
benchmarks:
  kernels:
    copy:
      FLOPs per iteration: 1
      read streams: {bytes: 8 B, streams: 1}
      read+write streams: {bytes: 0 B, streams: 0}
      write streams: {bytes: 8 B, streams: 1}
    load:
      FLOPs per iteration: 2
      read streams: {bytes: 16 B, streams: 2}
      read+write streams: {bytes: 0 B, streams: 0}
      write streams: {bytes: 0 B, streams: 0}
    streams:
      FLOPs per iteration: 7
      read streams: {bytes: 64 B, streams: 8}
      read+write streams: {bytes: 0 B, streams: 0}
      write streams: {bytes: 8 B, streams: 1}
    triad:
      FLOPs per iteration: 2
      read streams: {bytes: 24 B, streams: 3}
      read+write streams: {bytes: 0 B, streams: 0}
      write streams: {bytes: 8 B, streams: 1}
    update:
      FLOPs per iteration: 1
      read streams: {bytes: 8 B, streams: 1}
      read+write streams: {bytes: 8 B, streams: 1}
      write streams: {bytes: 8 B, streams: 1}
  measurements:
    L1:
      1:
        cores: [1, 2]
        results:
          copy: [288.07 GB/s, 576.15 GB/s]
          load: [383.56 GB/s, 767.11 GB/s]
          streams: [306.39 GB/s, 612.78 GB/s]
          triad: [455.23 GB/s, 910.47 GB/s]
          update: [331.29 GB/s, 662.58 GB/s]
    L2:
      1:
        cores: [1, 2]
        results:
          copy: [157.44 GB/s, 314.88 GB/s]
          load: [146.17 GB/s, 292.34 GB/s]
          streams: [155.39 GB/s, 310.78 GB/s]
          triad: [156.57 GB/s, 313.13 GB/s]
          update: [323.8 GB/s, 647.6 GB/s]
    L3:
      1:
        cores: [1, 2]
        results:
          copy: [90.672 GB/s, 186.52 GB/s]
          load: [94.193 GB/s, 182.54 GB/s]
          streams: [87.377 GB/s, 176.46 GB/s]
          triad: [85.758 GB/s, 170.97 GB/s]
          update: [168.55 GB/s, 312.76 GB/s]
    MEM:
      1:
        cores: [1, 2]
        results:
          copy: [25.724 GB/s, 30.458 GB/s]
          load: [26.476 GB/s, 36.541 GB/s]
          streams: [36.131 GB/s, 38.726 GB/s]
          triad: [33.979 GB/s, 31.62 GB/s]
          update: [53.647 GB/s, 51.324 GB/s]
  curves:
    - cores: 1
      working set: [8 KiB, 12 KiB, 16 KiB, 24 KiB, 32 KiB, 48 KiB, 64 KiB, 96 KiB, 128 KiB, 192 KiB, 256 KiB, 384 KiB, 512 KiB, 768 KiB, 1 MiB, 1536 KiB, 2 MiB, 3 MiB, 4 MiB, 6 MiB, 8 MiB, 12 MiB, 16 MiB, 24 MiB, 32 MiB, 48 MiB, 64 MiB, 96 MiB, 128 MiB, 256 MiB, 512 MiB]
      results:
        copy: [172.83 GB/s, 209.02 GB/s, 232.18 GB/s, 220.15 GB/s, 245.16 GB/s, 268.18 GB/s, 154.07 GB/s, 158.05 GB/s, 161.26 GB/s, 191.8 GB/s, 166.16 GB/s, 187.51 GB/s, 214.85 GB/s, 191.14 GB/s, 122.69 GB/s, 105.84 GB/s, 100.01 GB/s, 89.339 GB/s, 88.818 GB/s, 90.638 GB/s, 105.13 GB/s, 106.41 GB/s, 78.369 GB/s, 45.943 GB/s, 42.311 GB/s, 27.833 GB/s, 29.515 GB/s, 33.664 GB/s, 30.157 GB/s, 33.414 GB/s, 25.724 GB/s]
        load: [143.98 GB/s, 180.91 GB/s, 215.08 GB/s, 271.87 GB/s, 299.86 GB/s, 304.89 GB/s, 152.37 GB/s, 153.98 GB/s, 156.01 GB/s, 169.48 GB/s, 186.78 GB/s, 181.06 GB/s, 204.96 GB/s, 169.3 GB/s, 122.41 GB/s, 104.89 GB/s, 101.08 GB/s, 89.186 GB/s, 90.525 GB/s, 94.156 GB/s, 103.83 GB/s, 102.4 GB/s, 95.973 GB/s, 54.591 GB/s, 51.919 GB/s, 42.95 GB/s, 33.852 GB/s, 28.51 GB/s, 30.707 GB/s, 38.64 GB/s, 26.475 GB/s]
        streams: [111.71 GB/s, 148.75 GB/s, 182.63 GB/s, 231.13 GB/s, 268.55 GB/s, 255.95 GB/s, 146.09 GB/s, 153.01 GB/s, 151.35 GB/s, 158.86 GB/s, 159.46 GB/s, 157.19 GB/s, 165.93 GB/s, 175.07 GB/s, 141.24 GB/s, 97.541 GB/s, 95.393 GB/s, 91.264 GB/s, 88.695 GB/s, 87.345 GB/s, 96.402 GB/s, 100.92 GB/s, 93.824 GB/s, 52.323 GB/s, 45.751 GB/s, 42.196 GB/s, 26.47 GB/s, 26.559 GB/s, 25.421 GB/s, 31.913 GB/s, 36.131 GB/s]
        taps: [48.116 GB/s, 50.164 GB/s, 52.186 GB/s, 54.445 GB/s, 55.444 GB/s, 55.1 GB/s, 50.552 GB/s, 48.021 GB/s, 50.322 GB/s, 50.231 GB/s, 49.328 GB/s, 51.515 GB/s, 50.184 GB/s, 51.831 GB/s, 51.67 GB/s, 50.908 GB/s, 38.577 GB/s, 49.955 GB/s, 49.121 GB/s, 50.475 GB/s, 47.716 GB/s, 40.652 GB/s, 26.854 GB/s, 18.561 GB/s, 18.234 GB/s, 16.871 GB/s, 15.053 GB/s, 16.272 GB/s, 15.529 GB/s, 16.469 GB/s, 16.431 GB/s]
        triad: [170.69 GB/s, 220.69 GB/s, 257.05 GB/s, 306.03 GB/s, 335.4 GB/s, 351.08 GB/s, 155.72 GB/s, 157.96 GB/s, 157.14 GB/s, 165.6 GB/s, 169.05 GB/s, 182.17 GB/s, 180.58 GB/s, 171.73 GB/s, 132.29 GB/s, 99.877 GB/s, 102.47 GB/s, 88.937 GB/s, 86.298 GB/s, 85.727 GB/s, 109.24 GB/s, 84.357 GB/s, 99.308 GB/s, 64.79 GB/s, 42.766 GB/s, 30.838 GB/s, 42.913 GB/s, 32.552 GB/s, 32.336 GB/s, 31.234 GB/s, 33.979 GB/s]
        update: [276.23 GB/s, 253.06 GB/s, 268.61 GB/s, 281.37 GB/s, 308.41 GB/s, 330.62 GB/s, 329.49 GB/s, 331.82 GB/s, 332.34 GB/s, 343.54 GB/s, 345.87 GB/s, 349.03 GB/s, 369.14 GB/s, 283.26 GB/s, 228.49 GB/s, 200.19 GB/s, 191.63 GB/s, 179.92 GB/s, 173.87 GB/s, 168.49 GB/s, 178.73 GB/s, 174.13 GB/s, 137.04 GB/s, 73.149 GB/s, 55.778 GB/s, 51.766 GB/s, 41.261 GB/s, 49.974 GB/s, 41.852 GB/s, 49.836 GB/s, 53.647 GB/s]
    - cores: 2
      working set: [8 KiB, 12 KiB, 16 KiB, 24 KiB, 32 KiB, 48 KiB, 64 KiB, 96 KiB, 128 KiB, 192 KiB, 256 KiB, 384 KiB, 512 KiB, 768 KiB, 1 MiB, 1536 KiB, 2 MiB, 3 MiB, 4 MiB, 6 MiB, 8 MiB, 12 MiB, 16 MiB, 24 MiB, 32 MiB, 48 MiB, 64 MiB, 96 MiB, 128 MiB, 256 MiB, 512 MiB]
      results:
        copy: [12.401 GB/s, 18.371 GB/s, 24.438 GB/s, 36.081 GB/s, 48.143 GB/s, 67.396 GB/s, 86.437 GB/s, 112.7 GB/s, 124.19 GB/s, 154.27 GB/s, 177.76 GB/s, 217.38 GB/s, 230.56 GB/s, 269.99 GB/s, 324.73 GB/s, 281.25 GB/s, 227.88 GB/s, 188.73 GB/s, 177.87 GB/s, 166.45 GB/s, 164.79 GB/s, 184.76 GB/s, 190.42 GB/s, 119.65 GB/s, 104.68 GB/s, 52.231 GB/s, 44.679 GB/s, 37.77 GB/s, 31.851 GB/s, 33.778 GB/s, 30.457 GB/s]
        load: [11.905 GB/s, 17.762 GB/s, 23.749 GB/s, 35.745 GB/s, 46.45 GB/s, 67.312 GB/s, 88.347 GB/s, 113.44 GB/s, 122.38 GB/s, 155.31 GB/s, 198.05 GB/s, 213.93 GB/s, 269.99 GB/s, 274.87 GB/s, 337.9 GB/s, 316.59 GB/s, 230.93 GB/s, 191.33 GB/s, 183 GB/s, 174.29 GB/s, 177.61 GB/s, 180.86 GB/s, 201.19 GB/s, 180.31 GB/s, 111.73 GB/s, 44.806 GB/s, 40.064 GB/s, 32.427 GB/s, 38.495 GB/s, 34.653 GB/s, 36.539 GB/s]
        streams: [11.592 GB/s, 18.026 GB/s, 22.974 GB/s, 33.177 GB/s, 44.146 GB/s, 66.123 GB/s, 85.08 GB/s, 108.86 GB/s, 114.26 GB/s, 151.32 GB/s, 176.68 GB/s, 213.82 GB/s, 227.65 GB/s, 256.06 GB/s, 274.43 GB/s, 267.64 GB/s, 253.47 GB/s, 187.16 GB/s, 182.54 GB/s, 178.25 GB/s, 175.91 GB/s, 174.89 GB/s, 169.09 GB/s, 153.25 GB/s, 88.266 GB/s, 52.864 GB/s, 24.631 GB/s, 20.804 GB/s, 38.668 GB/s, 34.914 GB/s, 38.724 GB/s]
        taps: [11.924 GB/s, 16.947 GB/s, 21.335 GB/s, 29.58 GB/s, 36.08 GB/s, 43.872 GB/s, 55.578 GB/s, 65.248 GB/s, 70.002 GB/s, 80.16 GB/s, 85.779 GB/s, 91.248 GB/s, 94.5 GB/s, 98.095 GB/s, 101.03 GB/s, 100.18 GB/s, 78.748 GB/s, 101.53 GB/s, 99.916 GB/s, 99.523 GB/s, 101.42 GB/s, 98.315 GB/s, 99.824 GB/s, 77.491 GB/s, 47.977 GB/s, 35.471 GB/s, 24.516 GB/s, 32.625 GB/s, 32.028 GB/s, 32 GB/s, 25.942 GB/s]
        triad: [12.745 GB/s, 19.149 GB/s, 25.17 GB/s, 36.409 GB/s, 49.258 GB/s, 71.691 GB/s, 94.061 GB/s, 119.77 GB/s, 126.08 GB/s, 159.01 GB/s, 185.09 GB/s, 246 GB/s, 232.21 GB/s, 265.33 GB/s, 291.74 GB/s, 304.7 GB/s, 227.66 GB/s, 191.13 GB/s, 184.29 GB/s, 170.75 GB/s, 168.3 GB/s, 169.5 GB/s, 162.09 GB/s, 108.13 GB/s, 72.256 GB/s, 51.41 GB/s, 55.331 GB/s, 46.827 GB/s, 56.209 GB/s, 59.327 GB/s, 31.619 GB/s]
        update: [24.938 GB/s, 36.784 GB/s, 47.724 GB/s, 65.938 GB/s, 84.999 GB/s, 124.2 GB/s, 156.24 GB/s, 203.4 GB/s, 230.83 GB/s, 296.27 GB/s, 359.68 GB/s, 418.99 GB/s, 469.06 GB/s, 519.86 GB/s, 555.35 GB/s, 442.5 GB/s, 405.89 GB/s, 357.28 GB/s, 351.03 GB/s, 331.21 GB/s, 327.9 GB/s, 310.29 GB/s, 276.57 GB/s, 181.75 GB/s, 130.31 GB/s, 81.902 GB/s, 63.534 GB/s, 57.21 GB/s, 55.957 GB/s, 56.627 GB/s, 51.322 GB/s]

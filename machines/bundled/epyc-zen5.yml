stencilc format: 1
probe spread: 0.371
model name: AMD EPYC
model type: AMD family 26 model 2
isa: x86
clock: 3.6264 GHz
sockets: 1
cores per socket: 2
threads per core: 1
NUMA domains per socket: 1
cores per NUMA domain: 2
FLOPs per cycle:
  SP: {total: 58.2, ADD: 32.9, MUL: 29.9, FMA: 58.2}
  DP: {total: 33.2, ADD: 16.9, MUL: 16.7, FMA: 33.2}
in-core model: !!omap
  - LLVM-MCA: -mcpu=native
core:
  vector bytes: 64
  vector registers: 32
  issue width: 4.93
  cycles per vector:
    f32:
      '**': 131
      add: 0.486
      add+fma: 0.962
      divide: 2.47
      exp: 12.7
      fma: 0.55
      log: 14.7
      mul: 0.535
      sin: 10.9
      sqrt: 4.3
      tanh: 23.4
    f64:
      '**': 276
      add: 0.472
      add+fma: 0.827
      divide: 4.04
      exp: 16.9
      fma: 0.482
      load: 0.508
      log: 19.2
      mul: 0.48
      sin: 15.3
      split load: 0.996
      split store: 2.42
      sqrt: 7.36
      store: 1.1
      tanh: 28.2
  latency:
    f64:
      add: 2
      fma: 4
overheads:
  call: 357.47 ns
  sweep: 23.528 ns
  row: 4.1339 ns
  fork: {2: 417.77 ns}
  barrier: {2: 633.23 ns}
  shared line: 3.0439 ns
overlap:
  crowding: {one core: 1.88, all cores: 1.38}
  loads: 1.06
  transfers: 0.89
  near transfers after loads: 0.16
  far transfers after loads: 0.8
  memory after loads: {one core: 0.91, all cores: 0.53}
  transfers after arithmetic: 0.35
  waiting loads: 0.91
  waiting line: 1.11
  split store miss: 0
  power: 6.01
  blocked in time: 0.67
  row: 0.61
  row instructions: 0.74
  barrier: 1.22
  shared line: 1.13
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
    upstream throughput: [49.2 B/cy, full-duplex]
    transfers overlap: false
  - level: L3
    cache per group: {sets: 32768, ways: 16, cl_size: 64 B, replacement_policy: LRU, write_allocate: false, write_back: true}
    groups: 1
    cores per group: 2
    threads per group: 2
    effective size per group: 30081 KiB
    upstream throughput: [79.9 B/cy, half-duplex]
    transfers overlap: false
  - level: MEM
    cores per group: 2
    upstream throughput: [full socket memory bandwidth, half-duplex]
    transfers overlap: false
    penalty cycles per cacheline load: 1.88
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
          copy: [342 GB/s, 684 GB/s]
          load: [407.97 GB/s, 815.93 GB/s]
          streams: [317.87 GB/s, 635.74 GB/s]
          triad: [476.68 GB/s, 953.36 GB/s]
          update: [361.58 GB/s, 723.17 GB/s]
    L2:
      1:
        cores: [1, 2]
        results:
          copy: [177.52 GB/s, 355.05 GB/s]
          load: [176.3 GB/s, 352.6 GB/s]
          streams: [176.3 GB/s, 352.6 GB/s]
          triad: [180.37 GB/s, 360.74 GB/s]
          update: [362.74 GB/s, 725.48 GB/s]
    L3:
      1:
        cores: [1, 2]
        results:
          copy: [91.794 GB/s, 177.63 GB/s]
          load: [109.12 GB/s, 171.51 GB/s]
          streams: [90.553 GB/s, 212.67 GB/s]
          triad: [100.31 GB/s, 199.41 GB/s]
          update: [176.65 GB/s, 371.59 GB/s]
    MEM:
      1:
        cores: [1, 2]
        results:
          copy: [35.992 GB/s, 51.436 GB/s]
          load: [30.47 GB/s, 64.268 GB/s]
          streams: [38.912 GB/s, 46.741 GB/s]
          triad: [32.926 GB/s, 52.067 GB/s]
          update: [52.379 GB/s, 66.008 GB/s]
  curves:
    - cores: 1
      working set: [8 KiB, 12 KiB, 16 KiB, 24 KiB, 32 KiB, 48 KiB, 64 KiB, 96 KiB, 128 KiB, 192 KiB, 256 KiB, 384 KiB, 512 KiB, 768 KiB, 1 MiB, 1536 KiB, 2 MiB, 3 MiB, 4 MiB, 6 MiB, 8 MiB, 12 MiB, 16 MiB, 24 MiB, 32 MiB, 48 MiB, 64 MiB, 96 MiB, 128 MiB, 256 MiB, 512 MiB]
      results:
        copy: [193.08 GB/s, 239.39 GB/s, 271.63 GB/s, 257.64 GB/s, 285.8 GB/s, 303.87 GB/s, 194.51 GB/s, 200.96 GB/s, 213.16 GB/s, 184.8 GB/s, 194.66 GB/s, 223.78 GB/s, 231.29 GB/s, 213.63 GB/s, 151.58 GB/s, 112.43 GB/s, 99.297 GB/s, 93.955 GB/s, 93.553 GB/s, 91.762 GB/s, 100.11 GB/s, 107.67 GB/s, 100.41 GB/s, 69.15 GB/s, 59.569 GB/s, 41.976 GB/s, 36.369 GB/s, 39.767 GB/s, 39.18 GB/s, 33.989 GB/s, 35.992 GB/s]
        load: [160.87 GB/s, 208.09 GB/s, 235.32 GB/s, 293.38 GB/s, 325.12 GB/s, 333.63 GB/s, 156.74 GB/s, 207.64 GB/s, 168.38 GB/s, 171.63 GB/s, 198.2 GB/s, 214.46 GB/s, 227.05 GB/s, 235.72 GB/s, 150.97 GB/s, 115.42 GB/s, 103.28 GB/s, 98.628 GB/s, 93.504 GB/s, 109.08 GB/s, 112.03 GB/s, 111.35 GB/s, 103.88 GB/s, 94.036 GB/s, 80.59 GB/s, 57.345 GB/s, 49.756 GB/s, 46.003 GB/s, 41.278 GB/s, 34.68 GB/s, 30.47 GB/s]
        streams: [118.19 GB/s, 158.07 GB/s, 190.59 GB/s, 244.15 GB/s, 282.15 GB/s, 275.56 GB/s, 144.51 GB/s, 155.67 GB/s, 156.83 GB/s, 161.52 GB/s, 164.16 GB/s, 195.81 GB/s, 196.73 GB/s, 172.44 GB/s, 150.88 GB/s, 105.62 GB/s, 100.53 GB/s, 96.139 GB/s, 91.773 GB/s, 90.522 GB/s, 108.49 GB/s, 106.92 GB/s, 101.73 GB/s, 73.719 GB/s, 69.687 GB/s, 42.542 GB/s, 39.249 GB/s, 38.282 GB/s, 34.329 GB/s, 33.583 GB/s, 38.912 GB/s]
        triad: [185.65 GB/s, 232.54 GB/s, 275.12 GB/s, 327.31 GB/s, 357.55 GB/s, 378.14 GB/s, 170.57 GB/s, 178.88 GB/s, 184.28 GB/s, 167.39 GB/s, 172.03 GB/s, 193.53 GB/s, 205.28 GB/s, 188.23 GB/s, 158.94 GB/s, 108.96 GB/s, 104.25 GB/s, 98.678 GB/s, 93.832 GB/s, 100.27 GB/s, 113.08 GB/s, 112.13 GB/s, 105.71 GB/s, 75.37 GB/s, 55.667 GB/s, 47.099 GB/s, 37.156 GB/s, 41.164 GB/s, 34.469 GB/s, 38.184 GB/s, 32.926 GB/s]
        update: [279.08 GB/s, 257.45 GB/s, 281.39 GB/s, 308.23 GB/s, 331.14 GB/s, 359.17 GB/s, 356.94 GB/s, 368.26 GB/s, 374.86 GB/s, 378.39 GB/s, 382.96 GB/s, 384 GB/s, 376.06 GB/s, 395.92 GB/s, 252.84 GB/s, 219.5 GB/s, 200.49 GB/s, 184.75 GB/s, 177.53 GB/s, 176.59 GB/s, 196.04 GB/s, 212.43 GB/s, 199.32 GB/s, 100.06 GB/s, 75.531 GB/s, 65.502 GB/s, 56.169 GB/s, 59.014 GB/s, 55.063 GB/s, 50.845 GB/s, 52.379 GB/s]
    - cores: 2
      working set: [8 KiB, 12 KiB, 16 KiB, 24 KiB, 32 KiB, 48 KiB, 64 KiB, 96 KiB, 128 KiB, 192 KiB, 256 KiB, 384 KiB, 512 KiB, 768 KiB, 1 MiB, 1536 KiB, 2 MiB, 3 MiB, 4 MiB, 6 MiB, 8 MiB, 12 MiB, 16 MiB, 24 MiB, 32 MiB, 48 MiB, 64 MiB, 96 MiB, 128 MiB, 256 MiB, 512 MiB]
      results:
        copy: [12.175 GB/s, 18.13 GB/s, 23.971 GB/s, 35.672 GB/s, 47.118 GB/s, 65.403 GB/s, 83.677 GB/s, 121.87 GB/s, 124.61 GB/s, 160.43 GB/s, 183.41 GB/s, 213.57 GB/s, 235.05 GB/s, 271.21 GB/s, 335.86 GB/s, 336.56 GB/s, 250.97 GB/s, 200.38 GB/s, 201.36 GB/s, 190.13 GB/s, 180.51 GB/s, 176 GB/s, 181.58 GB/s, 184.11 GB/s, 192.16 GB/s, 133.57 GB/s, 86.899 GB/s, 62.246 GB/s, 57.291 GB/s, 59.367 GB/s, 51.433 GB/s]
        load: [12.372 GB/s, 18.633 GB/s, 24.372 GB/s, 35.343 GB/s, 46.589 GB/s, 69.878 GB/s, 92.552 GB/s, 111.09 GB/s, 122.31 GB/s, 156.4 GB/s, 184.39 GB/s, 212.41 GB/s, 229.92 GB/s, 276.45 GB/s, 328.62 GB/s, 282.31 GB/s, 235.34 GB/s, 191.27 GB/s, 181.16 GB/s, 168.25 GB/s, 175.85 GB/s, 169.99 GB/s, 173.06 GB/s, 195.1 GB/s, 128 GB/s, 93.98 GB/s, 62.847 GB/s, 56.914 GB/s, 55.153 GB/s, 56.155 GB/s, 64.263 GB/s]
        streams: [11.997 GB/s, 20.471 GB/s, 26.509 GB/s, 37.477 GB/s, 51.826 GB/s, 74.682 GB/s, 99.001 GB/s, 125.76 GB/s, 133.18 GB/s, 164.2 GB/s, 199.71 GB/s, 235.36 GB/s, 250.57 GB/s, 284.01 GB/s, 281.6 GB/s, 308.01 GB/s, 264.2 GB/s, 207.01 GB/s, 205.37 GB/s, 198.97 GB/s, 198.57 GB/s, 210.34 GB/s, 217.51 GB/s, 182.18 GB/s, 175.22 GB/s, 121.9 GB/s, 102.98 GB/s, 66.058 GB/s, 66.139 GB/s, 51.516 GB/s, 46.738 GB/s]
        triad: [13.378 GB/s, 20.353 GB/s, 27.034 GB/s, 36.305 GB/s, 53.172 GB/s, 77.013 GB/s, 95.888 GB/s, 133.55 GB/s, 139.61 GB/s, 175.17 GB/s, 208.15 GB/s, 248.93 GB/s, 273.14 GB/s, 304.78 GB/s, 321.41 GB/s, 338.47 GB/s, 276.1 GB/s, 215.28 GB/s, 196.05 GB/s, 182.21 GB/s, 187.79 GB/s, 197.36 GB/s, 206.35 GB/s, 186.42 GB/s, 183.57 GB/s, 110.65 GB/s, 89.356 GB/s, 68.132 GB/s, 55.915 GB/s, 58.006 GB/s, 52.064 GB/s]
        update: [28.458 GB/s, 41.387 GB/s, 52.617 GB/s, 66.763 GB/s, 85.944 GB/s, 127.02 GB/s, 156.66 GB/s, 216.26 GB/s, 251.39 GB/s, 342.98 GB/s, 387.33 GB/s, 451.88 GB/s, 521.67 GB/s, 564.49 GB/s, 621.47 GB/s, 577.11 GB/s, 454.08 GB/s, 427.11 GB/s, 416.66 GB/s, 382.28 GB/s, 376.79 GB/s, 368.02 GB/s, 363.1 GB/s, 326.19 GB/s, 278.06 GB/s, 156.32 GB/s, 134.24 GB/s, 84.902 GB/s, 90.638 GB/s, 101.58 GB/s, 66.005 GB/s]

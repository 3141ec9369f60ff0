stencilc format: 1
probe spread: 0.218
model name: AMD EPYC
model type: AMD family 26 model 2
isa: x86
clock: 3.6798 GHz
sockets: 1
cores per socket: 2
threads per core: 1
NUMA domains per socket: 1
cores per NUMA domain: 2
FLOPs per cycle:
  SP: {total: 57, ADD: 33.1, MUL: 30.7, FMA: 57}
  DP: {total: 31.9, ADD: 16.7, MUL: 14.7, FMA: 31.9}
in-core model: !!omap
  - LLVM-MCA: -mcpu=native
core:
  vector bytes: 64
  vector registers: 32
  issue width: 4.96
  cycles per vector:
    f32:
      '**': 209
      add: 0.484
      add+fma: 0.962
      divide: 2.45
      exp: 13
      fma: 0.561
      log: 14.9
      mul: 0.522
      sin: 11.7
      sqrt: 4.52
      tanh: 21.5
    f64:
      '**': 268
      add: 0.478
      add+fma: 0.832
      divide: 3.8
      exp: 17.9
      fma: 0.501
      load: 0.491
      log: 17.7
      mul: 0.545
      sin: 14.3
      split load: 0.977
      split store: 2.21
      sqrt: 7.07
      store: 1.18
      tanh: 28
  latency:
    f64:
      add: 2.03
      fma: 4.03
overheads:
  call: 365.78 ns
  sweep: 24.219 ns
  row: 4.5582 ns
  fork: {2: 242.87 ns}
  barrier: {2: 625.24 ns}
  shared line: 8.5413 ns
overlap:
  crowding: {one core: 1.51, all cores: 1.85}
  loads: 1.14
  transfers: 0.98
  near transfers after loads: 0.18
  far transfers after loads: 0.8
  memory after loads: {one core: 0.68, all cores: 0.82}
  transfers after arithmetic: 0.4
  waiting loads: 1.08
  waiting line: 1.12
  split store miss: 0
  power: 6.28
  blocked in time: 0.6
  row: 0.56
  row instructions: 0.72
  barrier: 2.24
  shared line: 3.39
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
    upstream throughput: [52.9 B/cy, full-duplex]
    transfers overlap: false
  - level: L3
    cache per group: {sets: 32768, ways: 16, cl_size: 64 B, replacement_policy: LRU, write_allocate: false, write_back: true}
    groups: 1
    cores per group: 2
    threads per group: 2
    effective size per group: 32 MiB
    upstream throughput: [54.5 B/cy, full-duplex]
    transfers overlap: false
  - level: MEM
    cores per group: 2
    upstream throughput: [full socket memory bandwidth, half-duplex]
    transfers overlap: false
    penalty cycles per cacheline load: 0.534
    penalty cycles per cacheline store: 0.678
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
          copy: [315.89 GB/s, 631.77 GB/s]
          load: [382.95 GB/s, 765.89 GB/s]
          streams: [321.77 GB/s, 643.54 GB/s]
          triad: [507.03 GB/s, 1.0141 TB/s]
          update: [356.43 GB/s, 712.87 GB/s]
    L2:
      1:
        cores: [1, 2]
        results:
          copy: [176.08 GB/s, 352.16 GB/s]
          load: [221.77 GB/s, 443.54 GB/s]
          streams: [168.19 GB/s, 336.38 GB/s]
          triad: [217.06 GB/s, 434.11 GB/s]
          update: [354.95 GB/s, 709.9 GB/s]
    L3:
      1:
        cores: [1, 2]
        results:
          copy: [97.924 GB/s, 184.98 GB/s]
          load: [106.47 GB/s, 177.74 GB/s]
          streams: [95.462 GB/s, 186.14 GB/s]
          triad: [99.611 GB/s, 191.98 GB/s]
          update: [177.36 GB/s, 326.03 GB/s]
    MEM:
      1:
        cores: [1, 2]
        results:
          copy: [33.32 GB/s, 60.948 GB/s]
          load: [39.123 GB/s, 71.939 GB/s]
          streams: [30.957 GB/s, 53.035 GB/s]
          triad: [33.085 GB/s, 71.66 GB/s]
          update: [51.86 GB/s, 90.325 GB/s]
  curves:
    - cores: 1
      working set: [8 KiB, 12 KiB, 16 KiB, 24 KiB, 32 KiB, 48 KiB, 64 KiB, 96 KiB, 128 KiB, 192 KiB, 256 KiB, 384 KiB, 512 KiB, 768 KiB, 1 MiB, 1536 KiB, 2 MiB, 3 MiB, 4 MiB, 6 MiB, 8 MiB, 12 MiB, 16 MiB, 24 MiB, 32 MiB, 48 MiB, 64 MiB, 96 MiB, 128 MiB, 256 MiB, 512 MiB]
      results:
        copy: [184.32 GB/s, 229.55 GB/s, 255.19 GB/s, 240.9 GB/s, 265.37 GB/s, 288.76 GB/s, 162.67 GB/s, 185.05 GB/s, 164.4 GB/s, 171.11 GB/s, 193.23 GB/s, 199.04 GB/s, 221.63 GB/s, 217.76 GB/s, 152.18 GB/s, 117.76 GB/s, 99.504 GB/s, 93.393 GB/s, 88.821 GB/s, 97.887 GB/s, 107.48 GB/s, 105.39 GB/s, 97.126 GB/s, 69.565 GB/s, 54.435 GB/s, 44.203 GB/s, 38.898 GB/s, 37.996 GB/s, 39.618 GB/s, 30.294 GB/s, 33.32 GB/s]
        load: [150.99 GB/s, 196.95 GB/s, 229.77 GB/s, 278.02 GB/s, 308.34 GB/s, 311.61 GB/s, 151.61 GB/s, 163.31 GB/s, 161.92 GB/s, 162.6 GB/s, 165.67 GB/s, 217.95 GB/s, 222.14 GB/s, 208.43 GB/s, 142.36 GB/s, 106.04 GB/s, 98.022 GB/s, 94.17 GB/s, 90.146 GB/s, 106.43 GB/s, 107.89 GB/s, 106.03 GB/s, 103.1 GB/s, 92.261 GB/s, 63.716 GB/s, 52.104 GB/s, 45.97 GB/s, 41.138 GB/s, 38.803 GB/s, 37.127 GB/s, 39.123 GB/s]
        streams: [117.13 GB/s, 157.81 GB/s, 192.71 GB/s, 244.76 GB/s, 280.26 GB/s, 277.69 GB/s, 142.95 GB/s, 152.74 GB/s, 157.61 GB/s, 162.82 GB/s, 165.8 GB/s, 182.53 GB/s, 175.4 GB/s, 194.6 GB/s, 149.82 GB/s, 103.94 GB/s, 99.678 GB/s, 94.536 GB/s, 92.065 GB/s, 95.427 GB/s, 106.53 GB/s, 106.86 GB/s, 102.55 GB/s, 78.197 GB/s, 51.604 GB/s, 50.868 GB/s, 43.532 GB/s, 37.465 GB/s, 35.501 GB/s, 37.906 GB/s, 30.957 GB/s]
        triad: [189.8 GB/s, 236.16 GB/s, 276.01 GB/s, 338.1 GB/s, 356.96 GB/s, 366.1 GB/s, 159.16 GB/s, 168.12 GB/s, 199.93 GB/s, 168.69 GB/s, 172.17 GB/s, 203.61 GB/s, 218.01 GB/s, 216.03 GB/s, 151.07 GB/s, 113.48 GB/s, 102.76 GB/s, 93.511 GB/s, 92.261 GB/s, 99.573 GB/s, 102.02 GB/s, 108.26 GB/s, 102.67 GB/s, 80.131 GB/s, 57.658 GB/s, 43.908 GB/s, 44.964 GB/s, 30.917 GB/s, 31.003 GB/s, 32.634 GB/s, 33.085 GB/s]
        update: [279.95 GB/s, 256.89 GB/s, 274.04 GB/s, 303.19 GB/s, 321.28 GB/s, 328.84 GB/s, 323.26 GB/s, 356.02 GB/s, 346.38 GB/s, 354.57 GB/s, 359.88 GB/s, 364.57 GB/s, 364.2 GB/s, 378.33 GB/s, 253.54 GB/s, 214.12 GB/s, 198.74 GB/s, 188.49 GB/s, 179.82 GB/s, 177.3 GB/s, 176.76 GB/s, 177.12 GB/s, 138.07 GB/s, 84.609 GB/s, 74.873 GB/s, 70.099 GB/s, 60.703 GB/s, 53.954 GB/s, 55.983 GB/s, 45.272 GB/s, 51.86 GB/s]
    - cores: 2
      working set: [8 KiB, 12 KiB, 16 KiB, 24 KiB, 32 KiB, 48 KiB, 64 KiB, 96 KiB, 128 KiB, 192 KiB, 256 KiB, 384 KiB, 512 KiB, 768 KiB, 1 MiB, 1536 KiB, 2 MiB, 3 MiB, 4 MiB, 6 MiB, 8 MiB, 12 MiB, 16 MiB, 24 MiB, 32 MiB, 48 MiB, 64 MiB, 96 MiB, 128 MiB, 256 MiB, 512 MiB]
      results:
        copy: [12.543 GB/s, 18.822 GB/s, 24.838 GB/s, 37.841 GB/s, 48.515 GB/s, 64.958 GB/s, 88.901 GB/s, 112.35 GB/s, 126.53 GB/s, 152.61 GB/s, 175.67 GB/s, 206.02 GB/s, 225.14 GB/s, 263.72 GB/s, 327.48 GB/s, 321.17 GB/s, 231.98 GB/s, 189.74 GB/s, 185.44 GB/s, 171.32 GB/s, 163.16 GB/s, 183.24 GB/s, 178.09 GB/s, 174.12 GB/s, 153.21 GB/s, 157.88 GB/s, 115.25 GB/s, 103.85 GB/s, 57.814 GB/s, 69.655 GB/s, 60.944 GB/s]
        load: [5.2282 GB/s, 7.5917 GB/s, 11.157 GB/s, 15.35 GB/s, 19.742 GB/s, 32.667 GB/s, 38.625 GB/s, 60.038 GB/s, 74.316 GB/s, 94.515 GB/s, 120.86 GB/s, 147.09 GB/s, 179.21 GB/s, 227.68 GB/s, 271.79 GB/s, 270.03 GB/s, 238.21 GB/s, 184.57 GB/s, 181.72 GB/s, 173.92 GB/s, 174.36 GB/s, 176.13 GB/s, 215.4 GB/s, 222.16 GB/s, 217.69 GB/s, 205.5 GB/s, 178.49 GB/s, 116.32 GB/s, 106.87 GB/s, 83.413 GB/s, 71.933 GB/s]
        streams: [12.957 GB/s, 20.4 GB/s, 25.138 GB/s, 38.066 GB/s, 50.331 GB/s, 72.878 GB/s, 94.937 GB/s, 115.94 GB/s, 125.47 GB/s, 159.88 GB/s, 180.82 GB/s, 214.96 GB/s, 237.86 GB/s, 263.36 GB/s, 275.88 GB/s, 317.27 GB/s, 246.59 GB/s, 188.55 GB/s, 182.96 GB/s, 172.23 GB/s, 173.73 GB/s, 184.37 GB/s, 193.02 GB/s, 192.66 GB/s, 188.95 GB/s, 140.14 GB/s, 87.937 GB/s, 90.501 GB/s, 82.606 GB/s, 74.445 GB/s, 53.032 GB/s]
        triad: [13.209 GB/s, 19.911 GB/s, 26.275 GB/s, 39.47 GB/s, 51.912 GB/s, 75.464 GB/s, 100.14 GB/s, 126.96 GB/s, 133.28 GB/s, 159.94 GB/s, 190.78 GB/s, 226.4 GB/s, 243.49 GB/s, 285.51 GB/s, 303.95 GB/s, 334.78 GB/s, 253.33 GB/s, 198.96 GB/s, 185.52 GB/s, 176.33 GB/s, 174.31 GB/s, 190.09 GB/s, 195.91 GB/s, 204.71 GB/s, 188.28 GB/s, 145.16 GB/s, 99.353 GB/s, 76.94 GB/s, 79.459 GB/s, 57.896 GB/s, 71.654 GB/s]
        update: [25.667 GB/s, 36.795 GB/s, 48.085 GB/s, 67.519 GB/s, 86.752 GB/s, 121.49 GB/s, 155.61 GB/s, 194.68 GB/s, 225.9 GB/s, 297.63 GB/s, 349.46 GB/s, 415.11 GB/s, 444.76 GB/s, 514.55 GB/s, 540.53 GB/s, 500.07 GB/s, 397.86 GB/s, 360.16 GB/s, 344.98 GB/s, 336.26 GB/s, 326.51 GB/s, 323.31 GB/s, 333.8 GB/s, 311.53 GB/s, 294.5 GB/s, 163.11 GB/s, 105.97 GB/s, 136.9 GB/s, 101.94 GB/s, 83.594 GB/s, 90.32 GB/s]

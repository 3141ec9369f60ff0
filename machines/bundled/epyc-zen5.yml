stencilc format: 1
probe spread: 0.171
model name: AMD EPYC
model type: AMD family 26 model 2
isa: x86
clock: 3.9996 GHz
sockets: 1
cores per socket: 2
threads per core: 1
NUMA domains per socket: 1
cores per NUMA domain: 2
FLOPs per cycle:
  SP: {total: 74.1, ADD: 31.9, MUL: 37, FMA: 74.1}
  DP: {total: 31.8, ADD: 12.6, MUL: 15.1, FMA: 31.8}
in-core model: !!omap
  - LLVM-MCA: -mcpu=native
core:
  vector bytes: 64
  vector registers: 32
  issue width: 4.23
  cycles per vector:
    f32:
      '**': 220
      add: 0.502
      add+fma: 0.856
      divide: 2.58
      exp: 14.7
      fma: 0.432
      log: 14.9
      mul: 0.432
      sin: 11.9
      sqrt: 4.81
      tanh: 20.8
    f64:
      '**': 317
      add: 0.636
      add+fma: 0.857
      divide: 3.87
      exp: 22.9
      fma: 0.503
      load: 0.509
      log: 19.6
      mul: 0.53
      sin: 15.4
      split load: 1.14
      split store: 2.3
      sqrt: 7.52
      store: 1.2
      tanh: 28.2
  latency:
    f64:
      add: 2.24
      fma: 4.12
overheads:
  call: 366.97 ns
  sweep: 24.028 ns
  row: 4.0554 ns
  fork: {2: 161.73 ns}
  barrier: {2: 1.4503 us}
  shared line: 13.458 ns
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
    upstream throughput: [46.9 B/cy, full-duplex]
    transfers overlap: true
    measured overlap: {loads: 3.49, transfers: 2.74, together: 4.47}
  - level: L3
    cache per group: {sets: 32768, ways: 16, cl_size: 64 B, replacement_policy: LRU, write_allocate: false, write_back: true}
    groups: 1
    cores per group: 2
    threads per group: 2
    effective size per group: 32 MiB
    upstream throughput: [24.2 B/cy, full-duplex]
    transfers overlap: false
    measured overlap: {loads: 7.7, transfers: 5.5, together: 9.07}
  - level: MEM
    cores per group: 2
    upstream throughput: [full socket memory bandwidth, half-duplex]
    transfers overlap: false
    measured overlap: {loads: 15.4, transfers: 17.4, together: 41.8}
    penalty cycles per cacheline load: 0.869
    penalty cycles per cacheline store: 3.37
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
          copy: [340.13 GB/s, 680.27 GB/s]
          load: [415.62 GB/s, 831.24 GB/s]
          streams: [356.5 GB/s, 713 GB/s]
          triad: [482.76 GB/s, 965.52 GB/s]
          update: [386.19 GB/s, 772.38 GB/s]
    L2:
      1:
        cores: [1, 2]
        results:
          copy: [186.9 GB/s, 373.79 GB/s]
          load: [185.26 GB/s, 370.53 GB/s]
          streams: [186.37 GB/s, 372.74 GB/s]
          triad: [189.97 GB/s, 379.94 GB/s]
          update: [377.57 GB/s, 755.15 GB/s]
    L3:
      1:
        cores: [1, 2]
        results:
          copy: [93.163 GB/s, 185.21 GB/s]
          load: [89.57 GB/s, 205.63 GB/s]
          streams: [108.9 GB/s, 199.35 GB/s]
          triad: [98.957 GB/s, 197.27 GB/s]
          update: [182.74 GB/s, 355.92 GB/s]
    MEM:
      1:
        cores: [1, 2]
        results:
          copy: [29.346 GB/s, 54.373 GB/s]
          load: [32.142 GB/s, 60.418 GB/s]
          streams: [29.443 GB/s, 65.516 GB/s]
          triad: [31.913 GB/s, 62.841 GB/s]
          update: [41.604 GB/s, 97.215 GB/s]
  curves:
    - cores: 1
      working set: [8 KiB, 12 KiB, 16 KiB, 24 KiB, 32 KiB, 48 KiB, 64 KiB, 96 KiB, 128 KiB, 192 KiB, 256 KiB, 384 KiB, 512 KiB, 768 KiB, 1 MiB, 1536 KiB, 2 MiB, 3 MiB, 4 MiB, 6 MiB, 8 MiB, 12 MiB, 16 MiB, 24 MiB, 32 MiB, 48 MiB, 64 MiB, 96 MiB, 128 MiB, 256 MiB, 512 MiB]
      results:
        copy: [182.54 GB/s, 232.87 GB/s, 265.97 GB/s, 255.25 GB/s, 272.26 GB/s, 276.02 GB/s, 162.25 GB/s, 171.37 GB/s, 179.5 GB/s, 183.19 GB/s, 184.13 GB/s, 207.29 GB/s, 225.21 GB/s, 199.01 GB/s, 129.23 GB/s, 107.76 GB/s, 103.62 GB/s, 100.17 GB/s, 96.167 GB/s, 93.129 GB/s, 95.097 GB/s, 114.14 GB/s, 110.5 GB/s, 79.222 GB/s, 41.15 GB/s, 45.512 GB/s, 42.995 GB/s, 31.291 GB/s, 38.609 GB/s, 27.627 GB/s, 29.346 GB/s]
        load: [158.43 GB/s, 217.33 GB/s, 236.46 GB/s, 295.53 GB/s, 331.5 GB/s, 347.69 GB/s, 165.83 GB/s, 172.67 GB/s, 173.4 GB/s, 181.41 GB/s, 183.49 GB/s, 208.1 GB/s, 214.3 GB/s, 176.36 GB/s, 151.06 GB/s, 116.25 GB/s, 105.02 GB/s, 95.076 GB/s, 90.405 GB/s, 89.539 GB/s, 99.079 GB/s, 104.85 GB/s, 113.13 GB/s, 90.595 GB/s, 59.024 GB/s, 50.856 GB/s, 34.914 GB/s, 36.628 GB/s, 34.703 GB/s, 33.021 GB/s, 32.142 GB/s]
        streams: [125.77 GB/s, 165.15 GB/s, 206.54 GB/s, 264.89 GB/s, 305.36 GB/s, 301.43 GB/s, 149.86 GB/s, 165.81 GB/s, 172.23 GB/s, 177.99 GB/s, 178.92 GB/s, 182.62 GB/s, 181.93 GB/s, 160.04 GB/s, 130.93 GB/s, 114.18 GB/s, 110.2 GB/s, 101.65 GB/s, 99.81 GB/s, 108.85 GB/s, 115.58 GB/s, 97.049 GB/s, 104.04 GB/s, 78.541 GB/s, 57.677 GB/s, 46.7 GB/s, 43.556 GB/s, 35.035 GB/s, 35.167 GB/s, 32.48 GB/s, 29.443 GB/s]
        triad: [184.47 GB/s, 250.89 GB/s, 291.06 GB/s, 327.96 GB/s, 364.6 GB/s, 366.79 GB/s, 161.53 GB/s, 170.59 GB/s, 175.64 GB/s, 177.84 GB/s, 172.08 GB/s, 185.22 GB/s, 192.1 GB/s, 183.91 GB/s, 137.66 GB/s, 107.42 GB/s, 101.48 GB/s, 104.07 GB/s, 93.78 GB/s, 98.92 GB/s, 108.7 GB/s, 116.28 GB/s, 106 GB/s, 80.29 GB/s, 58.605 GB/s, 44.816 GB/s, 44.312 GB/s, 36.139 GB/s, 31.848 GB/s, 32.914 GB/s, 31.913 GB/s]
        update: [270.14 GB/s, 270.73 GB/s, 290.72 GB/s, 324.86 GB/s, 308.81 GB/s, 338.81 GB/s, 341.99 GB/s, 371.7 GB/s, 364.2 GB/s, 384.1 GB/s, 355.92 GB/s, 386.02 GB/s, 393.06 GB/s, 283.41 GB/s, 235.69 GB/s, 223.13 GB/s, 201.7 GB/s, 191.91 GB/s, 180.15 GB/s, 182.67 GB/s, 192.67 GB/s, 213.91 GB/s, 168.64 GB/s, 86.484 GB/s, 73.554 GB/s, 56.91 GB/s, 52.2 GB/s, 52.087 GB/s, 52.973 GB/s, 45.206 GB/s, 41.604 GB/s]
    - cores: 2
      working set: [8 KiB, 12 KiB, 16 KiB, 24 KiB, 32 KiB, 48 KiB, 64 KiB, 96 KiB, 128 KiB, 192 KiB, 256 KiB, 384 KiB, 512 KiB, 768 KiB, 1 MiB, 1536 KiB, 2 MiB, 3 MiB, 4 MiB, 6 MiB, 8 MiB, 12 MiB, 16 MiB, 24 MiB, 32 MiB, 48 MiB, 64 MiB, 96 MiB, 128 MiB, 256 MiB, 512 MiB]
      results:
        copy: [4.3048 GB/s, 5.6033 GB/s, 7.4035 GB/s, 10.812 GB/s, 14.807 GB/s, 21.71 GB/s, 28.322 GB/s, 50.554 GB/s, 74.05 GB/s, 103.55 GB/s, 129.45 GB/s, 150.74 GB/s, 187.41 GB/s, 210.29 GB/s, 264.44 GB/s, 281.17 GB/s, 214.02 GB/s, 200.57 GB/s, 179.61 GB/s, 172.47 GB/s, 180.1 GB/s, 181.27 GB/s, 179.36 GB/s, 192.56 GB/s, 203.71 GB/s, 136.95 GB/s, 90.175 GB/s, 86.123 GB/s, 64.126 GB/s, 54.288 GB/s, 54.365 GB/s]
        load: [5.1594 GB/s, 8.2339 GB/s, 11.109 GB/s, 16.712 GB/s, 22.338 GB/s, 32.583 GB/s, 40.967 GB/s, 65.423 GB/s, 71.811 GB/s, 98.729 GB/s, 121.9 GB/s, 150.37 GB/s, 192.86 GB/s, 231.37 GB/s, 289.44 GB/s, 258.02 GB/s, 234.24 GB/s, 196.27 GB/s, 189.23 GB/s, 185.6 GB/s, 188.08 GB/s, 200.79 GB/s, 211.54 GB/s, 220.71 GB/s, 216.15 GB/s, 168.11 GB/s, 106.57 GB/s, 101.42 GB/s, 84.004 GB/s, 76.102 GB/s, 60.408 GB/s]
        streams: [5.7935 GB/s, 8.6729 GB/s, 11.382 GB/s, 16.747 GB/s, 18.992 GB/s, 34.351 GB/s, 41.771 GB/s, 63.303 GB/s, 69.979 GB/s, 92.889 GB/s, 117.51 GB/s, 153.53 GB/s, 176.79 GB/s, 213.99 GB/s, 239.92 GB/s, 225.49 GB/s, 193.87 GB/s, 178.41 GB/s, 174.05 GB/s, 184.51 GB/s, 155 GB/s, 194.8 GB/s, 199.16 GB/s, 212.14 GB/s, 182.36 GB/s, 124.31 GB/s, 76.582 GB/s, 85.54 GB/s, 76.542 GB/s, 58.554 GB/s, 65.505 GB/s]
        triad: [6.3413 GB/s, 8.8683 GB/s, 12.459 GB/s, 17.928 GB/s, 22.834 GB/s, 34.668 GB/s, 46.58 GB/s, 60.588 GB/s, 76.085 GB/s, 106.48 GB/s, 128.4 GB/s, 162.22 GB/s, 183.25 GB/s, 234.32 GB/s, 257.97 GB/s, 259.44 GB/s, 230.36 GB/s, 202.07 GB/s, 192.03 GB/s, 188.71 GB/s, 187.7 GB/s, 192.82 GB/s, 206.49 GB/s, 234.26 GB/s, 196.4 GB/s, 158.2 GB/s, 100.84 GB/s, 96.309 GB/s, 81.86 GB/s, 73.823 GB/s, 62.83 GB/s]
        update: [12.348 GB/s, 19.241 GB/s, 23.888 GB/s, 29.988 GB/s, 37.439 GB/s, 53.83 GB/s, 75.68 GB/s, 96.27 GB/s, 117.38 GB/s, 148.83 GB/s, 193.01 GB/s, 231.79 GB/s, 307.18 GB/s, 376.12 GB/s, 369.98 GB/s, 382.13 GB/s, 386.67 GB/s, 369.28 GB/s, 335.46 GB/s, 354.69 GB/s, 344.06 GB/s, 348.65 GB/s, 352.72 GB/s, 345.18 GB/s, 283.44 GB/s, 176.88 GB/s, 121.77 GB/s, 105.35 GB/s, 92.1 GB/s, 96.413 GB/s, 97.202 GB/s]

stencilc format: 1
probe spread: 0.168
model name: AMD EPYC
model type: AMD family 26 model 2
isa: x86
clock: 4.5097 GHz
sockets: 1
cores per socket: 2
threads per core: 1
NUMA domains per socket: 1
cores per NUMA domain: 2
FLOPs per cycle:
  SP: {total: 59.6, ADD: 29.3, MUL: 32.3, FMA: 59.6}
  DP: {total: 30, ADD: 15.5, MUL: 15.7, FMA: 30}
in-core model: !!omap
  - LLVM-MCA: -mcpu=native
core:
  vector bytes: 64
  vector registers: 32
  issue width: 4.61
  cycles per vector:
    f32:
      '**': 136
      add: 0.546
      add+fma: 0.954
      divide: 2.45
      exp: 13.3
      fma: 0.537
      log: 14.5
      mul: 0.495
      sin: 12.3
      sqrt: 4.51
      tanh: 23.4
    f64:
      '**': 278
      add: 0.516
      add+fma: 0.937
      divide: 4
      exp: 17.6
      fma: 0.534
      load: 0.521
      log: 18.7
      mul: 0.51
      sin: 15.7
      split load: 1.02
      split store: 2.47
      sqrt: 7.69
      store: 1.09
      tanh: 28.5
  latency:
    f64:
      add: 2.09
      fma: 4.03
overheads:
  call: 310.41 ns
  sweep: 20.586 ns
  row: 3.7697 ns
  fork: {2: 328.73 ns}
  barrier: {2: 482.27 ns}
  shared line: 2.6955 ns
overlap:
  crowding: {one core: 1.44, all cores: 1.12}
  loads: 1.11
  transfers: 0.93
  near transfers after loads: 0.17
  far transfers after loads: 0.83
  memory after loads: {one core: 0.85, all cores: 0.54}
  transfers after arithmetic: 0.33
  waiting loads: 0.9
  waiting line: 0.88
  split store miss: 0.24
  power: 6.99
  blocked in time: 0.5
  row: 0.51
  row instructions: 0.7
  barrier: 1.62
  shared line: 2.28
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
    upstream throughput: [47.2 B/cy, full-duplex]
    transfers overlap: true
  - level: L3
    cache per group: {sets: 32768, ways: 16, cl_size: 64 B, replacement_policy: LRU, write_allocate: false, write_back: true}
    groups: 1
    cores per group: 2
    threads per group: 2
    effective size per group: 32 MiB
    upstream throughput: [26.4 B/cy, full-duplex]
    transfers overlap: true
  - level: MEM
    cores per group: 2
    upstream throughput: [full socket memory bandwidth, half-duplex]
    transfers overlap: false
    penalty cycles per cacheline load: 1.07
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
          copy: [383.79 GB/s, 767.58 GB/s]
          load: [476.62 GB/s, 953.25 GB/s]
          streams: [401.11 GB/s, 802.23 GB/s]
          triad: [556.18 GB/s, 1.1124 TB/s]
          update: [434.34 GB/s, 868.69 GB/s]
    L2:
      1:
        cores: [1, 2]
        results:
          copy: [213.49 GB/s, 426.98 GB/s]
          load: [211.89 GB/s, 423.79 GB/s]
          streams: [205.84 GB/s, 411.67 GB/s]
          triad: [214.54 GB/s, 429.07 GB/s]
          update: [437.87 GB/s, 875.74 GB/s]
    L3:
      1:
        cores: [1, 2]
        results:
          copy: [116.99 GB/s, 207.77 GB/s]
          load: [124.82 GB/s, 221.66 GB/s]
          streams: [116.96 GB/s, 214.05 GB/s]
          triad: [126.54 GB/s, 210.44 GB/s]
          update: [214.37 GB/s, 382.89 GB/s]
    MEM:
      1:
        cores: [1, 2]
        results:
          copy: [41.087 GB/s, 46.696 GB/s]
          load: [43.897 GB/s, 52.387 GB/s]
          streams: [41.25 GB/s, 50.869 GB/s]
          triad: [41.159 GB/s, 50.775 GB/s]
          update: [62.595 GB/s, 55.747 GB/s]
  curves:
    - cores: 1
      working set: [8 KiB, 12 KiB, 16 KiB, 24 KiB, 32 KiB, 48 KiB, 64 KiB, 96 KiB, 128 KiB, 192 KiB, 256 KiB, 384 KiB, 512 KiB, 768 KiB, 1 MiB, 1536 KiB, 2 MiB, 3 MiB, 4 MiB, 6 MiB, 8 MiB, 12 MiB, 16 MiB, 24 MiB, 32 MiB, 48 MiB, 64 MiB, 96 MiB, 128 MiB, 256 MiB, 512 MiB]
      results:
        copy: [219.73 GB/s, 273.1 GB/s, 301.4 GB/s, 290.42 GB/s, 318.43 GB/s, 333.22 GB/s, 199.32 GB/s, 204.16 GB/s, 206.5 GB/s, 208.73 GB/s, 210.47 GB/s, 238.79 GB/s, 273.69 GB/s, 268.3 GB/s, 170.99 GB/s, 130.81 GB/s, 121.75 GB/s, 114.75 GB/s, 113.02 GB/s, 116.94 GB/s, 122.75 GB/s, 123.83 GB/s, 122.26 GB/s, 92.567 GB/s, 79.647 GB/s, 60.045 GB/s, 54.668 GB/s, 49.611 GB/s, 48.816 GB/s, 42.246 GB/s, 41.087 GB/s]
        load: [187.1 GB/s, 234.42 GB/s, 272.98 GB/s, 340.63 GB/s, 379.4 GB/s, 389.35 GB/s, 186.41 GB/s, 195.63 GB/s, 194.16 GB/s, 205.64 GB/s, 207.91 GB/s, 235.08 GB/s, 272.08 GB/s, 224.96 GB/s, 155.22 GB/s, 129.31 GB/s, 122.83 GB/s, 116.63 GB/s, 115.11 GB/s, 124.76 GB/s, 134.58 GB/s, 131.29 GB/s, 133.52 GB/s, 122.96 GB/s, 103.44 GB/s, 68.298 GB/s, 62.867 GB/s, 53.723 GB/s, 50.458 GB/s, 45.261 GB/s, 43.897 GB/s]
        streams: [142.82 GB/s, 192.4 GB/s, 233.23 GB/s, 300.82 GB/s, 336.77 GB/s, 334.49 GB/s, 176.57 GB/s, 187.63 GB/s, 194.11 GB/s, 199.61 GB/s, 204.27 GB/s, 209 GB/s, 206.66 GB/s, 215.07 GB/s, 163.07 GB/s, 129.01 GB/s, 124.12 GB/s, 117.08 GB/s, 112.36 GB/s, 116.91 GB/s, 125.82 GB/s, 126.88 GB/s, 129.09 GB/s, 90.176 GB/s, 59.315 GB/s, 55.007 GB/s, 49.547 GB/s, 41.881 GB/s, 45.547 GB/s, 41.308 GB/s, 41.249 GB/s]
        triad: [215.45 GB/s, 285.33 GB/s, 332.78 GB/s, 379.42 GB/s, 408.66 GB/s, 443.81 GB/s, 194.25 GB/s, 203.23 GB/s, 205.83 GB/s, 209.65 GB/s, 210.35 GB/s, 226.63 GB/s, 228.45 GB/s, 231.84 GB/s, 170.89 GB/s, 132.67 GB/s, 122.92 GB/s, 116.09 GB/s, 114.69 GB/s, 126.48 GB/s, 132.07 GB/s, 137.73 GB/s, 137.41 GB/s, 115.37 GB/s, 87.033 GB/s, 58.962 GB/s, 59.242 GB/s, 50.891 GB/s, 43.408 GB/s, 43.164 GB/s, 41.159 GB/s]
        update: [342.42 GB/s, 312.66 GB/s, 313.86 GB/s, 367.49 GB/s, 381.08 GB/s, 410.21 GB/s, 407.34 GB/s, 420.15 GB/s, 427.22 GB/s, 434.33 GB/s, 426.62 GB/s, 439.43 GB/s, 462.11 GB/s, 354.11 GB/s, 272.09 GB/s, 250.67 GB/s, 239.39 GB/s, 229.27 GB/s, 223.74 GB/s, 214.3 GB/s, 240.26 GB/s, 253.21 GB/s, 256.15 GB/s, 147.32 GB/s, 103.32 GB/s, 85.403 GB/s, 78.588 GB/s, 73.692 GB/s, 72.158 GB/s, 66.231 GB/s, 62.595 GB/s]
    - cores: 2
      working set: [8 KiB, 12 KiB, 16 KiB, 24 KiB, 32 KiB, 48 KiB, 64 KiB, 96 KiB, 128 KiB, 192 KiB, 256 KiB, 384 KiB, 512 KiB, 768 KiB, 1 MiB, 1536 KiB, 2 MiB, 3 MiB, 4 MiB, 6 MiB, 8 MiB, 12 MiB, 16 MiB, 24 MiB, 32 MiB, 48 MiB, 64 MiB, 96 MiB, 128 MiB, 256 MiB, 512 MiB]
      results:
        copy: [15.439 GB/s, 23.027 GB/s, 30.097 GB/s, 45.071 GB/s, 59.763 GB/s, 78.982 GB/s, 104.62 GB/s, 138.3 GB/s, 155.48 GB/s, 199.28 GB/s, 228.92 GB/s, 270.37 GB/s, 296.2 GB/s, 343.91 GB/s, 420.86 GB/s, 342.99 GB/s, 283.58 GB/s, 226.43 GB/s, 210.2 GB/s, 207.53 GB/s, 206.75 GB/s, 206.06 GB/s, 209.75 GB/s, 170.39 GB/s, 113.88 GB/s, 64.978 GB/s, 65.88 GB/s, 48.361 GB/s, 42.784 GB/s, 38.433 GB/s, 46.694 GB/s]
        load: [15.429 GB/s, 21.677 GB/s, 28.553 GB/s, 45.397 GB/s, 59.795 GB/s, 87.225 GB/s, 109.9 GB/s, 149.2 GB/s, 161.91 GB/s, 194.65 GB/s, 215.09 GB/s, 257.84 GB/s, 292.43 GB/s, 333.8 GB/s, 393.03 GB/s, 346.13 GB/s, 272.4 GB/s, 225.23 GB/s, 211.06 GB/s, 203.38 GB/s, 204.1 GB/s, 219.72 GB/s, 234.32 GB/s, 223.2 GB/s, 158.07 GB/s, 79.776 GB/s, 68.263 GB/s, 58.312 GB/s, 54.069 GB/s, 51.146 GB/s, 52.384 GB/s]
        streams: [13.943 GB/s, 22.209 GB/s, 26.796 GB/s, 40.575 GB/s, 52.624 GB/s, 81.248 GB/s, 107.78 GB/s, 130.31 GB/s, 145.34 GB/s, 175.57 GB/s, 203.47 GB/s, 246.63 GB/s, 273.21 GB/s, 303.52 GB/s, 329.55 GB/s, 317.92 GB/s, 279.83 GB/s, 216.68 GB/s, 218.39 GB/s, 203.13 GB/s, 202.2 GB/s, 212.24 GB/s, 215.44 GB/s, 219 GB/s, 137.02 GB/s, 103.17 GB/s, 72.964 GB/s, 64.21 GB/s, 59.518 GB/s, 53.604 GB/s, 50.867 GB/s]
        triad: [14.424 GB/s, 22.596 GB/s, 29.327 GB/s, 44.203 GB/s, 57.341 GB/s, 84.674 GB/s, 110.4 GB/s, 146.87 GB/s, 144.9 GB/s, 191.57 GB/s, 210.46 GB/s, 250.43 GB/s, 278.27 GB/s, 323.98 GB/s, 345.94 GB/s, 356.27 GB/s, 283.84 GB/s, 224.39 GB/s, 202.6 GB/s, 205.73 GB/s, 191.25 GB/s, 208.68 GB/s, 220 GB/s, 170.81 GB/s, 141.07 GB/s, 83.599 GB/s, 49.888 GB/s, 47.26 GB/s, 46.225 GB/s, 48.919 GB/s, 50.772 GB/s]
        update: [28.827 GB/s, 44.899 GB/s, 62.15 GB/s, 82.109 GB/s, 104.52 GB/s, 139.14 GB/s, 170.7 GB/s, 228.75 GB/s, 258.49 GB/s, 343.28 GB/s, 412.6 GB/s, 471.9 GB/s, 537.63 GB/s, 591.6 GB/s, 649.3 GB/s, 565.38 GB/s, 455.34 GB/s, 417.94 GB/s, 415.73 GB/s, 402.06 GB/s, 393.79 GB/s, 379.98 GB/s, 385.8 GB/s, 295.14 GB/s, 209.49 GB/s, 118.81 GB/s, 92.96 GB/s, 81.991 GB/s, 71.604 GB/s, 51.369 GB/s, 55.746 GB/s]

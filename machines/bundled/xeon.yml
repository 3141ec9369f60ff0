stencilc format: 1
probe spread: 0.0844
model name: Intel(R) Xeon(R) Processor
model type: Intel family 6 model 207
isa: x86
clock: 2.5635 GHz
sockets: 1
cores per socket: 16
threads per core: 1
NUMA domains per socket: 1
cores per NUMA domain: 16
FLOPs per cycle:
  SP: {total: 64.6, ADD: 31.2, MUL: 30.4, FMA: 64.6}
  DP: {total: 29.6, ADD: 13.8, MUL: 14.6, FMA: 29.6}
in-core model: !!omap
  - LLVM-MCA: -mcpu=native
core:
  vector bytes: 64
  vector registers: 32
  issue width: 5.4
  cycles per vector:
    f32:
      '**': 362
      add: 0.513
      add+fma: 1.12
      divide: 9.96
      exp: 16.2
      fma: 0.495
      log: 20.8
      mul: 0.526
      sin: 14.2
      sqrt: 11.9
      tanh: 28.1
    f64:
      '**': 419
      add: 0.58
      add+fma: 1.16
      divide: 17.2
      exp: 21.8
      fma: 0.54
      load: 0.554
      log: 26.9
      mul: 0.547
      sin: 19.1
      split load: 1.24
      split store: 2.26
      sqrt: 25.7
      store: 1.1
      tanh: 38
  latency:
    f64:
      add: 2.17
      fma: 4.33
overheads:
  call: 591.14 ns
  sweep: 36.856 ns
  row: 9.0608 ns
  fork: {2: 429.93 ns, 4: 320.01 ns, 8: 313.79 ns, 16: 308.43 ns}
  barrier: {2: 1.3211 us, 4: 2.189 us, 8: 3.1442 us, 16: 4.2716 us}
  shared line: 10.049 ns
cacheline size: 64 B
memory hierarchy:
  - level: L1
    cache per group: {sets: 64, ways: 12, cl_size: 64 B, replacement_policy: LRU, write_allocate: true, write_back: true, load_from: L2, store_to: L2}
    groups: 16
    cores per group: 1
    threads per group: 1
    effective size per group: 48 KiB
    transfers overlap: true
  - level: L2
    cache per group: {sets: 2048, ways: 16, cl_size: 64 B, replacement_policy: LRU, write_allocate: true, write_back: true, load_from: L3, store_to: L3, victims_to: L3}
    groups: 16
    cores per group: 1
    threads per group: 1
    effective size per group: 2 MiB
    upstream throughput: [41.3 B/cy, half-duplex]
    transfers overlap: true
  - level: L3
    cache per group: {sets: 245760, ways: 20, cl_size: 64 B, replacement_policy: LRU, write_allocate: false, write_back: true}
    groups: 1
    cores per group: 16
    threads per group: 16
    effective size per group: 88466 KiB
    upstream throughput: [8.69 B/cy, full-duplex]
    transfers overlap: false
  - level: MEM
    cores per group: 16
    upstream throughput: [full socket memory bandwidth, half-duplex]
    transfers overlap: false
    penalty cycles per cacheline load: 4.15
    penalty cycles per cacheline store: 0.138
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
        cores: [1, 2, 4, 8, 16]
        results:
          copy: [163.63 GB/s, 327.27 GB/s, 654.53 GB/s, 1.3091 TB/s, 2.6181 TB/s]
          load: [222.54 GB/s, 445.08 GB/s, 890.15 GB/s, 1.7803 TB/s, 3.5606 TB/s]
          streams: [178.79 GB/s, 357.57 GB/s, 715.14 GB/s, 1.4303 TB/s, 2.8606 TB/s]
          triad: [270.55 GB/s, 541.09 GB/s, 1.0822 TB/s, 2.1644 TB/s, 4.3287 TB/s]
          update: [185.76 GB/s, 371.51 GB/s, 743.02 GB/s, 1.486 TB/s, 2.9721 TB/s]
    L2:
      1:
        cores: [1, 2, 4, 8, 16]
        results:
          copy: [59.639 GB/s, 119.28 GB/s, 238.56 GB/s, 477.11 GB/s, 954.22 GB/s]
          load: [112.08 GB/s, 224.16 GB/s, 448.32 GB/s, 896.64 GB/s, 1.7933 TB/s]
          streams: [110.11 GB/s, 220.21 GB/s, 440.42 GB/s, 880.85 GB/s, 1.7617 TB/s]
          triad: [92.245 GB/s, 184.49 GB/s, 368.98 GB/s, 737.96 GB/s, 1.4759 TB/s]
          update: [73.201 GB/s, 146.4 GB/s, 292.8 GB/s, 585.6 GB/s, 1.1712 TB/s]
    L3:
      1:
        cores: [1, 2, 4, 8, 16]
        results:
          copy: [21.785 GB/s, 43.696 GB/s, 86.292 GB/s, 153.35 GB/s, 210.28 GB/s]
          load: [23.056 GB/s, 46.479 GB/s, 93.564 GB/s, 170.88 GB/s, 253.63 GB/s]
          streams: [22.119 GB/s, 45.712 GB/s, 89.177 GB/s, 147.29 GB/s, 184.65 GB/s]
          triad: [23.791 GB/s, 44.212 GB/s, 88.349 GB/s, 141.11 GB/s, 17.299 GB/s]
          update: [40.782 GB/s, 81.44 GB/s, 161.29 GB/s, 288.84 GB/s, 37.172 GB/s]
    MEM:
      1:
        cores: [1, 2, 4, 8, 16]
        results:
          copy: [10.543 GB/s, 19.556 GB/s, 38.357 GB/s, 59.804 GB/s, 77.232 GB/s]
          load: [13.148 GB/s, 26.58 GB/s, 44.693 GB/s, 89.68 GB/s, 135.32 GB/s]
          streams: [12.934 GB/s, 25.508 GB/s, 47.902 GB/s, 82.994 GB/s, 109.11 GB/s]
          triad: [12.356 GB/s, 23.22 GB/s, 42.686 GB/s, 74.918 GB/s, 98.964 GB/s]
          update: [21.243 GB/s, 35.396 GB/s, 61.215 GB/s, 86.512 GB/s, 105.43 GB/s]
  curves:
    - cores: 1
      working set: [8 KiB, 12 KiB, 16 KiB, 24 KiB, 32 KiB, 48 KiB, 64 KiB, 96 KiB, 128 KiB, 192 KiB, 256 KiB, 384 KiB, 512 KiB, 768 KiB, 1 MiB, 1536 KiB, 2 MiB, 3 MiB, 4 MiB, 6 MiB, 8 MiB, 12 MiB, 16 MiB, 24 MiB, 32 MiB, 48 MiB, 64 MiB, 96 MiB, 128 MiB, 192 MiB, 256 MiB, 384 MiB, 512 MiB, 768 MiB, 1200 MiB]
      results:
        copy: [95.767 GB/s, 111.89 GB/s, 105.51 GB/s, 131.39 GB/s, 126.99 GB/s, 129.4 GB/s, 58.88 GB/s, 61.03 GB/s, 61.838 GB/s, 62.615 GB/s, 62.693 GB/s, 62.078 GB/s, 62.57 GB/s, 62.695 GB/s, 62.665 GB/s, 61.124 GB/s, 41.069 GB/s, 23.024 GB/s, 21.182 GB/s, 22.215 GB/s, 21.914 GB/s, 21.783 GB/s, 22.052 GB/s, 21.389 GB/s, 19.535 GB/s, 16.695 GB/s, 15.117 GB/s, 12.681 GB/s, 11.516 GB/s, 9.7774 GB/s, 10.465 GB/s, 10.133 GB/s, 10.215 GB/s, 10.622 GB/s, 10.543 GB/s]
        load: [89.744 GB/s, 117.47 GB/s, 137.61 GB/s, 166.85 GB/s, 184.09 GB/s, 173.97 GB/s, 102.23 GB/s, 108.6 GB/s, 111.32 GB/s, 113.76 GB/s, 112.46 GB/s, 113.7 GB/s, 115.72 GB/s, 119.89 GB/s, 119.67 GB/s, 108.06 GB/s, 56.415 GB/s, 24.103 GB/s, 22.616 GB/s, 22.762 GB/s, 22.736 GB/s, 23.055 GB/s, 22.583 GB/s, 23.192 GB/s, 23.133 GB/s, 22.535 GB/s, 21.469 GB/s, 18.38 GB/s, 15.846 GB/s, 15.113 GB/s, 13.802 GB/s, 13.913 GB/s, 13.657 GB/s, 13.58 GB/s, 13.148 GB/s]
        streams: [69.478 GB/s, 94.028 GB/s, 112.51 GB/s, 141.22 GB/s, 158.91 GB/s, 144.66 GB/s, 93.839 GB/s, 98.641 GB/s, 100.97 GB/s, 102.86 GB/s, 105.71 GB/s, 106.67 GB/s, 107.79 GB/s, 108.3 GB/s, 102.96 GB/s, 89.235 GB/s, 43.187 GB/s, 24.4 GB/s, 22.907 GB/s, 22.86 GB/s, 22.656 GB/s, 22.117 GB/s, 23.738 GB/s, 23.777 GB/s, 24.069 GB/s, 23.516 GB/s, 17.701 GB/s, 15.267 GB/s, 15.606 GB/s, 14.453 GB/s, 13.246 GB/s, 13.435 GB/s, 12.805 GB/s, 13.294 GB/s, 12.934 GB/s]
        taps: [26.496 GB/s, 29.104 GB/s, 30.555 GB/s, 32.522 GB/s, 33.039 GB/s, 32.027 GB/s, 24.818 GB/s, 25.868 GB/s, 25.97 GB/s, 25.141 GB/s, 24.996 GB/s, 25.106 GB/s, 25.186 GB/s, 25.991 GB/s, 25.759 GB/s, 24.542 GB/s, 22.932 GB/s, 21.641 GB/s, 21.719 GB/s, 22.665 GB/s, 22.143 GB/s, 22.035 GB/s, 22.303 GB/s, 21.577 GB/s, 20.562 GB/s, 18.734 GB/s, 14.03 GB/s, 11.879 GB/s, 10.485 GB/s, 9.9397 GB/s, 10.942 GB/s, 10.563 GB/s, 10.189 GB/s, 9.5436 GB/s, 10.011 GB/s]
        triad: [111.95 GB/s, 141.29 GB/s, 162.63 GB/s, 192.46 GB/s, 195.53 GB/s, 197.05 GB/s, 84.582 GB/s, 86.166 GB/s, 86.551 GB/s, 85.952 GB/s, 86.041 GB/s, 87.412 GB/s, 89.511 GB/s, 89.097 GB/s, 88.518 GB/s, 72.214 GB/s, 44.148 GB/s, 24.393 GB/s, 22.971 GB/s, 22.317 GB/s, 22.085 GB/s, 23.79 GB/s, 23.235 GB/s, 22.949 GB/s, 23.289 GB/s, 21.121 GB/s, 18.695 GB/s, 14.731 GB/s, 14.473 GB/s, 14.834 GB/s, 12.073 GB/s, 13.387 GB/s, 13.3 GB/s, 12.573 GB/s, 12.356 GB/s]
        update: [107.97 GB/s, 119.86 GB/s, 148.38 GB/s, 163.05 GB/s, 167.2 GB/s, 175.35 GB/s, 73.115 GB/s, 73.366 GB/s, 73.215 GB/s, 72.211 GB/s, 73.331 GB/s, 75.681 GB/s, 75.829 GB/s, 76.124 GB/s, 74.493 GB/s, 75.28 GB/s, 71.004 GB/s, 41.032 GB/s, 39.709 GB/s, 39.834 GB/s, 39.899 GB/s, 40.78 GB/s, 40.134 GB/s, 38.943 GB/s, 38.261 GB/s, 26.954 GB/s, 19.02 GB/s, 19.949 GB/s, 19.912 GB/s, 18.634 GB/s, 20.287 GB/s, 19.631 GB/s, 20.435 GB/s, 18.785 GB/s, 21.243 GB/s]
    - cores: 16
      working set: [8 KiB, 12 KiB, 16 KiB, 24 KiB, 32 KiB, 48 KiB, 64 KiB, 96 KiB, 128 KiB, 192 KiB, 256 KiB, 384 KiB, 512 KiB, 768 KiB, 1 MiB, 1536 KiB, 2 MiB, 3 MiB, 4 MiB, 6 MiB, 8 MiB, 12 MiB, 16 MiB, 24 MiB, 32 MiB, 48 MiB, 64 MiB, 96 MiB, 128 MiB, 192 MiB, 256 MiB, 384 MiB, 512 MiB, 768 MiB, 1200 MiB]
      results:
        copy: [1.6779 GB/s, 2.7957 GB/s, 3.3486 GB/s, 5.554 GB/s, 7.6055 GB/s, 11.073 GB/s, 14.012 GB/s, 20.258 GB/s, 28.233 GB/s, 41.932 GB/s, 55.109 GB/s, 83.09 GB/s, 105.7 GB/s, 154.8 GB/s, 182.56 GB/s, 256.92 GB/s, 278.93 GB/s, 389.22 GB/s, 447.02 GB/s, 552.52 GB/s, 607.02 GB/s, 697.39 GB/s, 753.47 GB/s, 685.76 GB/s, 538.71 GB/s, 196.87 GB/s, 219.31 GB/s, 220.18 GB/s, 229.65 GB/s, 222.82 GB/s, 118.57 GB/s, 82.372 GB/s, 77.246 GB/s, 78.434 GB/s, 77.212 GB/s]
        load: [1.6945 GB/s, 2.5519 GB/s, 3.4671 GB/s, 5.0778 GB/s, 6.7942 GB/s, 10.384 GB/s, 14.236 GB/s, 21.044 GB/s, 27.466 GB/s, 40.812 GB/s, 55.853 GB/s, 82.414 GB/s, 107.99 GB/s, 172.19 GB/s, 216.82 GB/s, 293.81 GB/s, 381.01 GB/s, 523.7 GB/s, 639.94 GB/s, 810.33 GB/s, 949.83 GB/s, 862.18 GB/s, 1.0244 TB/s, 1.3437 TB/s, 1.1564 TB/s, 240.85 GB/s, 198.91 GB/s, 163.17 GB/s, 220.46 GB/s, 201.19 GB/s, 149.39 GB/s, 126.74 GB/s, 125.03 GB/s, 128.24 GB/s, 135.26 GB/s]
        streams: [1.9513 GB/s, 1.9513 GB/s, 3.9363 GB/s, 6.1306 GB/s, 7.6284 GB/s, 9.8161 GB/s, 13.857 GB/s, 21.592 GB/s, 27.437 GB/s, 40.665 GB/s, 55.229 GB/s, 86.005 GB/s, 122.87 GB/s, 146.56 GB/s, 192.72 GB/s, 288.05 GB/s, 362.2 GB/s, 502.33 GB/s, 610.54 GB/s, 738.55 GB/s, 793.12 GB/s, 975.32 GB/s, 372.95 GB/s, 395.98 GB/s, 791.11 GB/s, 262.58 GB/s, 228.97 GB/s, 230.7 GB/s, 214.63 GB/s, 193.38 GB/s, 168.81 GB/s, 123.98 GB/s, 125.97 GB/s, 116.01 GB/s, 109.07 GB/s]
        taps: [1.9501 GB/s, 2.9164 GB/s, 3.3149 GB/s, 6.0004 GB/s, 7.7096 GB/s, 11.277 GB/s, 14.904 GB/s, 22.276 GB/s, 29.013 GB/s, 42.555 GB/s, 54.574 GB/s, 79.768 GB/s, 103.38 GB/s, 134.19 GB/s, 153.55 GB/s, 182.57 GB/s, 205.68 GB/s, 247.63 GB/s, 266.04 GB/s, 295.71 GB/s, 295.03 GB/s, 326.02 GB/s, 334.36 GB/s, 341.61 GB/s, 293.22 GB/s, 208.93 GB/s, 10.997 GB/s, 160.31 GB/s, 161.99 GB/s, 144.94 GB/s, 115.06 GB/s, 82.874 GB/s, 75.307 GB/s, 74.462 GB/s, 79.665 GB/s]
        triad: [1.7304 GB/s, 2.6712 GB/s, 3.3876 GB/s, 5.3669 GB/s, 7.1359 GB/s, 10.835 GB/s, 14.897 GB/s, 22.65 GB/s, 29.047 GB/s, 45.683 GB/s, 59.504 GB/s, 87.596 GB/s, 115.22 GB/s, 173.49 GB/s, 208.23 GB/s, 288.93 GB/s, 363.32 GB/s, 481.7 GB/s, 587.6 GB/s, 725.5 GB/s, 785.41 GB/s, 920.64 GB/s, 983.94 GB/s, 1.0822 TB/s, 396.19 GB/s, 165.36 GB/s, 242.89 GB/s, 221.4 GB/s, 228.26 GB/s, 222.68 GB/s, 131.71 GB/s, 126.55 GB/s, 93.591 GB/s, 94.581 GB/s, 98.931 GB/s]
        update: [3.8356 GB/s, 5.5004 GB/s, 7.7306 GB/s, 11.382 GB/s, 14.737 GB/s, 23.523 GB/s, 30.233 GB/s, 42.018 GB/s, 55.679 GB/s, 83.752 GB/s, 109.19 GB/s, 162.22 GB/s, 139.39 GB/s, 313.42 GB/s, 322.58 GB/s, 460.47 GB/s, 523.9 GB/s, 641.34 GB/s, 726.99 GB/s, 811.66 GB/s, 882.51 GB/s, 823.39 GB/s, 1.0157 TB/s, 983.52 GB/s, 987.44 GB/s, 486.72 GB/s, 424.68 GB/s, 407.06 GB/s, 307.54 GB/s, 107.27 GB/s, 114.02 GB/s, 126.33 GB/s, 119.49 GB/s, 113.16 GB/s, 105.41 GB/s]

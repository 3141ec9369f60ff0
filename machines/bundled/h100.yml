stencilc format: 1
probe spread: 0.00971
model name: NVIDIA H100 80GB HBM3
model type: cuda device
clock: 1.98 GHz
sockets: 1
cores per socket: 132
threads per core: 1
NUMA domains per socket: 1
cores per NUMA domain: 132
FLOPs per cycle:
  SP: {total: 218, ADD: 109, MUL: 109, FMA: 218}
  DP: {total: 120, ADD: 60.3, MUL: 60.3, FMA: 120}
core:
  cycles per vector:
    f32:
      '**': 15.3
      add: 0.293
      add+fma: 0.545
      divide: 4.59
      exp: 2.86
      fma: 0.293
      log: 7.57
      mul: 0.293
      sin: 7.7
      sqrt: 3.81
      tanh: 5.17
    f64:
      '**': 63.6
      add: 0.531
      add+fma: 1.04
      divide: 7.44
      exp: 9.97
      fma: 0.532
      log: 23.5
      mul: 0.531
      sin: 15.5
      sqrt: 7.71
      tanh: 19.2
overheads:
  call: 10.885 us
  sweep: 947.1 ns
  work-group: 0.60775 ns
gpu:
  api: cuda
  compute capability: "9.0"
  warp size: 32
  threads per unit: 2048
  work-groups per unit: 32
  registers per unit: 65536
  shared memory per unit: 228 KiB
  threads per work-group: 1024
  shared memory per work-group: 227 KiB
  sector size: 32 B
  L1 throughput: 112 B/cy
  shared memory throughput: 128 B/cy
cacheline size: 128 B
memory hierarchy:
  - level: L1
    cache per group: {sets: 456, ways: 4, cl_size: 128 B, replacement_policy: LRU, write_allocate: true, write_back: true, load_from: L2, store_to: L2}
    groups: 132
    cores per group: 1
    threads per group: 1
    transfers overlap: true
  - level: L2
    cache per group: {sets: 25600, ways: 16, cl_size: 128 B, replacement_policy: LRU, write_allocate: true, write_back: true}
    groups: 1
    cores per group: 132
    threads per group: 132
    effective size per group: 39891 KiB
    upstream throughput: [30.1 B/cy, half-duplex]
    transfers overlap: true
  - level: MEM
    cores per group: 132
    upstream throughput: [full socket memory bandwidth, half-duplex]
    transfers overlap: true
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
        cores: [132]
        results:
          copy: [29.38 TB/s]
          load: [29.38 TB/s]
          streams: [29.38 TB/s]
          triad: [29.38 TB/s]
          update: [29.38 TB/s]
    L2:
      1:
        cores: [132]
        results:
          copy: [6.315 TB/s]
          load: [5.849 TB/s]
          streams: [10.36 TB/s]
          triad: [7.8755 TB/s]
          update: [5.1742 TB/s]
    MEM:
      1:
        cores: [132]
        results:
          copy: [3.0048 TB/s]
          load: [3.1296 TB/s]
          streams: [3.0882 TB/s]
          triad: [3.1092 TB/s]
          update: [3.002 TB/s]
  curves:
    - cores: 132
      working set: [4 KiB, 6 KiB, 8 KiB, 12 KiB, 16 KiB, 24 KiB, 32 KiB, 48 KiB, 64 KiB, 96 KiB, 128 KiB, 192 KiB, 256 KiB, 384 KiB, 512 KiB, 768 KiB, 1 MiB, 1536 KiB, 2 MiB, 3 MiB, 4 MiB, 6 MiB, 8 MiB, 12 MiB, 16 MiB, 24 MiB, 32 MiB, 48 MiB, 64 MiB, 96 MiB, 128 MiB, 192 MiB, 256 MiB, 512 MiB, 1 GiB]
      results:
        copy: [4.2055 GB/s, 5.3618 GB/s, 7.0373 GB/s, 9.2342 GB/s, 15.687 GB/s, 21.122 GB/s, 31.524 GB/s, 47.123 GB/s, 62.167 GB/s, 91.18 GB/s, 119.81 GB/s, 177.2 GB/s, 238.07 GB/s, 353.19 GB/s, 467.29 GB/s, 672.58 GB/s, 862.02 GB/s, 1.2131 TB/s, 1.533 TB/s, 2.1363 TB/s, 2.5939 TB/s, 3.315 TB/s, 3.8654 TB/s, 4.4103 TB/s, 4.7289 TB/s, 5.2785 TB/s, 4.6442 TB/s, 3.147 TB/s, 2.8083 TB/s, 2.8629 TB/s, 2.8939 TB/s, 2.9391 TB/s, 2.9528 TB/s, 2.979 TB/s, 3.0048 TB/s]
        load: [1.553 GB/s, 2.2934 GB/s, 3.0891 GB/s, 4.608 GB/s, 6.1316 GB/s, 9.1222 GB/s, 12.172 GB/s, 15.374 GB/s, 16.803 GB/s, 19.44 GB/s, 33.279 GB/s, 49.732 GB/s, 66.047 GB/s, 97.361 GB/s, 129.3 GB/s, 191.86 GB/s, 255.27 GB/s, 379.62 GB/s, 501.44 GB/s, 737.88 GB/s, 966.2 GB/s, 1.3667 TB/s, 1.7127 TB/s, 2.1887 TB/s, 2.6362 TB/s, 3.0924 TB/s, 3.451 TB/s, 2.2844 TB/s, 2.4609 TB/s, 2.6623 TB/s, 2.7485 TB/s, 2.8826 TB/s, 2.9547 TB/s, 3.0747 TB/s, 3.1296 TB/s]
        streams: [3.1877 GB/s, 4.9734 GB/s, 6.2932 GB/s, 9.3383 GB/s, 12.379 GB/s, 14.854 GB/s, 19.398 GB/s, 23.814 GB/s, 23.758 GB/s, 57.268 GB/s, 62.977 GB/s, 96.207 GB/s, 128.49 GB/s, 220.45 GB/s, 288.47 GB/s, 379.39 GB/s, 567.86 GB/s, 839.86 GB/s, 1.0874 TB/s, 1.4977 TB/s, 1.5293 TB/s, 2.9127 TB/s, 3.5164 TB/s, 4.2185 TB/s, 5.1753 TB/s, 5.9364 TB/s, 6.1648 TB/s, 2.8576 TB/s, 2.7426 TB/s, 2.897 TB/s, 2.9038 TB/s, 2.9787 TB/s, 2.9575 TB/s, 3.0607 TB/s, 3.0882 TB/s]
        triad: [4.1887 GB/s, 6.2334 GB/s, 8.2476 GB/s, 10.317 GB/s, 13.622 GB/s, 17.533 GB/s, 29.166 GB/s, 40.57 GB/s, 57.823 GB/s, 85.945 GB/s, 114.11 GB/s, 164.02 GB/s, 209.06 GB/s, 310.23 GB/s, 414.62 GB/s, 607.71 GB/s, 787.09 GB/s, 1.1617 TB/s, 1.5153 TB/s, 2.0745 TB/s, 2.5547 TB/s, 3.4577 TB/s, 4.1458 TB/s, 5.0765 TB/s, 5.4363 TB/s, 6.0579 TB/s, 6.1437 TB/s, 2.9813 TB/s, 2.9176 TB/s, 2.9603 TB/s, 3.0016 TB/s, 3.0419 TB/s, 3.0653 TB/s, 3.0971 TB/s, 3.1092 TB/s]
        update: [7.1242 GB/s, 9.2045 GB/s, 15.764 GB/s, 21.374 GB/s, 31.591 GB/s, 47.387 GB/s, 62.372 GB/s, 91.675 GB/s, 120.27 GB/s, 178.38 GB/s, 238.89 GB/s, 354.37 GB/s, 468.05 GB/s, 674.77 GB/s, 861.3 GB/s, 1.2055 TB/s, 1.5276 TB/s, 2.1278 TB/s, 2.5972 TB/s, 3.31 TB/s, 3.8648 TB/s, 4.3901 TB/s, 4.6818 TB/s, 4.4511 TB/s, 4.7275 TB/s, 4.9216 TB/s, 4.4191 TB/s, 2.8578 TB/s, 2.8868 TB/s, 2.9227 TB/s, 2.9426 TB/s, 2.947 TB/s, 2.9663 TB/s, 2.9933 TB/s, 3.002 TB/s]

# Common GPUs, as their makers describe them. A card sold in several sizes has its smallest here;
# a size in a site's name for it (a100-80gb), or in the profile, wins.
version: 1
gpus:
  # Kepler: its last drivers stop at CUDA 11.4
  - {name: K20m, aliases: [K20], memory: 5G, capability: "3.5", cuda: "11.4"}
  - {name: K20Xm, aliases: [K20X], memory: 6G, capability: "3.5", cuda: "11.4"}
  - {name: K40m, aliases: [K40], memory: 12G, capability: "3.5", cuda: "11.4"}
  - {name: K40c, aliases: [K40], memory: 12G, capability: "3.5", cuda: "11.4"}
  - {name: K80, memory: 12G, capability: "3.7", cuda: "11.4"}
  # Maxwell
  - {name: M40, memory: 12G, capability: "5.2"}
  - {name: M60, memory: 8G, capability: "5.2"}
  - {name: GTX 980, memory: 4G, capability: "5.2"}
  - {name: GTX TITAN X, memory: 12G, capability: "5.2"}
  # Pascal
  - {name: P100, memory: 12G, capability: "6.0"}
  - {name: P100L, aliases: [P100], memory: 16G, capability: "6.0"} # L is some sites' mark for the larger size
  - {name: P4, memory: 8G, capability: "6.1"}
  - {name: P40, memory: 24G, capability: "6.1"}
  - {name: P4000, memory: 8G, capability: "6.1"}
  - {name: P5000, memory: 16G, capability: "6.1"}
  - {name: P6000, memory: 24G, capability: "6.1"}
  - {name: GTX 1070, memory: 8G, capability: "6.1"}
  - {name: GTX 1080, aliases: ["1080"], memory: 8G, capability: "6.1"}
  - {name: GTX 1080 Ti, aliases: [1080 Ti], memory: 11G, capability: "6.1"}
  - {name: TITAN X Pascal, memory: 12G, capability: "6.1"}
  - {name: TITAN Xp, memory: 12G, capability: "6.1"}
  # Volta
  - {name: V100, memory: 16G, capability: "7.0"}
  - {name: V100L, aliases: [V100], memory: 32G, capability: "7.0"}
  - {name: V100S, memory: 32G, capability: "7.0"}
  - {name: GV100, memory: 32G, capability: "7.0"}
  - {name: TITAN V, memory: 12G, capability: "7.0"}
  # Turing
  - {name: T4, memory: 16G, capability: "7.5"}
  - {name: RTX 2060, memory: 6G, capability: "7.5"}
  - {name: RTX 2070, memory: 8G, capability: "7.5"}
  - {name: RTX 2080, aliases: ["2080"], memory: 8G, capability: "7.5"}
  - {name: RTX 2080 Super, memory: 8G, capability: "7.5"}
  - {name: RTX 2080 Ti, aliases: [2080 Ti], memory: 11G, capability: "7.5"}
  - {name: TITAN RTX, memory: 24G, capability: "7.5"}
  - {name: RTX 4000, memory: 8G, capability: "7.5"}
  - {name: RTX 5000, memory: 16G, capability: "7.5"}
  - {name: RTX 6000, memory: 24G, capability: "7.5"}
  - {name: RTX 8000, memory: 48G, capability: "7.5"}
  # Ampere
  - {name: A30, memory: 24G, capability: "8.0"}
  - {name: A100, memory: 40G, capability: "8.0"}
  - {name: A100L, aliases: [A100], memory: 80G, capability: "8.0"}
  - {name: A800, memory: 40G, capability: "8.0"}
  - {name: A2, memory: 16G, capability: "8.6"}
  - {name: A10, memory: 24G, capability: "8.6"}
  - {name: A10G, memory: 24G, capability: "8.6"}
  - {name: A16, memory: 16G, capability: "8.6"}
  - {name: A40, memory: 48G, capability: "8.6"}
  - {name: RTX A2000, aliases: [A2000], memory: 6G, capability: "8.6"}
  - {name: RTX A4000, aliases: [A4000], memory: 16G, capability: "8.6"}
  - {name: RTX A4500, aliases: [A4500], memory: 20G, capability: "8.6"}
  - {name: RTX A5000, aliases: [A5000], memory: 24G, capability: "8.6"}
  - {name: RTX A5500, aliases: [A5500], memory: 24G, capability: "8.6"}
  - {name: RTX A6000, aliases: [A6000], memory: 48G, capability: "8.6"}
  - {name: RTX 3060, aliases: ["3060"], memory: 8G, capability: "8.6"}
  - {name: RTX 3070, aliases: ["3070"], memory: 8G, capability: "8.6"}
  - {name: RTX 3080, aliases: ["3080"], memory: 10G, capability: "8.6"}
  - {name: RTX 3080 Ti, aliases: [3080 Ti], memory: 12G, capability: "8.6"}
  - {name: RTX 3090, aliases: ["3090"], memory: 24G, capability: "8.6"}
  - {name: RTX 3090 Ti, aliases: [3090 Ti], memory: 24G, capability: "8.6"}
  # Ada Lovelace
  - {name: L4, memory: 24G, capability: "8.9"}
  - {name: L20, memory: 48G, capability: "8.9"}
  - {name: L40, memory: 48G, capability: "8.9"}
  - {name: L40S, memory: 48G, capability: "8.9"}
  - {name: RTX 2000 Ada, aliases: [2000 Ada], memory: 16G, capability: "8.9"}
  - {name: RTX 4000 Ada, aliases: [4000 Ada], memory: 20G, capability: "8.9"}
  - {name: RTX 4500 Ada, aliases: [4500 Ada], memory: 24G, capability: "8.9"}
  - {name: RTX 5000 Ada, aliases: [5000 Ada], memory: 32G, capability: "8.9"}
  - {name: RTX 6000 Ada, aliases: [6000 Ada], memory: 48G, capability: "8.9"}
  - {name: RTX 4070, aliases: ["4070"], memory: 12G, capability: "8.9"}
  - {name: RTX 4080, aliases: ["4080"], memory: 16G, capability: "8.9"}
  - {name: RTX 4090, aliases: ["4090"], memory: 24G, capability: "8.9"}
  # Hopper
  - {name: H20, memory: 96G, capability: "9.0"}
  - {name: H100, memory: 80G, capability: "9.0"}
  - {name: H100 NVL, memory: 94G, capability: "9.0"}
  - {name: H800, memory: 80G, capability: "9.0"}
  - {name: H200, memory: 141G, capability: "9.0"}
  - {name: GH200, memory: 96G, capability: "9.0"}
  # Blackwell
  - {name: B200, memory: 180G, capability: "10.0"}
  - {name: GB200, memory: 186G, capability: "10.0"}
  - {name: B300, memory: 270G, capability: "10.3"}
  - {name: GB300, memory: 279G, capability: "10.3"}
  - {name: RTX 5080, aliases: ["5080"], memory: 16G, capability: "12.0"}
  - {name: RTX 5090, aliases: ["5090"], memory: 32G, capability: "12.0"}
  - {name: RTX PRO 2000, aliases: [PRO 2000, 2000 PRO, 2000 Blackwell], memory: 16G, capability: "12.0"}
  - {name: RTX PRO 4000, aliases: [PRO 4000, 4000 PRO, 4000 Blackwell], memory: 24G, capability: "12.0"}
  - {name: RTX PRO 4500, aliases: [PRO 4500, 4500 PRO, 4500 Blackwell], memory: 32G, capability: "12.0"}
  - {name: RTX PRO 5000, aliases: [PRO 5000, 5000 PRO, 5000 Blackwell], memory: 48G, capability: "12.0"}
  - {name: RTX PRO 6000, aliases: [PRO 6000, 6000 PRO, 6000 Blackwell], memory: 96G, capability: "12.0"}
  # AMD, which has no compute capability. Each half of an MI250 is one GPU to a scheduler.
  - {name: MI50, memory: 16G}
  - {name: MI60, memory: 32G}
  - {name: MI100, memory: 32G}
  - {name: MI210, memory: 64G}
  - {name: MI250, memory: 64G}
  - {name: MI250X, memory: 64G}
  - {name: MI300A, memory: 128G}
  - {name: MI300X, memory: 192G}
  - {name: MI325X, memory: 256G}
  - {name: MI350X, memory: 288G}
  - {name: MI355X, memory: 288G}
  # Intel, which has none either. PVC is either of the two.
  - {name: PVC, aliases: [Ponte Vecchio], memory: 48G}
  - {name: Max 1100, aliases: [PVC], memory: 48G}
  - {name: Max 1550, aliases: [PVC], memory: 128G}

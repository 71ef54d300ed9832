# Meant for one consumer GPU of 12 GB or more. It has never been run on one.
network:
  backbone: Qwen/Qwen3-VL-2B-Instruct
  frame_side_px: 448
  sam: facebook/sam2.1-hiera-small
  sam_side_px: 1024
  read_size: 16
sampling:
  clip_frames: 20
steps: 2000
accumulation: 4
device: cuda
gradient_checkpointing: true
cache_features: true # 10 MB a frame: turn it off for a large set.
validate_every: 250

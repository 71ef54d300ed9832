# The paper's settings, on Qwen3-VL-8B, for 8 GPUs. It has never been run at this size.
network:
  backbone: Qwen/Qwen3-VL-8B-Instruct
  lora_rank: 8
  context_frames: 4
  fusion: true
  reservoir: dense_to_sparse
  read_size: 32
  memory_tokens: 32
  # Our choices, where the paper is silent:
  frame_side_px: 512
  sam: facebook/sam2.1-hiera-large
  sam_side_px: 1024
sampling:
  clip_frames: 40 # Ours too: past read_size, so that the dense-to-sparse read is trained.
  max_shift: 0 # The paper names no augmentation.
steps: 9000
batch_clips: 1
accumulation: 16
learning_rate: 3.0e-4
device: cuda
gradient_checkpointing: true
